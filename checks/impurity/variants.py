"""Chooses the crates on which every known slip gives a visibly wrong number."""

from collections import Counter
from collections.abc import Iterable
from itertools import count, islice
from types import SimpleNamespace

import numpy as np

from checks.impurity import formulas

VARIANTS = 240
MAX_ALIKE = 4  # No crate is common enough to be worth guessing.


def pool(notebook: SimpleNamespace) -> Iterable[int]:
    uses: Counter[tuple[int, ...]] = Counter()

    def is_wanted(seed: int) -> bool:
        crate, smooth, bruised, *_ = notebook.pick_apples(seed)
        if not shows_every_slip(crate, smooth, bruised):
            return False
        uses[counts := tuple(sorted(formulas.counts(crate)))] += 1
        return uses[counts] <= MAX_ALIKE

    return islice(filter(is_wanted, count()), VARIANTS)


def shows_every_slip(crate: np.ndarray, smooth: np.ndarray, bruised: np.ndarray) -> bool:
    if len(set(formulas.counts(crate))) < 3 or min(len(smooth), len(bruised)) < 3:
        return False
    split, majority = (formulas.gini, smooth, bruised), formulas.shares(crate).max()
    questions = [
        (formulas.gini(crate), formulas.gini_slips(crate)),
        (formulas.weighted(*split), formulas.split_slips(*split)),
        (formulas.gain(*split), formulas.gain_slips(*split)),
    ]
    distances = [abs(2 * majority - 1), *(abs(right - wrong) for right, slips in questions for _, wrong in slips)]
    return formulas.gain(*split) > 0.05 - 1e-9 and min(distances) >= 0.01
