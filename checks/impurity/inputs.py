"""Draws the inputs for a student's functions. Each student has their own, but every draw sets the same traps."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.random import RandomState

from checks.impurity import formulas

Case = tuple[np.ndarray, np.ndarray]


def mixed(rng: RandomState, classes: Sequence[Any], counts: Any = None, dtype: type | None = None) -> np.ndarray:
    """Labels in a random order. Without `counts`, no two classes are of one size."""
    if counts is None:
        counts = 1 + rng.permutation(len(classes) + 4)[: len(classes)]
    return rng.permutation(np.repeat(np.array(classes, dtype), counts))


def two_classes(rng: RandomState) -> list[np.ndarray]:
    """The sizes are primes, so that rounding shows in every result."""
    sizes = [rng.choice([7, 11]), rng.choice([13, 17, 19]), rng.choice([293, 307, 311, 313])]
    ones = [rng.randint(1, 4), sizes[1] - rng.randint(2, 6), rng.randint(10, 25)]
    return [mixed(rng, [0, 1], [size - count, count]) for size, count in zip(sizes, ones, strict=True)]


def children(rng: RandomState) -> list[Case]:
    """Splits into children of unequal sizes: of two classes, of three, and with one row set apart."""
    return [
        (mixed(rng, [0, 1], [rng.choice([6, 10, 12]), 1]), mixed(rng, [0, 1], [1, rng.randint(2, 5)])),
        (mixed(rng, [0, 1], [1, 1]), mixed(rng, [0, 1, 2], rng.randint([1, 2, 5], [3, 5, 9]))),
        (np.array([0]), mixed(rng, [0, 1], rng.randint([2, 4], [4, 8]))),
    ]


def columns(rng: RandomState) -> list[Case]:
    """Values, with repeats, and labels. The best cut is in the middle, then first, then last, then anywhere."""
    size = rng.randint(6, 10)
    rising = np.cumsum(rng.randint(1, 30, size))
    first = np.append(rising - rising[2], 0) / 4, np.array([0] + [1] * size)
    last = np.append(rising, rising[-1]) / 10, np.append(mixed(rng, [0, 1], [size - 3, 2]), [2, 2])
    return [_needing_weights(rng), _shuffled(rng, first), _shuffled(rng, last), _needing_weights(rng)]


def tables(rng: RandomState) -> list[Case]:
    """The best column is in the middle, then first, then last."""
    wide, wider = rng.randint(3, 5), rng.randint(4, 6)
    return [_table(rng, wide, rng.randint(1, wide - 1)), _table(rng, 2, 0), _table(rng, wider, wider - 1)]


def scan(score: Callable[[np.ndarray, np.ndarray], float], values: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """The score of each cut, from the lowest to the highest."""
    return np.array([score(labels[values <= cut], labels[values > cut]) for cut in np.unique(values)[:-1]])


def _shuffled(rng: RandomState, case: Case) -> Case:
    order = rng.permutation(len(case[0]))
    return case[0][order], case[1][order]


def _needing_weights(rng: RandomState) -> Case:
    """A column on which children that are not weighted by size lead to a worse cut."""
    while True:
        size = rng.randint(9, 12)
        values = 11.0 + rng.permutation(50)[:size]
        values[-1] = values[0]
        labels = ((values > np.median(values)) ^ (rng.rand(size) < 0.25)).astype(int)
        gains = scan(formulas.gini_gain, values, labels)
        best = gains > gains.max() - 1e-9
        if not best[[0, -1]].any():
            plain = scan(lambda left, right: formulas.gini(left) + formulas.gini(right), values, labels)
            if plain[best].min() > plain.min() + 1e-9:
                return values, labels


def _table(rng: RandomState, width: int, best: int) -> Case:
    """Noise, but for one column that nearly sorts the labels. Its scale is middling, so its threshold is too."""
    while True:
        labels = mixed(rng, [0, 1], [7, 5])
        table = rng.randint(1, 6, (12, width)).astype(float)
        table[:, best] += 4 * labels
        gains = np.array([scan(formulas.gini_gain, values, labels).max(initial=0) for values in table.T])
        if gains.min() > 0 and np.sum(gains > gains[best] - 1e-9) == 1:
            scales = np.insert([1, 200, 2, 100][: width - 1], best, rng.randint(8, 15))
            return table * scales + rng.randint(15, 25), labels
