"""The student's `diagnose` function, and the ways to misread its rule."""

from collections.abc import Callable
from typing import Any

import numpy as np

from treegrade import Mistake, student
from treegrade.toolkit import BREAK, FILLER, Vocabulary, wrong_form

DIAGNOSES = Vocabulary(
    {
        FILLER: "tree",
        "overfit": "overfit, overfitting",
        "underfit": "underfit, underfitting",
        "good fit": "good fit, good",
    }
)
WRONG_DIAGNOSIS = Mistake(
    "Does not follow the rule",
    "Go through the table line by line, and try your function on cases of your own.",
    reteach="Turn the table into if, elif and else, one line at a time and in its order.",
)
WRONG_ORDER = Mistake(
    "Checks the rules in the wrong order",
    "When two lines of the table both apply, which one wins?",
    0.6,
    "In an if/elif chain the first true test wins. A wide gap is overfitting at any training score.",
)
EITHER_DIRECTION = Mistake(
    "Counts a gap in either direction",
    "Has a model overfit if it does better on the test rows than in training?",
    0.6,
    "Overfitting has a direction: training above test.",
)
BY_TEST_SCORE = Mistake(
    "Judges underfitting by the test score",
    "Which of the two accuracies does the second line of the table look at?",
    0.6,
    "Underfitting shows in training: the model cannot even fit the rows that it has seen.",
)
AT_THE_LIMIT = Mistake(
    "Wrong at the limit",
    'Does "below" include the limit itself?',
    0.8,
    "Test a rule exactly at its limit: that is where < and <= differ.",
)


def _diagnosis(result: Any) -> str:
    match [word.meaning for word in DIAGNOSES.read(result) if not word.negated and word.meaning != BREAK]:
        case ["overfit" | "underfit" | "good fit" as meaning]:
            return meaning
    raise wrong_form('"overfit", "underfit" or "good fit"')


def _cases(rng: np.random.RandomState, gap: float, limit: float) -> list[tuple[float, float]]:
    """Scores on both sides of each limit. No gap is exactly at its limit, where rounding would decide."""
    draw = rng.uniform

    def high() -> float:
        return draw(limit + (1 - limit) / 4, 1)

    def low() -> float:
        return draw(0.7, 0.95) * limit

    def near() -> float:
        return draw(0.002, 0.009)

    trains_and_gaps = [
        *[(train, gap * draw(2.2, 3)) for train in (1.0, high(), low())],
        *[(train, gap + near()) for train in (high(), low())],
        *[(train, gap - near()) for train in (high(), limit - near(), limit + near())],
        *[(train, gap * draw(0.2, 0.7)) for train in (high(), low())],
        *[(train, -gap - near()) for train in (low(), limit + near())],
        *[(train, 0) for train in (1.0, limit, low())],
        (limit - 0.001, -near()),
    ]
    cases = np.clip([(train, train - drop) for train, drop in trains_and_gaps], 0, 1).round(4)
    return [(train, test) for train, test in rng.permutation(cases).tolist()]


def check_diagnose(diagnose: Callable[..., Any]) -> None:
    gap, limit = student.setup().OVERFIT_GAP, student.setup().UNDERFIT_BELOW

    def rule(train: float, test: float) -> str:
        return "overfit" if train - test > gap else "underfit" if train < limit else "good fit"

    misreadings: list[tuple[Mistake, Callable[[float, float], str]]] = [
        (WRONG_ORDER, lambda train, test: "underfit" if train < limit else rule(train, test)),
        (EITHER_DIRECTION, lambda train, test: "overfit" if abs(train - test) > gap else rule(train, test)),
        (BY_TEST_SCORE, lambda train, test: "overfit" if train - test > gap else rule(test, test)),
        (AT_THE_LIMIT, lambda train, test: "underfit" if train == limit else rule(train, test)),
    ]
    cases = _cases(student.rng("diagnose"), gap, limit)
    found = [_diagnosis(diagnose(*case)) for case in cases]
    right = sum(verdict == rule(*case) for verdict, case in zip(found, cases, strict=True))
    if right == len(cases):
        return
    for mistake, misread in misreadings:
        if found == [misread(*case) for case in cases]:
            raise mistake
    # A function that always says the same gets over a third of the cases.
    raise WRONG_DIAGNOSIS.worth(0.4 if right >= 0.75 * len(cases) else 0)
