"""Rebuilds Tree Detective's pool: the training samples whose three trees score as the lesson says."""

from itertools import count, islice

from pools import SOURCE, write_pool
from sklearn.tree import DecisionTreeClassifier

from checks.tree_detective.depths import DEPTHS
from treegrade.grading.authoring.rehearsal import Rehearsal

VARIANTS = 240
TARGETS = {1: (0.82, 0.80), 2: (0.94, 0.89), None: (1.00, 0.71)}
SLACK = 0.02 + 1e-9

data = Rehearsal(SOURCE.parent, "tree_detective").setup()
test = data.X_test.to_numpy("float32"), data.y_test.to_numpy()


def shows_the_effect(seed):
    X, y = data.make_plants(seed, 100)
    # The two true rules, scored without fitting anything, turn away most seeds.
    if abs((X[:, 0] == y).mean() - 0.82) > SLACK or (X[:, 0] * (1 - X[:, 1]) == y).mean() < 0.9:
        return False

    def scores(depth):
        tree = DecisionTreeClassifier(max_depth=depth, random_state=0).fit(X, y)
        return tree.score(X, y), tree.score(*test)

    for depth, (train_target, test_target) in TARGETS.items():
        on_train, on_test = scores(depth)
        if abs(on_train - train_target) > SLACK or abs(on_test - test_target) > SLACK:
            return False
    # The unlimited tree is perfect, and each step past depth 2 does harm.
    curve = [scores(depth)[1] for depth in DEPTHS[1:]]
    return on_train == 1 and all(after < before for before, after in zip(curve, curve[1:], strict=False))


write_pool("tree_detective", islice(filter(shows_the_effect, count()), VARIANTS))
