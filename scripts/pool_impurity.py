"""Rebuilds the impurity pool: crates on which every known slip gives a visibly wrong number."""

from collections import Counter
from itertools import count, islice

from pools import SOURCE, write_pool

from checks.impurity import formulas
from treegrade.grading.authoring.rehearsal import Rehearsal

VARIANTS = 240

data = Rehearsal(SOURCE.parent, "impurity").setup()
uses = Counter()


def shows_the_effect(seed):
    crate, smooth, bruised, *_ = data.pick_apples(seed)
    counts = sorted(formulas.counts(crate))
    if len(set(counts)) < 3 or min(len(smooth), len(bruised)) < 3:
        return False
    split = (formulas.gini, smooth, bruised)
    questions = [
        (formulas.gini(crate), formulas.gini_slips(crate)),
        (formulas.shares(crate).max(), [(None, 1 - formulas.shares(crate).max())]),
        (formulas.weighted(*split), formulas.split_slips(*split)),
        (formulas.gain(*split), formulas.gain_slips(*split)),
    ]
    if formulas.gain(*split) < 0.05 or any(
        abs(right - wrong) < 0.01 for right, slips in questions for _, wrong in slips
    ):
        return False
    # No crate is common enough to be worth guessing.
    uses[tuple(counts)] += 1
    return uses[tuple(counts)] <= 4


write_pool("impurity", islice(filter(shows_the_effect, count()), VARIANTS))
