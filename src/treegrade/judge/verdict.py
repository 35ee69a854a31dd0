"""How a hidden test ends. Finishing earns every point; otherwise it raises one of these."""

from collections.abc import Callable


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
    """The student's function raised an error, or was stopped. `error` is the error's class name."""

    error = ""


class Review(Exception):
    """The test cannot tell whether the answer is right, so the instructor marks it."""


NOT_ANSWERED = "Not answered"


def all_of(*parts: Callable[[], object]) -> None:
    """Run checks that each carry an equal share of the points, and name the first real mistake.

    Any others follow in its hint.
    """
    mistakes = []
    for part in parts:
        try:
            part()
        except AssertionError as failure:
            mistakes.append(as_mistake(failure))
    if mistakes:
        lost = sum(1 - mistake.credit for mistake in mistakes)
        first = min(mistakes, key=lambda mistake: mistake.name == NOT_ANSWERED)
        verdict = first.worth(1 - lost / len(parts))
        others = dict.fromkeys(str(mistake) for mistake in mistakes if mistake.name != first.name)
        verdict.hint = " Also: ".join([first.hint, *others])
        raise verdict


def as_mistake(failure: AssertionError) -> Mistake:
    """A plain `assert` is a mistake too, with its message as the hint."""
    return failure if isinstance(failure, Mistake) else Mistake("Wrong answer", str(failure))
