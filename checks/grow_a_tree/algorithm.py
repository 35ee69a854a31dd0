"""The questions in which students write the algorithm. These are the same for everyone."""

from collections.abc import Callable
from typing import Any

import numpy as np

from treegrade.judge.reading import close, items, number, single
from treegrade.judge.verdict import NOT_ANSWERED, Crash, Mistake, all_of

XOR_ROWS, XOR_LABELS = np.array([[0.0, 0], [0, 1], [1, 0], [1, 1]]), np.array([0, 1, 1, 0])

NOT_A_TREE = Mistake(
    "Not a tree",
    'A tree is a label, or a dict with "column", "threshold", "left" and "right" whose sides are trees.',
    reteach="Write a tree of depth 2 on the board as nested dicts. Each side is a whole tree again.",
)
SWAPPED = Mistake(
    "Left and right swapped",
    "Which side takes the values that are at most the threshold?",
    credit=0.25,
    reteach="Left means that the comparison is true: the value is at most the threshold.",
)
EQUAL_GOES_RIGHT = Mistake(
    "Equal goes right",
    "Try a point whose value is exactly the threshold.",
    credit=0.75,
    reteach="The comparison is <=, so a value on the threshold goes left.",
)
ONE_QUESTION = Mistake(
    "Stops after one question",
    "You hand back a smaller tree, not a label. What if the side that you reach asks another question?",
    credit=0.25,
    reteach="Prediction goes on until it meets a leaf, by a loop or by recursion.",
)
LOST_RESULT = Mistake(
    "Recursion without return",
    "Your function answers for a leaf, but hands nothing back for a bigger tree. Does every path `return`?",
    credit=0.25,
    reteach="A recursive call's result is lost unless the caller returns it too.",
)
LONE_LEAF = Mistake(
    "Fails on a lone leaf",
    "A whole tree may be just a label.",
    credit=0.75,
    reteach="Test for a leaf first. It is the base case, and it can be the whole tree.",
)
WRONG_LEAF = Mistake(
    "Ends in the wrong leaf",
    "Each node has its own column and threshold. Trace one point by hand through a deeper tree.",
    reteach="Trace a point through a tree on the board, reading the column afresh at each node.",
)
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
ENDLESS = Mistake(
    "Recursion never ends",
    "Each call must get a smaller job than its caller, and some call must return a leaf.",
    reteach="A recursion needs a base case, and every call must move towards it.",
)
WRONG_AXIS = Mistake(
    "Votes along the wrong axis",
    "You return one result for each tree. There should be one for each plant.",
    credit=0.25,
    reteach="axis=0 collapses the rows, and leaves one value for each column.",
)
SHARES = Mistake(
    "Shares, not labels",
    "That is the share of trees that say 1. Turn it into a decision.",
    credit=0.5,
    reteach="The mean of 0/1 votes is a share. The majority is whether it passes one half.",
)
NOT_A_VOTE = Mistake(
    "Not the majority",
    "A plant gets 1 when more than half of the trees say so, however many trees there are.",
    reteach="Count one column's votes by hand, for three trees and then for seven.",
)
IMPURITY_FOR_GAIN = Mistake(
    "Impurity, not gain",
    "That is a Gini. The gain is how much the split lowers it.",
    reteach="Gain is the parent's impurity minus the size-weighted impurity of the children.",
)
WRONG_GAIN = Mistake(
    "Wrong gain",
    "Split on either column, and write down the labels on each side. Weight both children.",
    reteach="In XOR each half is as mixed as the whole, so no first split gains anything.",
)
NOT_XOR = Mistake(
    "Not XOR",
    "Trace all four rows through your tree. Does one question tell you enough?",
    reteach="XOR needs both questions on every path, with opposite leaves on the two sides.",
)


def _question(column: int, threshold: float, left: Any, right: Any) -> dict[str, Any]:
    return {"column": column, "threshold": threshold, "left": left, "right": right}


def _label(answer: Any) -> float:
    answer = single(answer)
    return float(answer) if isinstance(answer, bool) else number(answer)


def _read_node(node: Any, columns: int) -> float | tuple[int, float]:
    """A leaf's label, or a question's column and threshold."""
    try:
        if not isinstance(node, dict):
            return _label(node)
        if {"left", "right"} <= node.keys() and (column := number(node.get("column"))) in range(columns):
            return int(column), number(node.get("threshold"))
    except Mistake:
        pass
    raise NOT_A_TREE


def _follow(tree: Any, point: np.ndarray, goes_left: Callable[[float, float], Any] = np.less_equal) -> float:
    while isinstance(node := _read_node(tree, len(point)), tuple):
        tree = tree["left" if goes_left(point[node[0]], node[1]) else "right"]
    return node


def check_predict_point(predict_point: Callable[..., Any]) -> None:
    left = _question(0, -1.0, 3, _question(1, 2.5, 0, _question(2, 1.5, 5, 1)))
    tree = _question(2, 4.0, left, _question(1, 7.0, _question(0, 3.0, 6, 2), 4))
    off_fences = [[-2, 9, 1], [5, 1, 3], [0, 8, 0], [0, 8, 2], [1, 6, 9], [8, 0, 5], [2, 9, 6]]
    points = np.array([*off_fences, [-1, 0, 4], [3, 7, 8]], float)

    def answers_for_a_leaf() -> bool:
        try:
            return all(_label(predict_point(label, points[0])) == label for label in (0, 2))
        except Mistake:
            return False

    try:
        found = [predict_point(tree, point) for point in points]
    except Mistake as mistake:
        raise (LOST_RESULT if mistake.name == NOT_ANSWERED and answers_for_a_leaf() else mistake) from None
    if any(isinstance(label, dict) for label in found):
        raise ONE_QUESTION if repr(found[0]) == repr(left) else WRONG_LEAF
    labels = [_label(label) for label in found]
    if labels != [_follow(tree, point) for point in points]:
        for rule, slip in ((np.less, EQUAL_GOES_RIGHT), (np.greater, SWAPPED), (np.greater_equal, SWAPPED)):
            if labels == [_follow(tree, point, rule) for point in points]:
                raise slip
        raise WRONG_LEAF
    if not answers_for_a_leaf():
        raise LONE_LEAF


def _split_cost(y: np.ndarray, left: np.ndarray) -> float:
    """Size times Gini, summed over both sides."""
    sides = (y[left], y[~left])
    return sum(len(s) - (np.bincount(s) ** 2).sum() / len(s) if len(s) else np.inf for s in sides)


def _audit(tree: Any, X: np.ndarray, y: np.ndarray, depth: int) -> None:
    """Every node must be a greedy choice for the rows that reach it. So all ways to break ties pass."""
    node, counts = _read_node(tree, X.shape[1]), np.bincount(y)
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


def check_grow(grow: Callable[..., Any]) -> None:
    def check(X: np.ndarray, y: np.ndarray, depth: int) -> None:
        try:
            tree = grow(X, y, depth)
        except Crash as crash:
            raise (ENDLESS if crash.error == "RecursionError" else crash) from None
        try:
            _audit(tree, X, y, depth)
        except Mistake as mistake:
            try:
                _audit(_mirror(tree), X, y, depth)
            except Mistake:
                raise mistake from None
            raise SWAPPED from None

    rng = np.random.RandomState(5)
    X = rng.uniform(-5, 5, (32, 3)).round(1)
    y = ((X[:, 0] > 0) ^ (X[:, 2] > 2) ^ (rng.uniform(size=32) < 0.2)).astype(int)
    try:
        for depth in (2, 1, 3, 30):
            check(X, y, depth)
        check(X[y.argsort()], np.sort(y), 1)
        check(X, y, 0)
    except Mistake as mistake:
        # A function that never splits must not collect the credit for a slip in one that does.
        if mistake in (TOO_SOON, NOT_MAJORITY) and not isinstance(grow(X, y, 30), dict):
            raise mistake.worth(0) from None
        raise
    for hard_case, slip in (
        ((X, 2 * y + (X[:, 1] > 1), 2), TWO_CLASSES),
        ((np.array([[1.0, 2], [1, 2], [1, 2], [4, 2]]), np.array([0, 1, 1, 0]), 5), EQUAL_ROWS),
        ((XOR_ROWS, XOR_LABELS, 2), TOO_SOON.worth(0.75)),
    ):
        try:
            check(*hard_case)
        except Mistake:
            raise slip from None


def check_vote(vote: Callable[..., Any]) -> None:
    rng = np.random.RandomState(0)
    for trees in (7, 1, 25):
        predictions = rng.randint(2, size=(trees, 30))
        found = np.array([_label(label) for label in items(vote(predictions), "an array of labels")])
        shares = predictions.mean(axis=0)
        if found.shape != shares.shape:
            raise WRONG_AXIS if len(found) == trees else NOT_A_VOTE
        if not np.array_equal(found, shares > 0.5):
            raise SHARES if np.allclose(found, shares) else NOT_A_VOTE


def check_xor(value: Callable[[str], Any]) -> None:
    def gain() -> None:
        if not close(found := number(value("xor_gain")), 0):
            raise IMPURITY_FOR_GAIN if close(found, 0.5) else WRONG_GAIN

    def tree() -> None:
        found = value("xor_tree")
        if [_follow(found, row) for row in XOR_ROWS] != XOR_LABELS.tolist():
            raise NOT_XOR

    all_of(gain, tree)
