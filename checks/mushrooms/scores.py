"""The questions on how well the trees do: impurity, sweeps and cross-validation."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from checks.mushrooms.reference import Lab
from checks.shared.curves import THREE_DECIMALS, check_curves, read_curve, same
from treegrade import Mistake, all_of
from treegrade.toolkit import close, number, share

# From depth 5 on, splits tie, and another seed or processor moves an accuracy by up to this much.
TIES_IN_TEST, TIES_IN_FOLDS = 0.003, 0.006

ROUNDED = Mistake(
    "Rounded too far",
    "Close, but the classes are not exactly equal in size. Keep at least 4 decimals.",
    credit=0.5,
    reteach="With two classes, Gini is 0.5 only when they are exactly equal in size.",
)
PURITY = Mistake(
    "Purity instead of impurity",
    "That is the chance that two draws agree. Gini is the chance that they differ.",
    reteach="Gini is one minus the sum of the squared class shares.",
)
WRONG_GINI = Mistake(
    "Wrong Gini",
    "Start from the share of each class in `y_train`.",
    reteach="Work out the Gini of a node on the board: shares, squares, sum, subtract from one.",
)
NODES = Mistake(
    "Counts nodes, not leaves",
    "Your count includes the nodes that ask a question.",
    reteach="Leaves predict and inner nodes ask. A tree with n leaves has 2n - 1 nodes.",
)
CONSTRAINED = Mistake(
    "Not the unconstrained tree",
    "Fit on the training set, and set nothing but `random_state`.",
    reteach="By default a tree splits until every leaf is pure or cannot be split.",
)
LEAKED = Mistake(
    "Trained on the test rows",
    "Your trees have seen the test rows. Check what you pass to `fit`.",
    reteach="A test score means something only if none of the test rows went into fit.",
)
ALL_ROWS = Mistake(
    "Trained on all the training rows",
    "These are the scores of the previous question. Which rows should these trees learn from?",
    reteach="When you copy a loop, check every name in it: here the rows given to fit change.",
)
OTHER_ROWS = Mistake(
    "Training score from other rows",
    "A tree's training accuracy is measured on the very rows that it was fitted to.",
    credit=0.5,
    reteach="For a tree fitted to a small sample, the rest of the training set is unseen data.",
)
CHOSE_ON_TEST = Mistake(
    "Chose on the test set",
    "These are test scores. Cross-validation uses only the training set.",
    reteach="Choose by cross-validation, and keep the test set for one last look.",
)
OTHER_FOLDS = Mistake(
    "Other folds or rows",
    "Cross-validate on the training set only, pass `cv=FOLDS`, and take each mean.",
    reteach="Cross-validating on all rows lets the test set into the choice.",
)
NOT_BEST = Mistake(
    "Not the best depth",
    "Find the highest mean, and give its depth, not its place in the list. Only in an exact tie take the shallowest.",
    reteach="argmax gives a position. Look it up in the list of depths.",
)


def _slack(lab: Lab, ties: float) -> list[float]:
    return [THREE_DECIMALS if depth and depth < 5 else ties for depth in lab.depths]


def check_root_gini(answer: Any, lab: Lab) -> None:
    found, expected = number(answer), lab.tree(1).tree_.impurity[0]
    if close(found, expected, decimals=4):
        return
    if close(found, 1 - expected, decimals=4):
        raise PURITY
    raise ROUNDED if found in (round(expected, 2), round(expected, 3)) else WRONG_GINI


def check_full_tree(value: Callable[[str], Any], lab: Lab) -> None:
    tree = lab.tree(None)

    def check(variable: str, read: Callable[[Any], float], expected: float) -> None:
        found = read(value(variable))
        if not abs(found - expected) <= TIES_IN_TEST:
            raise NODES if variable == "full_leaves" and found == tree.tree_.node_count else CONSTRAINED

    train, test = (np.mean(tree.predict(X) == y) for X, y in (lab.train, lab.test))
    all_of(
        partial(check, "full_train", share, train),
        partial(check, "full_test", share, test),
        partial(check, "full_depth", number, tree.get_depth()),
        partial(check, "full_leaves", number, tree.get_n_leaves()),
    )


def check_sweep(train: Any, test: Any, lab: Lab) -> None:
    check_curves(train, test, lab.scores, _slack(lab, TIES_IN_TEST), known=[(lab.leaked_scores, LEAKED)])


def check_small_sweep(train: Any, test: Any, lab: Lab) -> None:
    known = [(lab.scores, ALL_ROWS), (lab.small_scores[[2, 1]], OTHER_ROWS)]
    check_curves(train, test, lab.small_scores[:2], known=known)


def check_cross_validation(value: Callable[[str], Any], lab: Lab) -> None:
    found = read_curve(value("cv_scores"), len(lab.depths))

    def table() -> None:
        if same(found, lab.scores[1]):
            raise CHOSE_ON_TEST
        if not same(found, lab.cv_scores, _slack(lab, TIES_IN_FOLDS)):
            raise OTHER_FOLDS.worth(1 / 3 if same(found, lab.cv_scores, 0.03) else 0)

    def depth() -> None:
        # The best of the student's own table is right too.
        if number(value("best_depth")) not in [lab.depths[np.argmax(row)] for row in (lab.cv_scores, found)]:
            raise NOT_BEST

    all_of(table, depth, weights=[3, 1])
