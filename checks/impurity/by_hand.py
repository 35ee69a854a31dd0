"""Numbers that students work out for their own crate of apples."""

import math
from collections.abc import Callable
from contextlib import suppress
from types import SimpleNamespace
from typing import Any

import numpy as np

from checks.impurity import formulas
from checks.impurity.formulas import Slips
from treegrade import Mistake, all_of
from treegrade.toolkit import COMPUTED, number, share

# How far a right answer can drift when every step keeps three decimals: one step, a sum of terms, a gain in bits.
ONE_STEP, SUM, GAIN_IN_BITS = 0.001, 0.003, 0.005
ROUGH = 0.005  # The further drift of an answer rounded to two decimals.

MISCALCULATED = Mistake(
    "Not the value for your crate",
    "Recount your own crate, then write the formula out one class at a time.",
    reteach="Work one crate on the board: counts, then shares, then the formula.",
)
NOT_THE_MAJORITY = Mistake(
    "Not the majority's share",
    "Which grade is the commonest in your own crate, and what part of the whole crate is it?",
    reteach="Count each class, take the largest count, and divide by the size of the crate.",
)
TOO_ROUGH = Mistake(
    "Rounded too early",
    "Close, but not to three decimals. Type the arithmetic, and let Python keep the digits.",
    credit=0.5,
    reteach="Round once, at the end. Rounded shares pass their error on.",
)
MINORITY = Mistake(
    "Share of the other classes",
    "This is the share of apples outside the commonest class.",
    reteach="Purity is the majority's share. What is left over is the error rate.",
)
MAJORITY_COUNT = Mistake(
    "Count instead of share",
    "This is a number of apples. What part of the whole crate is it?",
    credit=0.25,
    reteach="Shares let us compare crates of different sizes.",
)
TWO_CLASS_PEAK = Mistake(
    "Maximum for two classes",
    "That peak holds for two classes. Try an even mix of more.",
    reteach="An even mix of k classes has Gini 1 - 1/k and entropy log2 k: 0.5 and 1 only when k is 2.",
)
GINI_REACHES_ONE = Mistake(
    "Thinks Gini reaches 1",
    "Two draws with replacement can always agree. How often, in an even mix?",
    reteach="Gini nears 1 as classes are added but never gets there: its maximum is 1 - 1/k.",
)
NOT_THE_PEAK = Mistake(
    "Not the maximum",
    "Which mix of your varieties is the most mixed? Put its shares into the formula.",
    reteach="Both measures peak when every class has the same share, 1/k.",
)


def check_majority(answer: Any, crate: np.ndarray) -> None:
    right = formulas.shares(crate).max()
    as_count = formulas.counts(crate).max() / 100  # Numbers above 1 are read as percentages.
    slips = [(MINORITY, 1 - right), (MAJORITY_COUNT, as_count)]
    _compare(share(answer), right, slips, ONE_STEP, NOT_THE_MAJORITY)


def check_gini(answer: Any, crate: np.ndarray) -> None:
    _compare(number(answer), formulas.gini(crate), formulas.gini_slips(crate))


def check_entropy(answer: Any, crate: np.ndarray) -> None:
    _compare(number(answer), formulas.entropy(crate), formulas.entropy_slips(crate))


def check_maxima(value: Callable[[str], Any], classes: int) -> None:
    gini_slips = [(TWO_CLASS_PEAK, 0.5), (GINI_REACHES_ONE, 1), (formulas.NO_ONE_MINUS, 1 / classes)]
    entropy_slips = [(TWO_CLASS_PEAK, 1), (formulas.LOG_BASE, math.log(classes))]

    def peak(variable: str, right: float, slips: Slips) -> None:
        _compare(number(value(variable)), right, slips, ONE_STEP, NOT_THE_PEAK)

    all_of(
        lambda: peak("highest_gini", 1 - 1 / classes, gini_slips),
        lambda: peak("highest_entropy", math.log2(classes), entropy_slips),
    )


def check_split(value: Callable[[str], Any], data: SimpleNamespace) -> None:
    split = (formulas.gini, data.smooth, data.bruised)
    parent, after = formulas.gini(data.crate), formulas.weighted(*split)

    def check_gain() -> None:
        found = number(value("crate_gain"))
        befores = [parent, *_earlier(value, "crate_gini")]
        afters = [after, *_earlier(value, "crate_split")]
        # Either term may be the student's own, and each may have been rounded.
        if not (found and any(abs(b - a - found) <= ONE_STEP + COMPUTED for b in befores for a in afters)):
            _compare(found, parent - after, formulas.gain_slips(*split))

    all_of(lambda: _compare(number(value("crate_split")), after, formulas.split_slips(*split)), check_gain)


def check_information_gain(value: Callable[[str], Any], entropy: Callable[..., Any], data: SimpleNamespace) -> None:
    found = number(value("information_gain"))
    children = (data.smooth, data.bruised)
    right = formulas.gain(formulas.entropy, *children)
    if found and abs(found - right) > GAIN_IN_BITS:
        # Right method, but with their own earlier entropy: the number, the function, or both.
        afters = [formulas.weighted(formulas.entropy, *children)]
        befores = _earlier(value, "crate_entropy")
        with suppress(Mistake):
            afters.append(formulas.weighted(lambda labels: number(entropy(labels)), *children))
            befores.append(number(entropy(data.crate)))
        if any(abs(before - after - found) <= ONE_STEP for before in befores for after in afters):
            return
    slips = [*formulas.gain_slips(formulas.entropy, *children), (formulas.LOG_BASE, right * math.log(2))]
    _compare(found, right, slips, GAIN_IN_BITS)


def _earlier(value: Callable[[str], Any], variable: str) -> list[float]:
    """The student's earlier number, if they gave one."""
    try:
        return [number(value(variable))]
    except Mistake:
        return []


def _compare(found: float, right: float, slips: Slips, drift: float = SUM, otherwise: Mistake = MISCALCULATED) -> None:
    if abs(found - right) <= drift:
        return
    mistake, wrong = min(slips, key=lambda slip: abs(found - slip[1]))
    if abs(found - wrong) <= drift:
        raise mistake
    raise TOO_ROUGH if abs(found - right) <= drift + ROUGH else otherwise
