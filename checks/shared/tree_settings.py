"""Fits a tree with a student's settings in the trusted process, so every setting is vetted first."""

import math
from typing import Any

import numpy as np
from sklearn.tree import DecisionTreeClassifier

from treegrade import Mistake
from treegrade.toolkit import Estimator, wrong_form

KNOWN = frozenset(DecisionTreeClassifier().get_params())
# No count above this changes a tree on our data, and scikit-learn reserves memory by `max_leaf_nodes`.
MAX_COUNT = 10_000

BAD_SETTING = Mistake(
    "Setting that a tree does not accept",
    "Use names of `DecisionTreeClassifier` settings, each with a number, a word or None that it accepts.",
    reteach="Run the self-check before handing in: it fits the tree, and the error names the setting.",
)


def read_settings(answer: Any) -> dict[str, Any]:
    """Safe keyword arguments, from a dict or from a tree itself. Without a seed, 0 is used."""
    if isinstance(answer, Estimator) and answer.kind == "DecisionTreeClassifier":
        answer = answer.params
    if not isinstance(answer, dict):
        raise wrong_form('a dict of settings, such as {"criterion": "gini"}')
    settings: dict[str, Any] = {"random_state": 0}
    for name, value in answer.items():
        if value is None and name in KNOWN - {"random_state"}:
            settings[name] = None
        if value is None:  # Also the default of a setting that only the student's version has.
            continue
        if name not in KNOWN or not isinstance(value, str | int | float):
            raise BAD_SETTING
        if isinstance(value, float) and not math.isfinite(value):
            raise BAD_SETTING
        capped = isinstance(value, int) and name != "random_state"
        settings[name] = min(value, MAX_COUNT) if capped else value
    return settings


def fit(settings: dict[str, Any], X: np.ndarray, y: np.ndarray) -> DecisionTreeClassifier:
    try:
        return DecisionTreeClassifier(**settings).fit(X, y)
    except (ValueError, TypeError, OverflowError):
        raise BAD_SETTING from None


def accuracy(tree: DecisionTreeClassifier, X: np.ndarray, y: np.ndarray) -> float:
    """As `tree.score`, without the checks that take longer than the prediction."""
    return float((tree.predict(np.asarray(X, np.float32), check_input=False) == y).mean())
