"""The two files that students hand over: a picture of a tree, and a saved model."""

import re
from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np
from sklearn.tree import DecisionTreeClassifier, export_graphviz

from checks.mushrooms.reference import Lab
from treegrade import Mistake, all_of
from treegrade.toolkit import NOT_ANSWERED, Crash, items, number

BLANK_PICTURE = Mistake(
    "Saved a blank picture",
    "The file is there, but it shows no tree. Look at the order of your last lines.",
    reteach="In a notebook plt.show() closes the figure, so save first and show afterwards.",
)
UNFILLED = Mistake(
    "Boxes not coloured",
    "The saved picture has no colours. Draw the tree with `filled=True`, which shades each box by its class.",
    reteach="With filled=True, a box's colour shows its class, and the depth of the colour how pure it is.",
)
OTHER_PICTURE = Mistake(
    "Not a picture of that tree",
    "Draw the tree of question 6 with `plot_tree` and `filled=True`, and save that figure to `PICTURE_FILE`.",
    reteach="Give each tree its own name, and save the figure in the cell that draws it.",
)
NOT_FITTED = Mistake(
    "No fitted tree in the file",
    "What you saved cannot predict `X_test`. Save the tree itself, after fitting it on `X_train` (not `X_onehot`).",
    reteach="joblib saves an object as it is at that moment: fit first, then dump.",
)
OTHER_MODEL = Mistake(
    "Saved another tree",
    "The saved tree is not the one of the question's depth, fitted on the training set.",
    reteach="Check a reloaded model by comparing its predictions with the original's.",
)
WRONG_ERRORS = Mistake(
    "Counts the wrong errors",
    "Count only the test rows whose true label is poisonous and whose prediction is edible.",
    reteach="Accuracy treats both kinds of error alike. Here one wastes a meal and the other poisons you.",
)


@cache
def box_colours(tree: DecisionTreeClassifier) -> set[tuple[int, ...]]:
    """`plot_tree` shades each box by its node's class shares, so the colours tell one tree from another."""
    codes = re.findall(r'fillcolor="#(\w{6})', export_graphviz(tree, filled=True))
    return {tuple(bytes.fromhex(code)) for code in codes}


def check_picture(saved_picture: Callable[[], Any], lab: Lab) -> None:
    """Any size, font and background will do. Every box of the tree must be there, and no deeper ones."""
    try:
        listed = items(saved_picture())
        colours = np.array([[number(level) for level in items(colour)] for colour in listed]).reshape(len(listed), 3)
    except (Mistake, ValueError):
        raise OTHER_PICTURE from None
    if len(colours) < 2:
        raise BLANK_PICTURE if listed else Mistake(NOT_ANSWERED, "Nothing was saved to `PICTURE_FILE`.")
    if not np.ptp(colours, axis=1).any():
        raise UNFILLED

    def shown(colour: tuple[int, ...]) -> bool:
        return bool((np.abs(colours - colour).max(axis=1) <= 1).any())

    own, deeper = (box_colours(lab.tree(lab.setup.CARD_DEPTH + extra)) for extra in (0, 1))
    if not all(map(shown, own)) or deeper - own and all(map(shown, deeper)):
        raise OTHER_PICTURE


def check_saved_model(saved_predictions: Callable[[], Any], value: Callable[[str], Any], lab: Lab) -> None:
    X, y = lab.test
    expected = lab.tree(lab.setup.KEY_DEPTH).predict(X)
    counts = [np.sum(expected < y)]

    def model() -> None:
        try:
            found = np.array([number(label) for label in items(saved_predictions())])
        except Crash:
            raise NOT_FITTED from None
        if not found.size:
            raise Mistake(NOT_ANSWERED, "Nothing was saved to `MODEL_FILE`.")
        if found.shape != y.shape:
            raise NOT_FITTED
        counts.append(np.sum(found < y))  # A right count for the wrong tree keeps its marks.
        if np.sum(found != expected) > 1:  # A tie between splits decides one row.
            raise OTHER_MODEL

    def count() -> None:
        if number(value("missed")) not in counts:
            raise WRONG_ERRORS

    all_of(model, count)
