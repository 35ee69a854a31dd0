"""Allows for a typed number that depends on how ties between equally good splits were broken.

The same code and seed can grow another tree on another processor: Apple Silicon rounds the impurity of a
split differently in the last digit. So a number from the student's screen may differ from ours.
"""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from sklearn.tree import DecisionTreeClassifier

TRIES = 40
MARGIN = 0.25  # The tries may miss the rarest outcomes, so their range is widened by this share at each end.


class OtherTree:
    """A tree that is as greedy as the prescribed one, but breaks its ties in the way that `seed` picks."""

    def __init__(self, seed: int, X: np.ndarray, y: np.ndarray, **settings: Any) -> None:
        # The seed decides ties between columns, mirroring a column decides those within it,
        # and a weight that all rows share changes the rounding.
        self.signs = np.random.RandomState(seed).choice([-1, 1], X.shape[1])
        self.tree = DecisionTreeClassifier(**settings | {"random_state": seed})
        self.tree.fit(X * self.signs, y, sample_weight=np.full(len(y), 2.0 * seed + 1))

    def get_n_leaves(self) -> int:
        return self.tree.get_n_leaves()

    def predict(self, X: np.ndarray) -> np.ndarray:
        # The nudge keeps a row that lies on a threshold on the same side in a mirrored column.
        return self.tree.predict((X - 1e-4) * self.signs)


def explained_by_ties(found: float, ours: float, measure: Callable[[Callable[..., OtherTree]], float]) -> bool:
    """Whether `found` lies among the results that other ways of breaking ties give. Without ties it must be `ours`.

    `measure(fit)` works the number out with trees from `fit(X, y, **settings)`.
    """
    low = high = ours
    for seed in range(TRIES):
        if low - MARGIN * (high - low) - 1e-6 <= found <= high + MARGIN * (high - low) + 1e-6:
            return True
        other = measure(partial(OtherTree, seed))
        low, high = min(low, other), max(high, other)
    return False
