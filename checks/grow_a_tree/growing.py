"""Marks `grow`, node by node, so that every way of breaking ties passes."""

from collections.abc import Callable
from typing import Any

import numpy as np

from checks.grow_a_tree.crashes import explain_crashes
from checks.grow_a_tree.trees import SWAPPED, XOR_LABELS, XOR_ROWS, read_node
from treegrade import Mistake, student

NO_LIMIT = 32  # As deep as the rows are many.

TOO_DEEP = Mistake(
    "Grows too deep",
    "Your tree asks more questions than `max_depth` allows. What do the two sides get to spend?",
    credit=0.5,
    reteach="Each recursive call gets max_depth - 1, and 0 means a leaf.",
)
TOO_SOON = Mistake(
    "Stops too soon",
    "You made a leaf although none of the three reasons to stop applies.",
    credit=0.5,
    reteach="Depth counts questions, so depth 1 is one split. A split with no gain may open up good ones.",
)
SPLITS_PURE = Mistake(
    "Splits a pure node",
    "You go on splitting where there is nothing left to separate.",
    credit=0.75,
    reteach="A node with one label has Gini 0, so no split can improve it.",
)
NOT_MAJORITY = Mistake(
    "Leaf is not the majority",
    "When a leaf holds mixed labels, which one should it predict?",
    credit=0.5,
    reteach="A leaf predicts the most common label of the training rows that reach it.",
)
TWO_CLASSES = Mistake(
    "Two classes only",
    "Your leaves are right for the labels 0 and 1, but not for others.",
    credit=0.75,
    reteach="Rounding the mean finds the majority only for 0 and 1. Count the labels instead.",
)
EQUAL_ROWS = Mistake(
    "Fails on equal rows",
    "What does `best_split` return when equal rows have different labels?",
    credit=0.75,
    reteach="Equal rows with different labels cannot be split, so even an unlimited tree can miss 100%.",
)
NOT_BEST_SPLIT = Mistake(
    "Not the best split",
    "At some node another split has a lower Gini. Search again at each node, on that node's own rows.",
    credit=0.25,
    reteach="Greedy means a fresh search at every node, on only the rows that reach it.",
)


def _split_cost(y: np.ndarray, left: np.ndarray) -> float:
    """Size times Gini, summed over both sides."""
    sides = (y[left], y[~left])
    return sum(len(s) - (np.bincount(s) ** 2).sum() / len(s) if len(s) else np.inf for s in sides)


def _audit(tree: Any, X: np.ndarray, y: np.ndarray, depth: int) -> None:
    """Every node must be a greedy choice for the rows that reach it. So all ways to break ties pass."""
    node, counts = read_node(tree, X.shape[1]), np.bincount(y)
    is_pure = counts.max() == len(y)
    if not isinstance(node, tuple):
        if depth and not is_pure and np.ptp(X, axis=0).any():
            raise TOO_SOON
        if node not in np.flatnonzero(counts == counts.max()):
            raise NOT_MAJORITY
        return
    if not depth or is_pure:
        raise SPLITS_PURE if depth else TOO_DEEP
    left = X[:, node[0]] <= node[1]
    costs = [_split_cost(y, column <= value) for column in X.T for value in np.unique(column)[:-1]]
    if not costs or _split_cost(y, left) > min(costs) + 1e-9:
        raise NOT_BEST_SPLIT
    _audit(tree["left"], X[left], y[left], depth - 1)
    _audit(tree["right"], X[~left], y[~left], depth - 1)


def _mirror(tree: Any) -> Any:
    if not isinstance(tree, dict):
        return tree
    return tree | {"left": _mirror(tree.get("right")), "right": _mirror(tree.get("left"))}


def _check_case(grow: Callable[..., Any], X: np.ndarray, y: np.ndarray, depth: int) -> None:
    _audit(grow(X, y, depth), X, y, depth)


def _is_mirrored(tree: Any, X: np.ndarray, y: np.ndarray) -> bool:
    try:
        _audit(_mirror(tree), X, y, NO_LIMIT)
    except Mistake:
        return False
    return True


def _draw_rows(rng: np.random.RandomState) -> tuple[np.ndarray, np.ndarray]:
    """Distinct rows that need a deep tree, with fewer of the label 1, so that the root has one majority."""
    X = np.column_stack([rng.permutation(32) for _ in range(3)]) * rng.randint(1, 9, 3) / 4 - rng.randint(0, 20, 3)
    first, second = rng.permutation(3)[:2]
    y = (X[:, first] > np.median(X[:, first])) ^ (X[:, second] > np.quantile(X[:, second], 0.7))
    y[rng.permutation(32)[:7]] ^= True
    return (X, y.astype(int)) if 10 <= y.sum() < 16 else _draw_rows(rng)


def check_grow(grow: Callable[..., Any]) -> None:
    explain_crashes(_check_grow, grow)


def _check_grow(grow: Callable[..., Any]) -> None:
    rng = student.rng("grow")
    X, y = _draw_rows(rng)
    try:
        for depth in (2, 1, 3, NO_LIMIT, 0):
            _check_case(grow, X, y, depth)
        for order in (y.argsort(), y.argsort()[::-1]):  # The first row's label is not always the majority.
            _check_case(grow, X[order], y[order], 0)
    except Mistake as mistake:
        raise _root_cause(mistake, grow, X, y) from None
    shift = rng.randint(-50, 50, 2)
    for hard_case, slip in (
        ((X, 2 * y + (X[:, 1] > np.median(X[:, 1])), 3), TWO_CLASSES),
        ((np.array([[1.0, 2], [1, 2], [1, 2], [4, 2]]) + shift, np.array([0, 1, 1, 0]), 5), EQUAL_ROWS),
        ((XOR_ROWS + shift, XOR_LABELS ^ rng.randint(2), 2), TOO_SOON.worth(0.75)),
    ):
        try:
            _check_case(grow, *hard_case)
        except Mistake:
            raise slip from None


def _root_cause(mistake: Mistake, grow: Callable[..., Any], X: np.ndarray, y: np.ndarray) -> Mistake:
    if mistake not in (TOO_SOON, NOT_MAJORITY, NOT_BEST_SPLIT, SPLITS_PURE):
        return mistake
    whole = grow(X, y, NO_LIMIT)
    if not isinstance(whole, dict):  # A function that never splits must not get the credit for a slip in one that does.
        return mistake.worth(0)
    return SWAPPED if _is_mirrored(whole, X, y) else mistake
