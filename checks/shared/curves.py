"""Marks a training curve and a held-out curve: one accuracy for each depth of a sweep."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from treegrade import Mistake
from treegrade.toolkit import COMPUTED, NOT_ANSWERED, items, share, wrong_form

THREE_DECIMALS = 0.0005 + COMPUTED

SWAPPED = Mistake(
    "Training and test swapped",
    "Each list holds the other's scores. Check which rows each `score` call is given.",
    credit=0.5,
    reteach="Training accuracy is measured on the rows given to fit. It is the one that never falls with depth.",
)
TRAINING_TWICE = Mistake(
    "Scored on the training set twice",
    "Your two lists are the same. One of them must come from rows that the tree has not seen.",
    credit=0.5,
    reteach="A score on the rows that a tree was fitted to cannot show overfitting.",
)
FLAT = Mistake(
    "The depth never changes",
    "Every depth has the same score. Does the loop's depth reach the tree?",
    reteach="A sweep builds and fits a new tree for each depth, inside the loop.",
)
WRONG = Mistake(
    "Wrong accuracies",
    "Fit on this notebook's training rows, score on each set in turn, and keep at least 3 decimals.",
    reteach="Walk through one turn of the loop: build, fit on the training rows, score twice.",
)


def read_curve(answer: Any, length: int) -> np.ndarray:
    expected = f"a list of {length} accuracies"
    scores = list(answer.values()) if isinstance(answer, dict) else items(answer, expected)
    if not scores:
        raise Mistake(NOT_ANSWERED, "The list of accuracies is still empty.")
    if len(scores) != length:
        raise wrong_form(expected)
    return np.array([share(score) for score in scores])


def same(found: np.ndarray, expected: np.ndarray, slack: Any = THREE_DECIMALS) -> bool:
    return bool(np.all(np.abs(found - expected) <= slack))


def check_curves(
    train: Any,
    held_out: Any,
    expected: np.ndarray,
    slack: Any = THREE_DECIMALS,
    known: Iterable[tuple[np.ndarray, Mistake]] = (),
) -> None:
    """`expected` has a row for each curve, as has each `known` wrong pair. `slack` may vary by depth."""
    found = np.array([read_curve(curve, expected.shape[1]) for curve in (train, held_out)])
    if same(found, expected, slack):
        return
    for curves, mistake in [(expected[::-1], SWAPPED), (expected[[0, 0]], TRAINING_TWICE), *known]:
        if same(found, curves, slack):
            raise mistake
    if not np.ptp(found, axis=1).any():
        raise FLAT
    raise WRONG.worth(sum(same(*pair, slack) for pair in zip(found, expected, strict=True)) / 2)
