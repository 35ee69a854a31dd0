"""The impurity formulas, and the wrong ones that students use by hand and in code alike."""

from collections import Counter
from collections.abc import Callable

import numpy as np

from treegrade import Mistake

Measure = Callable[[np.ndarray], float]

NO_ONE_MINUS = Mistake(
    "Missing the 1 minus",
    "Your value is highest for a pure crate. Which way should an impurity run?",
    credit=0.25,
    reteach="The squared shares add up to the chance that two draws agree. Gini is the chance that they differ.",
)
NO_SQUARE = Mistake(
    "Shares not squared",
    "Shares always add up to 1, so this is 0 for every crate. Look at the formula again.",
    reteach="Squaring is what rewards one large share: compare 0.9 and 0.1 with 0.5 and 0.5 on the board.",
)
COUNTS = Mistake(
    "Counts instead of shares",
    "Doubling every class should not change the impurity. What does p stand for?",
    credit=0.25,
    reteach="Both formulas take shares, which add up to 1. Divide each count by the node's size first.",
)
ERROR_RATE = Mistake(
    "Error rate instead of Gini",
    "This is 1 minus the majority's share. Gini uses every class.",
    reteach="Crates of 6, 4, 0 and of 6, 2, 2 have the same majority, but Gini rates the second more mixed.",
)
LOG_BASE = Mistake(
    "Logarithm not in base 2",
    "The question asks for bits: two equal classes should give exactly 1.",
    credit=0.5,
    reteach="np.log is the natural logarithm. Bits count yes/no answers, so they need np.log2.",
)
NO_MINUS = Mistake(
    "Entropy has the wrong sign",
    "The logarithm of a share is negative, but entropy never is.",
    credit=0.5,
    reteach="Shares are at most 1, so their logarithms are at most 0. The minus sign turns that round.",
)
UNWEIGHTED_LOGS = Mistake(
    "Logarithms not weighted by share",
    "A rare class is very surprising, but it seldom turns up. Look at the formula again.",
    reteach="Entropy is an average surprise: each class's surprise counts as often as the class occurs.",
)
UNWEIGHTED = Mistake(
    "Children not weighted by size",
    "A child of one apple should count for less than a child of ten.",
    credit=0.25,
    reteach="Without weights, peeling off one pure row looks like a great split. Weight by share of the rows.",
)
GAIN_REVERSED = Mistake(
    "Gain has the wrong sign",
    "A useful split should have a positive gain. Check the order of the subtraction.",
    credit=0.5,
    reteach="Gain is impurity before minus impurity after. It is never negative.",
)
NOT_A_GAIN = Mistake(
    "Impurity instead of gain",
    "This is the impurity that is left after the split. The gain is how much went away.",
    reteach="A tree wants low impurity after the split, which is high gain. Show both for one split.",
)


def counts(labels: np.ndarray) -> np.ndarray:
    return np.unique(labels, return_counts=True)[1]


def shares(labels: np.ndarray) -> np.ndarray:
    return counts(labels) / len(labels)


def gini(labels: np.ndarray) -> float:
    # A search scores hundreds of tiny arrays, on which this is several times faster than np.unique.
    return 1 - sum(count**2 for count in Counter(labels.tolist()).values()) / len(labels) ** 2


def entropy(labels: np.ndarray) -> float:
    return float(-shares(labels) @ np.log2(shares(labels)))


def weighted(measure: Measure, left: np.ndarray, right: np.ndarray) -> float:
    return (len(left) * measure(left) + len(right) * measure(right)) / (len(left) + len(right))


def gain(measure: Measure, left: np.ndarray, right: np.ndarray) -> float:
    return measure(np.concatenate([left, right])) - weighted(measure, left, right)


def gini_gain(left: np.ndarray, right: np.ndarray) -> float:
    return gain(gini, left, right)


Slips = list[tuple[Mistake, float]]


def gini_slips(labels: np.ndarray) -> Slips:
    squared_counts = np.sum(counts(labels) ** 2)
    return [
        (NO_ONE_MINUS, 1 - gini(labels)),
        (NO_SQUARE, 0),
        (COUNTS, 1 - squared_counts),
        (COUNTS, 1 - squared_counts / len(labels)),
        (ERROR_RATE, 1 - shares(labels).max()),
    ]


def entropy_slips(labels: np.ndarray) -> Slips:
    return [
        (LOG_BASE, entropy(labels) * np.log(2)),
        (LOG_BASE, entropy(labels) * np.log10(2)),
        (NO_MINUS, -entropy(labels)),
        (COUNTS, -counts(labels) @ np.log2(counts(labels))),
        (UNWEIGHTED_LOGS, -np.log2(shares(labels)).sum()),
    ]


def split_slips(measure: Measure, left: np.ndarray, right: np.ndarray) -> Slips:
    both = measure(left) + measure(right)
    return [
        (UNWEIGHTED, both / 2),
        (UNWEIGHTED, both),
        (COUNTS, weighted(measure, left, right) * (len(left) + len(right))),
    ]


def gain_slips(measure: Measure, left: np.ndarray, right: np.ndarray) -> Slips:
    parent = measure(np.concatenate([left, right]))
    return [
        (GAIN_REVERSED, -gain(measure, left, right)),
        (NOT_A_GAIN, weighted(measure, left, right)),
        *((mistake, parent - after) for mistake, after in split_slips(measure, left, right)),
    ]
