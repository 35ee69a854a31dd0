"""The questions on reading a tree: its rules and its importances."""

import re
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
from sklearn.tree import export_text

from checks.mushrooms.reference import Lab
from checks.shared.curves import same
from treegrade import Mistake, all_of
from treegrade.toolkit import close, fold, items, number, share, single, wrong_form

# Deep splits tie, so another random_state hands this much from one minor feature to another.
TIES_IN_IMPORTANCE = 0.04

UNNAMED_RULES = Mistake(
    "Rules without names",
    "Nobody can look for `feature_8` on a mushroom. Pass `feature_names`.",
    credit=0.5,
    reteach="Rules are readable only with the features' names: pass feature_names.",
)
OTHER_RULES = Mistake(
    "Rules of another tree",
    "Export the tree of the question's depth, fitted on the whole training set.",
    reteach="Give each tree its own name, so that a tree left over from a loop is not used by accident.",
)
FROM_ONE = Mistake(
    "Counts from one",
    "One word is missing. Which number does the first word have?",
    reteach="The codes start at 0, so 'at most 3.5' covers four values.",
)
OTHER_BRANCH = Mistake(
    "The other branch",
    "For these words the first comparison is false.",
    reteach="A row goes left when the comparison is true.",
)
WRONG_WORDS = Mistake(
    "Wrong words",
    "Look up the root's feature in `VALUES`. A word's number is its position in that list.",
    reteach="Decode one threshold together: a split on numbered words means 'is it one of these?'.",
)
UNNAMED_IMPORTANCES = Mistake(
    "Importances without names",
    "The numbers are right. Now label each with its feature.",
    credit=0.5,
    reteach="feature_importances_ follows the order of the columns: pair it with their names.",
)
OUT_OF_STEP = Mistake(
    "Names and values out of step",
    "The numbers are right, but sit beside the wrong names. Did you sort before labelling?",
    reteach="Label first and sort afterwards, so that names and values move together.",
)
OTHER_IMPORTANCES = Mistake(
    "Importances of another tree",
    "Close, but this is not the tree of the question's depth, fitted on the training set.",
    credit=0.5,
    reteach="Importances belong to one fitted tree. Change its depth or its rows and they change.",
)
WRONG_IMPORTANCES = Mistake(
    "Wrong importances",
    "Read `feature_importances_` from the fitted tree of the question's depth.",
    reteach="An importance is a feature's share of the impurity that the tree's splits remove.",
)
WHOLE_FEATURE = Mistake(
    "A feature, not a column",
    "Right feature. Which of its one-hot columns is it?",
    credit=0.5,
    reteach="One-hot encoding gives each value a column, and so an importance, of its own.",
)
NOT_LEADER = Mistake(
    "Not the one-hot leader",
    "Fit a new tree on `X_onehot`, and label its importances with that table's columns.",
    reteach="Importances depend on the encoding: the same mushrooms give a different leader.",
)
WRONG_SHARE = Mistake(
    "Wrong share",
    "Give the largest importance in the one-hot tree, to at least 2 decimals.",
    reteach="Importances add up to 1, so each is a share of the impurity removed.",
)


def check_rules(value: Callable[[str], Any], lab: Lab) -> None:
    tree = lab.tree(lab.setup.CARD_DEPTH)

    def comparisons(text: Any) -> list[tuple[str, int]]:
        found = re.findall(r"(?<!\S)(\S+) +<= +(\d{1,9})", str(text))
        return [(name, int(code)) for name, code in found]

    def text() -> None:
        found = comparisons(value("rules"))
        if found != comparisons(export_text(tree, feature_names=lab.features)):
            raise UNNAMED_RULES if found == comparisons(export_text(tree)) else OTHER_RULES

    def words() -> None:
        answer = value("left_values")
        typed = re.findall(r"\w+", answer) if isinstance(answer, str) else items(answer, "a list of words")
        found = {fold(word).replace("grey", "gray") for word in typed}
        values = lab.values[lab.features[tree.tree_.feature[0]]]
        cut = int(tree.tree_.threshold[0]) + 1
        if found == set(values[cut:]):
            raise OTHER_BRANCH
        if found != set(values[:cut]):
            raise FROM_ONE if found == set(values[: cut - 1]) else WRONG_WORDS

    all_of(text, words)


def _read_importances(answer: Any, features: list[str]) -> tuple[np.ndarray, bool]:
    """The shares in the order of the features, and whether they came with names."""
    form = "a Series or a dict from feature name to importance"
    if isinstance(answer, pd.DataFrame) and answer.shape[1] in (1, 2):
        answer = (answer.set_index(answer.columns[0]) if answer.shape[1] == 2 else answer).iloc[:, 0]
    named = {}
    if isinstance(answer, dict | pd.Series):
        named = {fold(name): importance for name, importance in answer.items()}
    is_named = any(fold(name) in named for name in features)
    listed = [named.get(fold(name), 0) for name in features] if is_named else items(answer, form)
    if len(listed) != len(features):
        raise wrong_form(form)
    found = np.array([number(importance) for importance in listed])
    return found / (100 if found.sum() > 50 else 1), is_named


def check_importances(answer: Any, lab: Lab) -> None:
    (found, is_named), expected = _read_importances(answer, lab.features), lab.importances.to_numpy()
    if not same(found, expected, TIES_IN_IMPORTANCE):
        if same(np.sort(found), np.sort(expected), TIES_IN_IMPORTANCE):
            raise OUT_OF_STEP
        raise OTHER_IMPORTANCES if same(found, expected, 0.15) else WRONG_IMPORTANCES
    if not close(found.max(), expected.max(), decimals=2):
        raise OTHER_IMPORTANCES
    if not is_named:
        raise UNNAMED_IMPORTANCES


def check_onehot(value: Callable[[str], Any], lab: Lab) -> None:
    leader = str(lab.onehot_importances.idxmax())

    def name() -> None:
        found = fold(single(value("onehot_top")))
        if found != fold(leader):
            raise WHOLE_FEATURE if found == fold(leader.partition("_")[0]) else NOT_LEADER

    def importance() -> None:
        if not close(share(value("onehot_share")), lab.onehot_importances[leader], decimals=2):
            raise WRONG_SHARE

    all_of(name, importance)
