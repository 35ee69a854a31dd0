"""Chooses the meadows that show every effect that the notebook describes."""

from collections.abc import Iterable
from itertools import count, islice
from types import SimpleNamespace

import numpy as np

from checks.grow_a_tree.experiments import accuracies, diagonal, disagreement, fit, slack

VARIANTS = 200


def pool(notebook: SimpleNamespace) -> Iterable[int]:
    return islice((seed for seed in count() if shows_the_effects(meadow_of(notebook, seed))), VARIANTS)


def meadow_of(notebook: SimpleNamespace, seed: int) -> SimpleNamespace:
    """The solved notebook's variables, with this seed's plants in place of its own."""
    return SimpleNamespace(**vars(notebook) | vars(notebook.make_meadow(seed)))


def ties_are_harmless(meadow: SimpleNamespace, expected: np.ndarray) -> bool:
    """Mirroring the meadow or swapping its labels reverses how ties fall, and so does another seed."""
    for sign, swap, seed in ((-1, 0, 1), (-1, 1, 2), (1, 1, 3), (1, 0, 42)):
        for depth, scores, allowed in zip(meadow.DEPTHS, expected.T, slack(meadow.DEPTHS), strict=True):
            tree = fit(sign * meadow.X_train, meadow.y_train ^ swap, depth, seed)
            on_train, on_valid = (tree.predict(sign * X) ^ swap for X in (meadow.X_train, meadow.X_valid))
            found = np.mean(on_train == meadow.y_train), np.mean(on_valid == meadow.y_valid)
            if np.abs(found - scores).max() > min(allowed, 0.02):
                return False
    return True


def own_tree_agrees(meadow: SimpleNamespace) -> bool:
    own = meadow.grow(meadow.X_train, meadow.y_train, 3)
    predicted = [meadow.predict_point(own, point) for point in meadow.X_valid]
    return np.array_equal(predicted, fit(meadow.X_train, meadow.y_train, 3).predict(meadow.X_valid))


def forest_is_calmer(meadow: SimpleNamespace) -> bool:
    samples = np.random.RandomState(0).randint(200, size=(25, 200))  # As in the notebook's plot.
    first, second = (
        meadow.vote(np.array([fit(X[rows], y[rows]).predict(meadow.X_valid) for rows in samples]))
        for X, y in ((meadow.X_train, meadow.y_train), (meadow.X_again, meadow.y_again))
    )
    single = fit(meadow.X_train, meadow.y_train).score(meadow.X_valid, meadow.y_valid)
    return np.mean(first != second) < 0.8 * disagreement(meadow) and np.mean(first == meadow.y_valid) > single + 0.02


def shows_the_effects(meadow: SimpleNamespace) -> bool:
    train, valid = scores = accuracies(meadow)
    return (
        valid.max() > max(0.8, valid[0] + 0.05, valid[-1] + 0.04)
        and train[-1] > 0.96
        and train[-1] > train[valid.argmax()]
        and fit(meadow.X_train, meadow.y_train, 1).tree_.feature[0] == 1  # Question 9 rescales north.
        and fit(meadow.X_train, diagonal(meadow.X_train)).get_n_leaves() >= 8
        and disagreement(meadow) > 0.15
        and own_tree_agrees(meadow)
        and ties_are_harmless(meadow, scores)
        and forest_is_calmer(meadow)
    )
