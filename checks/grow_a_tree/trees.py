"""Reads the trees that students make out of dicts."""

from collections.abc import Callable
from typing import Any

import numpy as np

from treegrade import Mistake
from treegrade.toolkit import number, single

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


def read_label(answer: Any) -> float:
    answer = single(answer)
    return float(answer) if isinstance(answer, bool) else number(answer)


def read_node(node: Any, columns: int) -> float | tuple[int, float]:
    """A leaf's label, or a question's column and threshold."""
    try:
        if not isinstance(node, dict):
            return read_label(node)
        if {"left", "right"} <= node.keys() and (column := number(node.get("column"))) in range(columns):
            return int(column), number(node.get("threshold"))
    except Mistake:
        pass
    raise NOT_A_TREE


def follow(tree: Any, point: np.ndarray, goes_left: Callable[[float, float], Any] = np.less_equal) -> float:
    while isinstance(node := read_node(tree, len(point)), tuple):
        tree = tree["left" if goes_left(point[node[0]], node[1]) else "right"]
    return node
