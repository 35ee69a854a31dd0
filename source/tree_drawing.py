"""Draws the shape of a fitted tree, for the notebooks that show one."""

from typing import Any

import numpy as np

BLUE, ORANGE = "#0072B2", "#D55E00"


def place_nodes(tree: Any) -> tuple[np.ndarray, np.ndarray]:
    """Where to draw each node: leaves side by side, and each question above its two branches."""
    left, right = tree.tree_.children_left, tree.tree_.children_right
    x, depth = np.cumsum(left < 0).astype(float), np.zeros(left.size)
    questions = np.flatnonzero(left >= 0)
    for node in questions:
        depth[[left[node], right[node]]] = depth[node] + 1
    for node in questions[::-1]:
        x[node] = (x[left[node]] + x[right[node]]) / 2
    return x, depth


def draw_shape(ax: Any, tree: Any) -> None:
    """The tree without its text: a dot for each leaf, and a cross if the leaf holds a single training row."""
    from matplotlib.collections import LineCollection

    x, depth = place_nodes(tree)
    nodes = tree.tree_
    leaf, single = nodes.children_left < 0, nodes.n_node_samples == 1
    path = np.array([nodes.children_left[~leaf], np.flatnonzero(~leaf), nodes.children_right[~leaf]])
    ax.add_collection(LineCollection(np.dstack([x[path.T], depth[path.T]]), colors="0.6", linewidths=1))
    ax.plot(x[leaf & ~single], depth[leaf & ~single], "o", color=BLUE, ms=5, label="leaf with several rows")
    ax.plot(x[single], depth[single], "X", color=ORANGE, ms=6, label="leaf with one row")
    ax.set_xticks([])
    ax.yaxis.get_major_locator().set_params(integer=True)
    ax.yaxis.set_inverted(True)
