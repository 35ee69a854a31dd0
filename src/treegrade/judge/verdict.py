"""How a hidden test ends. Finishing earns every point; otherwise it raises one of these."""

import re
from collections.abc import Callable, Iterable, Sequence

NOT_ANSWERED = "Not answered"


class Mistake(AssertionError):
    """A wrong answer. `name` groups it in the report, and the student reads `name` and `hint`.

    `credit` is the share of the points that it still earns, and `reteach` is what the report
    suggests saying to the class.
    """

    def __init__(self, name: str, hint: str = "", credit: float = 0, reteach: str = "") -> None:
        super().__init__(name, hint, credit, reteach)
        self.name, self.hint, self.credit, self.reteach = name, hint, credit, reteach

    def __str__(self) -> str:
        return f"{self.name}. {self.hint}".strip()

    def worth(self, credit: float) -> "Mistake":
        """The same mistake, earning this share of the points."""
        # Not copy.copy: once Dask is imported, that shares one set of attributes between two exceptions.
        twin = type(self)(self.name)
        vars(twin).update(vars(self), credit=credit)
        return twin


class Crash(Mistake):
    """The student's function raised an error, or was stopped."""

    error = ""  # The error's class name.
    message = ""  # It may quote a hidden input, so it is never for the student.
    functions: tuple[str, ...] = ()  # The student's functions that were running, outermost first.
    endless: frozenset[str] = frozenset()  # Their functions that have run out of time so far, in any test.

    @property
    def details(self) -> str:
        return f"{self.error}: {self.message}".removesuffix(": ")

    def may_come_from(self, function: str) -> bool:
        """Whether another of the student's functions could be the cause, by failing or by handing nothing back."""
        if function in self.functions or not self.functions and self.error != "NameError":
            return True
        signs = {"NameError": rf"'{re.escape(function)}'", "TypeError": "NoneType|ellipsis"}
        signs["AttributeError"] = signs["TypeError"]
        return self.error in signs and bool(re.search(signs[self.error], self.message))


class Review(Exception):
    """The test cannot tell whether the answer is right, so the instructor marks it.

    The instructor is shown `why`, the `error` that the student's code raised, and the answer `cells` with these ids.
    """

    def __init__(self, why: str = "", error: str = "", cells: Iterable[str] = ()) -> None:
        super().__init__(why)
        self.error, self.cells = error, [cells] if isinstance(cells, str) else list(cells)


def review_if_caused_by(mistake: Mistake, broken: str, cell: str = "") -> None:
    """Send an answer to review, so that one mistake does not cost twice.

    Call this when an answer fails and the function `broken` does not work either. It returns only if the answer crashed
    by itself. `cell` is the id of the cell that defines `broken`.
    """
    if isinstance(mistake, Crash) and not mistake.may_come_from(broken):
        return
    why = f"It may fail only because `{broken}` does not work. Mark the code by eye."
    raise Review(why, mistake.details if isinstance(mistake, Crash) else "", [cell or broken]) from None


def all_of(*parts: Callable[[], object], weights: Sequence[float] | None = None) -> None:
    """Run checks that share the points, equally or by `weights`, and name the first real mistake.

    Any others follow in its hint.
    """
    weights = [1] * len(parts) if weights is None else weights
    if len(weights) != len(parts) or parts and (min(weights) < 0 or not sum(weights)):
        raise ValueError(f"all_of needs one weight for each of its {len(parts)} checks, none below 0 and not all 0")
    mistakes, lost = [], 0.0
    for part, weight in zip(parts, weights, strict=True):
        try:
            part()
        except AssertionError as failure:
            mistakes.append(mistake := as_mistake(failure))
            lost += weight * (1 - mistake.credit)
    if mistakes:
        first = min(mistakes, key=lambda mistake: mistake.name == NOT_ANSWERED)
        verdict = first.worth(1 - lost / sum(weights))
        others = dict.fromkeys(str(mistake) for mistake in mistakes if mistake.name != first.name)
        verdict.hint = " Also: ".join([first.hint, *others])
        raise verdict


def as_mistake(failure: AssertionError) -> Mistake:
    """A plain `assert` is a mistake too, with its message as the hint."""
    return failure if isinstance(failure, Mistake) else Mistake("Wrong answer", str(failure))
