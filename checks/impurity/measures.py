"""The students' impurity functions, tried on one kind of labels after another to name what breaks."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from checks.impurity import formulas
from checks.impurity.formulas import Measure, Slips
from treegrade.judge import reading
from treegrade.judge.verdict import Crash, Mistake

WRONG_FORMULA = Mistake(
    "Does not match the formula",
    "Print each step for a small example, and compare it with the same example worked by hand.",
    reteach="Turn the formula into code one step at a time, checking each against a worked example.",
)
ROUNDS = Mistake(
    "Rounds the result",
    "Return the full value. Rounding can make two different splits look tied.",
    credit=0.75,
    reteach="Round when you show a number, never when you return one.",
)
NOT_A_NUMBER = Mistake(
    "NaN from an absent class",
    "When a class has no members, your function gives NaN. Which classes belong in the sum?",
    credit=0.5,
    reteach="0 times log 0 is NaN in NumPy. Sum only over the classes that are present.",
)
TWO_CLASSES = Mistake(
    "Handles only two classes",
    "It works for two classes but not for more. Let the labels tell you which classes there are.",
    credit=0.5,
    reteach="p and 1 - p cover two classes. The general formula sums over every class present.",
)
PURE_NODE = Mistake(
    "Fails on a pure node",
    "Try labels that are all the same, and an array of just one label.",
    credit=0.5,
    reteach="Every tree ends in pure or tiny nodes, so test those first: their impurity is 0.",
)
FIXED_CLASSES = Mistake(
    "Assumes which classes there are",
    "Classes need not be numbered 0, 1, 2, and there may be many. Take them from the labels.",
    credit=0.5,
    reteach="A child node often lacks some classes. np.unique finds the ones that are there.",
)
COUNTING_NUMBERS = Mistake(
    "Labels must be counting numbers",
    "It fails on negative or fractional labels. np.bincount, for one, takes only 0, 1, 2 and so on.",
    credit=0.5,
    reteach="Labels are names, not positions. np.unique(labels, return_counts=True) counts any kind.",
)
NUMERIC_ONLY = Mistake(
    "Numeric labels only",
    "It fails when the labels are words or True and False. Count labels; do no arithmetic on them.",
    credit=0.5,
    reteach="Impurity depends only on how many there are of each class, never on what they are called.",
)
AGREEMENT = Mistake(
    "Counts pairs that agree",
    "A pure crate should give 0. Which pairs are you counting?",
    credit=0.5,
    reteach="Gini is the chance that two draws differ, so a pure crate scores 0.",
)
NO_REPLACEMENT = Mistake(
    "Draws without replacement",
    "The first apple goes back, so the same one can be drawn twice.",
    credit=0.5,
    reteach="The formula squares each share because the second draw sees the same crate as the first.",
)
NOT_SIMULATED = Mistake(
    "Formula instead of simulation",
    "Play the game `pairs` times with random draws, and report what happened.",
    credit=0.25,
    reteach="The simulation is evidence for the formula only if it does not use the formula.",
)
WRONG_GAME = Mistake(
    "Simulates something else",
    "Each game needs two separate random draws. Return the share of games in which they differ.",
    reteach="Act it out with a bag: draw, put back, draw, compare, and tally.",
)
MSE_SLIPS: list[tuple[Mistake, Callable[..., Any]]] = [
    (
        Mistake(
            "Sum instead of mean",
            "A leaf should not look worse merely because it holds more rows.",
            credit=0.5,
            reteach="Impurity is per row. Size comes in later, as the weight of each child.",
        ),
        lambda values: np.var(values) * len(values),
    ),
    (
        Mistake(
            "Divides by n - 1",
            "The formula divides by n. pandas' var and statistics.variance do not.",
            credit=0.5,
            reteach="MSE is the plain mean of the squared errors, not the sample variance.",
        ),
        lambda values: np.var(values, ddof=1),
    ),
    (
        Mistake(
            "Takes the square root",
            "This is the root of the mean squared error.",
            credit=0.5,
            reteach="A regression tree averages its children's squared errors, so it takes no root.",
        ),
        np.std,
    ),
    (
        Mistake(
            "Errors not squared",
            "An error twice as large should count four times as much.",
            credit=0.25,
            reteach="Squared error goes with predicting the mean; absolute error goes with the median.",
        ),
        lambda values: np.mean(np.abs(values - np.mean(values))),
    ),
]


def _mixed(classes: Sequence[Any], counts: Sequence[int], dtype: type | None = None) -> np.ndarray:
    return np.random.RandomState(0).permutation(np.repeat(np.array(classes, dtype), counts))


BINARY = [_mixed([0, 1], [4, 3]), _mixed([0, 1], [2, 11]), _mixed([0, 1], [290, 17])]
# From the plainest kind of labels to the most general. The first kind that fails names the mistake.
KINDS = [
    (TWO_CLASSES, [_mixed(range(3), [5, 2, 6]), _mixed(range(3), [1, 1, 1])]),
    (PURE_NODE, [np.array([0, 0, 0]), np.array([1, 1, 1, 1]), np.array([1])]),
    (FIXED_CLASSES, [_mixed([1, 2], [2, 5]), _mixed([0, 3, 40], [3, 1, 7]), _mixed(range(23), range(1, 24))]),
    (COUNTING_NUMBERS, [_mixed([-1, 1], [4, 9]), _mixed([-2, 0, 2], [1, 4, 2]), _mixed([0.25, 0.5, 2], [3, 2, 6])]),
    (
        NUMERIC_ONLY,
        [
            _mixed(["pear", "plum", "peach", "fig"], [4, 1, 2, 6]),
            _mixed(["yes", "no"], [2, 7], object),
            _mixed([True, False], [5, 2]),
        ],
    ),
]


def check_gini(gini: Callable[..., Any]) -> None:
    _check_measure(gini, formulas.gini, formulas.gini_slips)


def check_entropy(entropy: Callable[..., Any]) -> None:
    # An epsilon of up to 1e-5 inside the logarithm moves the result this much for each class.
    _check_measure(entropy, formulas.entropy, formulas.entropy_slips, slack_per_class=1.5e-5)


def check_disagreement(disagreement: Callable[..., Any]) -> None:
    # The tolerance is over five standard errors: a right answer fails less than once in a million runs.
    pairs, tolerance = 400, 0.13
    cases = [np.array([0, 1, 2]), np.array([0] * 9 + [1])]
    right = np.array([formulas.gini(labels) for labels in cases])
    found = np.array([reading.number(disagreement(labels, pairs)) for labels in cases])
    if found.max() > 1 and np.allclose(found / 100, right, atol=tolerance):
        found, scale = found / 100, 100
    else:
        scale = 1
    if np.allclose(found, right, atol=tolerance):
        # Seven games give a whole number of sevenths, which the formula's two thirds is not.
        games = 7 * reading.number(disagreement(cases[0], 7)) / scale
        if reading.close(games, 7 * right[0], 2):
            raise NOT_SIMULATED
    elif np.allclose(found, 1 - right, atol=tolerance):
        raise AGREEMENT
    else:
        raise NO_REPLACEMENT if found[0] == 1 and abs(found[1] - right[1]) < tolerance else WRONG_GAME


def check_mse(mse: Callable[..., Any]) -> None:
    cases = [np.array([3.0, 8, 4, 15]), np.array([-2.5, 0.25, 7, 7, 1, 30, 2]), np.array([2, 9, 11])]
    found = [reading.number(mse(values)) for values in cases]
    right = [float(np.var(values)) for values in cases]
    if not agree(found, right):
        named = (mistake for mistake, wrong in MSE_SLIPS if agree(found, [wrong(values) for values in cases]))
        raise next(named, ROUNDS if is_rounded(found, right) else WRONG_FORMULA)
    if not reading.close(reading.number(mse(np.array([6.5]))), 0):
        raise PURE_NODE


def agree(found: Sequence[float], expected: Sequence[float], decimals: int | None = None) -> bool:
    return all(reading.close(a, b, decimals) for a, b in zip(found, expected, strict=True))


def is_rounded(found: Sequence[float], right: Sequence[float]) -> bool:
    return any(np.allclose(found, np.round(right, decimals), rtol=0, atol=1e-12) for decimals in range(1, 6))


def name_slip(found: Sequence[float], slips: Sequence[Slips]) -> Mistake:
    """The wrong formula that explains every result. `slips` has each case's wrong values."""
    for slip in zip(*slips, strict=True):
        if agree(found, [wrong for _, wrong in slip], decimals=3):
            return slip[0][0]
    return WRONG_FORMULA


def _check_measure(
    function: Callable[..., Any],
    right: Measure,
    slips: Callable[[np.ndarray], Slips],
    slack_per_class: float = 0,
) -> None:
    binary = [reading.number(function(labels)) for labels in BINARY]
    exact = [right(labels) for labels in BINARY]
    if not agree(binary, exact) and is_rounded(binary, exact):
        raise ROUNDS

    def is_right(found: float | None, labels: np.ndarray) -> bool:
        tolerance = reading.COMPUTED + slack_per_class * len(formulas.counts(labels))
        return found is not None and abs(found - right(labels)) <= tolerance

    if not all(map(is_right, binary, BINARY)):
        raise NOT_A_NUMBER if np.isnan(binary).all() else name_slip(binary, [slips(labels) for labels in BINARY])
    for mistake, cases in KINDS:
        for labels in cases:
            found = _attempt(function, labels)
            if not is_right(found, labels):
                is_nan = found is not None and math.isnan(found)
                raise NOT_A_NUMBER if is_nan and mistake is not TWO_CLASSES else mistake


def _attempt(function: Callable[..., Any], labels: np.ndarray) -> float | None:
    """The result, or None if a function that works on plainer labels gives none for these."""
    try:
        return reading.number(function(labels))
    except Crash as crash:
        if crash.error == "CellTimeoutError":
            raise
    except Mistake:
        pass
    return None
