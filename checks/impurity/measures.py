"""The students' impurity functions, tried on one kind of labels after another to name what breaks."""

import math
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np

from checks.impurity import formulas, inputs
from checks.impurity.formulas import Measure, Slips
from checks.shared.containers import with_containers
from treegrade import Mistake, student
from treegrade.toolkit import COMPUTED, Crash, close, number

WRONG_FORMULA = Mistake(
    "Does not match the formula",
    "Print each step for a small example, and compare it with the same example worked by hand.",
    reteach="Turn the formula into code one step at a time, checking each against a worked example.",
)
IGNORES_INPUT = Mistake(
    "Same result for every input",
    "Work from what the function is given, not from `crate` or a number typed in.",
    reteach="Inside a function, use its parameters. A notebook's variable stays the same from call to call.",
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
    "Classes need not be 0, 1, 2 or the three grades, and there may be many. Take them from the labels.",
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
COUNTS_GAMES = Mistake(
    "Count instead of share",
    "This is a number of games. What part of all the games is it?",
    credit=0.5,
    reteach="Divide by the number of games, so that runs of different lengths can be compared.",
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


def _kinds_of_labels(rng: np.random.RandomState) -> list[tuple[Mistake, list[np.ndarray]]]:
    """From the plainest kind of labels to the most general. The first kind that fails names the mistake."""
    mixed = partial(inputs.mixed, rng)
    fruit = ["pear", "plum", "peach", "fig"]
    return [
        (TWO_CLASSES, [mixed(range(3)), mixed(range(3), 1)]),
        (PURE_NODE, [mixed([0], rng.randint(2, 6)), mixed([1], rng.randint(2, 6)), np.array([1])]),
        (FIXED_CLASSES, [mixed([1, 2]), mixed([0, 3, rng.randint(30, 50)]), mixed(range(rng.randint(21, 26)))]),
        (COUNTING_NUMBERS, [mixed([-1, 1]), mixed([-2, 0, 2]), mixed([0.25, 0.5, 2])]),
        (NUMERIC_ONLY, [mixed(fruit), mixed(["yes", "no"], dtype=object), mixed([True, False])]),
    ]


def check_gini(gini: Callable[..., Any]) -> None:
    with_containers(partial(_check_measure, right=formulas.gini, slips=formulas.gini_slips), gini)


def check_entropy(entropy: Callable[..., Any]) -> None:
    # An epsilon of up to 1e-5 inside the logarithm moves the result this much for each class.
    check = partial(_check_measure, right=formulas.entropy, slips=formulas.entropy_slips, slack_per_class=1.5e-5)
    with_containers(check, entropy)


def check_disagreement(disagreement: Callable[..., Any]) -> None:
    with_containers(_check_game, disagreement)


def check_mse(mse: Callable[..., Any]) -> None:
    with_containers(_check_mse, mse)


def _check_game(disagreement: Callable[..., Any]) -> None:
    # The tolerance is over five standard errors: a right answer fails less than once in a million runs.
    pairs, tolerance, rng = 400, 0.13, student.rng("disagreement")
    cases = [rng.permutation(rng.randint(3, 5)), inputs.mixed(rng, [0, 1], rng.randint([9, 1], [16, 3]))]
    right = np.array([formulas.gini(labels) for labels in cases])
    found = np.array([number(disagreement(labels, pairs)) for labels in cases])
    scale = 100 if found.max() > 1 and np.allclose(found / 100, right, atol=tolerance) else 1
    if np.allclose(found / scale, right, atol=tolerance):
        # Seven games give a whole number of sevenths, which the formula does not.
        if close(7 * number(disagreement(cases[0], 7)) / scale, 7 * right[0], 2):
            raise NOT_SIMULATED
    elif np.allclose(found, 1 - right, atol=tolerance):
        raise AGREEMENT
    elif np.allclose(found / pairs, right, atol=tolerance):
        raise COUNTS_GAMES
    else:
        raise NO_REPLACEMENT if found[0] == 1 and abs(found[1] - right[1]) < tolerance + 0.03 else WRONG_GAME


def _check_mse(mse: Callable[..., Any]) -> None:
    rng = student.rng("mse")
    cases = [rng.uniform(1, 20, 4), rng.uniform(-10, 30, 6)[[0, 1, 2, 3, 3, 4, 5]], rng.permutation(15)[:3]]
    found = [number(mse(values)) for values in cases]
    right = [float(np.var(values)) for values in cases]
    if not agree(found, right):
        named = (mistake for mistake, wrong in MSE_SLIPS if agree(found, [wrong(values) for values in cases]))
        raise next(named, ROUNDS if is_rounded(found, right) else name_slip(found, []))
    if not close(number(mse(rng.uniform(1, 20, 1))), 0):
        raise PURE_NODE


def agree(found: Sequence[float], expected: Sequence[float], decimals: int | None = None) -> bool:
    return all(close(a, b, decimals) for a, b in zip(found, expected, strict=True))


def is_rounded(found: Sequence[float], right: Sequence[float]) -> bool:
    return any(np.allclose(found, np.round(right, decimals), rtol=0, atol=1e-12) for decimals in range(1, 6))


def name_slip(found: Sequence[float], slips: Sequence[Slips]) -> Mistake:
    """The wrong formula that explains every result. `slips` has each case's wrong values."""
    for slip in zip(*slips, strict=True):
        if agree(found, [wrong for _, wrong in slip], decimals=3):
            return slip[0][0]
    return IGNORES_INPUT if len(set(found)) == 1 else WRONG_FORMULA


def _check_measure(
    function: Callable[..., Any],
    right: Measure,
    slips: Callable[[np.ndarray], Slips],
    slack_per_class: float = 0,
) -> None:
    def is_right(found: float | None, labels: np.ndarray) -> bool:
        tolerance = COMPUTED + slack_per_class * len(formulas.counts(labels))
        return found is not None and abs(found - right(labels)) <= tolerance

    def check_plainest() -> None:
        binary = [number(function(labels)) for labels in plainest]
        exact = [right(labels) for labels in plainest]
        if not agree(binary, exact) and is_rounded(binary, exact):
            raise ROUNDS
        if not all(map(is_right, binary, plainest)):
            raise NOT_A_NUMBER if np.isnan(binary).all() else name_slip(binary, [*map(slips, plainest)])

    rng = student.rng(right.__name__)
    plainest, kinds = inputs.two_classes(rng), _kinds_of_labels(rng)
    try:
        check_plainest()
    except Mistake as mistake:
        # A function written for the crate's three grades fails on everything else.
        crate = inputs.mixed(rng, ["eat", "juice", "compost"], [3, 7, 13])
        if mistake is not ROUNDS and not timed_out(mistake) and is_right(_attempt(function, crate), crate):
            raise FIXED_CLASSES from None
        raise
    for kind, cases in kinds:
        for labels in cases:
            if not is_right(found := _attempt(function, labels), labels):
                raise _why_it_fails(kind, found, right(labels))


def _why_it_fails(kind: Mistake, found: float | None, right: float) -> Mistake:
    if found is not None and math.isnan(found) and kind is not TWO_CLASSES:
        return NOT_A_NUMBER
    return ROUNDS if found == round(right, 5) else kind


def timed_out(mistake: Mistake) -> bool:
    return isinstance(mistake, Crash) and mistake.error == "CellTimeoutError"


def _attempt(function: Callable[..., Any], labels: np.ndarray) -> float | None:
    """The result, or None if a function that works on plainer labels gives none for these."""
    try:
        return number(function(labels))
    except Mistake as mistake:
        if timed_out(mistake):
            raise
    return None
