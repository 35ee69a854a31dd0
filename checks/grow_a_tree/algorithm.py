"""Marks the short pieces of the algorithm: following a tree, the vote, and a tree written by hand."""

from collections.abc import Callable
from typing import Any

import numpy as np

from checks.grow_a_tree.crashes import explain_crashes
from checks.grow_a_tree.trees import SWAPPED, XOR_LABELS, XOR_ROWS, follow, read_label
from treegrade import Mistake, all_of, student
from treegrade.toolkit import NOT_ANSWERED, close, items, number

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


def _draw_tree(rng: np.random.RandomState) -> tuple[dict[str, Any], np.ndarray]:
    """A tree in this student's own columns, units and labels, with points that reach each leaf or lie on a fence."""
    order, scale, shift, labels = (
        rng.permutation(3),
        rng.randint(1, 9),
        rng.randint(-40, 40),
        rng.permutation(9).tolist(),
    )

    def node(column: int, threshold: float, left: Any, right: Any) -> dict[str, Any]:
        left, right = (side if isinstance(side, dict) else labels[side] for side in (left, right))
        return {"column": int(order[column]), "threshold": threshold * scale + shift, "left": left, "right": right}

    tree = node(2, 4.0, node(0, -1.0, 3, node(1, 2.5, 0, node(2, 1.5, 5, 1))), node(1, 7.0, node(0, 3.0, 6, 2), 4))
    off_fences = [[-2, 9, 1], [5, 1, 3], [0, 8, 0], [0, 8, 2], [1, 6, 9], [8, 0, 5], [2, 9, 6]]
    points = np.array([*off_fences, [-1, 0, 4], [3, 7, 8]], float)[:, order.argsort()]
    return tree, rng.permutation(points * scale + shift)


def check_predict_point(predict_point: Callable[..., Any]) -> None:
    explain_crashes(_check_predict_point, predict_point)


def _check_predict_point(predict_point: Callable[..., Any]) -> None:
    tree, points = _draw_tree(student.rng("predict_point"))

    def answers_for_a_leaf() -> bool:
        try:
            return all(read_label(predict_point(label, points[0])) == label for label in (0, 2))
        except Mistake:
            return False

    try:
        found = [predict_point(tree, point) for point in points]
    except Mistake as mistake:
        raise (LOST_RESULT if mistake.name == NOT_ANSWERED and answers_for_a_leaf() else mistake) from None
    if any(isinstance(label, dict) for label in found):
        sides = [tree["left" if point[tree["column"]] <= tree["threshold"] else "right"] for point in points]
        raise ONE_QUESTION if repr(found) == repr(sides) else WRONG_LEAF
    _check_labels([read_label(label) for label in found], tree, points)
    if not answers_for_a_leaf():
        raise LONE_LEAF


def _check_labels(labels: list[float], tree: dict[str, Any], points: np.ndarray) -> None:
    if labels == [follow(tree, point) for point in points]:
        return
    for rule, slip in ((np.less, EQUAL_GOES_RIGHT), (np.greater, SWAPPED), (np.greater_equal, SWAPPED)):
        if labels == [follow(tree, point, rule) for point in points]:
            raise slip
    raise WRONG_LEAF


def check_vote(vote: Callable[..., Any]) -> None:
    explain_crashes(_check_vote, vote)


def _check_vote(vote: Callable[..., Any]) -> None:
    rng = student.rng("vote")
    for trees in (rng.choice([7, 9]), 1, rng.choice([21, 25, 27])):
        predictions = rng.randint(2, size=(trees, rng.randint(40, 60)))
        found = np.array([read_label(label) for label in items(vote(predictions), "an array of labels")])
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
        if [follow(found, row) for row in XOR_ROWS] != XOR_LABELS.tolist():
            raise NOT_XOR

    all_of(gain, tree)
