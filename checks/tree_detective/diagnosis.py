"""The student's `diagnose` function, and the ways to misread its rule."""

from collections.abc import Callable
from typing import Any

from treegrade.judge.reading import wrong_form
from treegrade.judge.verdict import Mistake
from treegrade.judge.words import BREAK, FILLER, Vocabulary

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


def _diagnosis(result: Any) -> str:
    match [word.meaning for word in DIAGNOSES.read(result) if not word.negated and word.meaning != BREAK]:
        case ["overfit" | "underfit" | "good fit" as meaning]:
            return meaning
    raise wrong_form('"overfit", "underfit" or "good fit"')


def _rule(train: float, test: float) -> str:
    return "overfit" if train - test > 0.1 else "underfit" if train < 0.85 else "good fit"


# No gap is exactly 0.10, where the answer would hang on floating-point rounding.
CASES = [
    *[(1.0, 0.71), (0.97, 0.86), (0.9, 0.5), (0.8, 0.55), (0.7, 0.59)],
    *[(0.82, 0.8), (0.5, 0.5), (0.84, 0.75), (0.849, 0.87), (0.6, 0.75)],
    *[(0.94, 0.89), (1.0, 1.0), (0.99, 0.9), (0.88, 0.8), (0.85, 0.85), (0.86, 0.99)],
]
MISREAD_RULES: list[tuple[Callable[[float, float], str], Mistake]] = [
    (
        lambda train, test: "underfit" if train < 0.85 else _rule(train, test),
        Mistake(
            "Checks the rules in the wrong order",
            "When two lines of the table both apply, which one wins?",
            0.6,
            "In an if/elif chain the first true test wins. A wide gap is overfitting at any training score.",
        ),
    ),
    (
        lambda train, test: "overfit" if abs(train - test) > 0.1 else _rule(train, test),
        Mistake(
            "Counts a gap in either direction",
            "Has a model overfit if it does better on the test rows than in training?",
            0.6,
            "Overfitting has a direction: training above test.",
        ),
    ),
    (
        lambda train, test: "overfit" if train - test > 0.1 else _rule(test, test),
        Mistake(
            "Judges underfitting by the test score",
            "Which of the two accuracies does the second line of the table look at?",
            0.6,
            "Underfitting shows in training: the model cannot even fit the rows that it has seen.",
        ),
    ),
    (
        lambda train, test: "underfit" if train == 0.85 else _rule(train, test),
        Mistake(
            "Wrong at the limit",
            'Does "below" include the limit itself?',
            0.8,
            "Test a rule exactly at its limit: that is where < and <= differ.",
        ),
    ),
]


def check_diagnose(diagnose: Callable[..., Any]) -> None:
    found = [_diagnosis(diagnose(*case)) for case in CASES]
    right = sum(verdict == _rule(*case) for verdict, case in zip(found, CASES, strict=True))
    if right == len(CASES):
        return
    for rule, mistake in MISREAD_RULES:
        if found == [rule(*case) for case in CASES]:
            raise mistake
    # A function that always says the same gets over a third of the cases.
    raise WRONG_DIAGNOSIS.worth(0.4 if right >= 0.75 * len(CASES) else 0)
