"""The trees that the notebook describes. Everyone has the same flowers, so each is fitted once."""

from functools import cache
from types import SimpleNamespace
from typing import Any

import numpy as np
from sklearn.datasets import load_iris
from sklearn.model_selection import train_test_split
from sklearn.tree import DecisionTreeClassifier


@cache
def _split(columns: tuple[int, ...], test_share: float, seed: int) -> list[np.ndarray]:
    X, y = _iris()
    return train_test_split(X[:, columns], y, test_size=test_share, random_state=seed)


@cache
def _iris() -> tuple[np.ndarray, np.ndarray]:
    return load_iris(return_X_y=True)


@cache
def _fitted(columns: tuple[int, ...], test_share: float, seed: int, **settings: Any) -> SimpleNamespace:
    X_train, X_test, y_train, y_test = _split(columns, test_share, seed)
    tree = DecisionTreeClassifier(**settings).fit(X_train, y_train)
    train, test = np.mean(tree.predict(X_train) == y_train), np.mean(tree.predict(X_test) == y_test)
    return SimpleNamespace(nodes=tree.tree_, train=train, test=test, leaves=tree.get_n_leaves())


def fitted(
    setup: SimpleNamespace, columns: list[int], split_seed: int | None = None, **settings: Any
) -> SimpleNamespace:
    """A tree's `nodes`, `train` and `test` accuracy and `leaves`. The seeds are the notebook's, unless given."""
    seed = setup.SPLIT_SEED if split_seed is None else split_seed
    return _fitted(tuple(columns), setup.TEST_SHARE, seed, **{"random_state": setup.TREE_SEED} | settings)


def deepest(setup: SimpleNamespace) -> Any:
    """The nodes of the tree that students read."""
    return fitted(setup, setup.PETALS, max_depth=setup.DEPTHS[-1]).nodes


def mean_test(setup: SimpleNamespace, columns: list[int], depth: int) -> float:
    return float(np.mean([fitted(setup, columns, seed, max_depth=depth).test for seed in range(setup.SPLIT_COUNT)]))


def trace(nodes: Any, flower: tuple[float, float], true_goes_left: bool = True) -> list[int]:
    path = [0]
    while nodes.children_left[node := path[-1]] >= 0:
        left = (flower[nodes.feature[node]] <= nodes.threshold[node]) == true_goes_left
        path.append(int((nodes.children_left if left else nodes.children_right)[node]))
    return path
