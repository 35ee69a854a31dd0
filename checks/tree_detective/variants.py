"""Chooses the training samples whose three trees score as the lesson says."""

from collections.abc import Iterable
from itertools import count, islice, pairwise
from types import SimpleNamespace

from sklearn.tree import DecisionTreeClassifier

from checks.tree_detective.depths import TRUE_DEPTH

VARIANTS = 240
TARGETS = {1: (0.82, 0.80), 2: (0.94, 0.89), None: (1.00, 0.71)}  # Training and test accuracy, by max_depth.
SLACK = 0.02 + 1e-9


def pool(notebook: SimpleNamespace) -> Iterable[int]:
    return islice((seed for seed in count() if shows_the_effect(notebook, seed)), VARIANTS)


def shows_the_effect(notebook: SimpleNamespace, seed: int) -> bool:
    X, y = notebook.make_plants(seed, 100)
    # The two true rules, scored without fitting anything, turn away most seeds.
    if abs((X[:, 0] == y).mean() - TARGETS[1][0]) > SLACK or (X[:, 0] * (1 - X[:, 1]) == y).mean() < 0.9:
        return False
    X_test, y_test = notebook.X_test.to_numpy("float32"), notebook.y_test.to_numpy()

    def scores(depth: int | None) -> tuple[float, float]:
        tree = DecisionTreeClassifier(max_depth=depth, random_state=0).fit(X, y)
        return (tree.predict(X) == y).mean(), (tree.predict(X_test) == y_test).mean()

    for depth, targets in TARGETS.items():
        if any(abs(found - target) > SLACK for found, target in zip(scores(depth), targets, strict=True)):
            return False
    deeper = [TRUE_DEPTH, *sorted(depth for depth in notebook.DEPTHS if depth > TRUE_DEPTH)]
    return scores(None)[0] == 1 and all(after < before for before, after in pairwise(scores(d)[1] for d in deeper))
