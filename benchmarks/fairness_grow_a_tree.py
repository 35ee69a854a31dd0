"""Measures, over the whole pool, what honest work, guessing and copying earn in `grow_a_tree`."""

from functools import cache

import numpy as np
import pandas as pd
from guessing import Pool

from checks.grow_a_tree.experiments import DEPTHS, fit

pool = Pool("grow_a_tree")


@cache
def sweep(name, seed=None):
    """The two curves, from scikit-learn with this seed or, without one, from the student's own tree."""
    own = pool.solutions[name]
    scores = {"train_scores": [], "valid_scores": []}
    for depth in DEPTHS:
        rows = own["X_train"], own["y_train"], depth
        tree = own["grow"](*rows) if seed is None else fit(*rows, seed)
        for part in ("train", "valid"):
            X, y = own[f"X_{part}"], own[f"y_{part}"]
            predicted = [own["predict_point"](tree, point) for point in X] if seed is None else tree.predict(X)
            scores[f"{part}_scores"].append(np.mean(predicted == y))
    return scores


def choose(name, seed, within):
    valid = np.array(sweep(name, seed)["valid_scores"])
    return sweep(name, seed) | {"best_depth": 1 + np.argmax(valid >= valid.max() - within)}


for test in pool.rehearsal.tests:
    pool.report_honest(f"solution, {test}", test, lambda own: own)
for label, seed in {"own tree": None, "random_state=7": 7}.items():
    pool.report_honest(f"curves, {label}", "sweep_test", lambda own, seed=seed: sweep(own["NAME"], seed))
    for rule, within in {"top of the curve": 0, "shallowest within a point": 0.01}.items():
        pool.report_honest(
            f"depth, {label}, {rule}", "best_depth_test", lambda own, how=(seed, within): choose(own["NAME"], *how)
        )

solved = pd.DataFrame(pool.solutions.values())
example = solved.iloc[0]


def densest(variable, width):
    """The answer that has the most variants' answers within `width` of it."""
    values = solved[variable].to_numpy(float)
    return values[(np.abs(values - values[:, None]) <= width).sum(axis=1).argmax()]


# Parts that are the same for everyone are given right, which flatters the guesser.
curves = {name: np.median(list(solved[name]), axis=0) for name in ("train_scores", "valid_scores")}
pool.report_cheats(
    {
        "root_threshold_test": [{"root_threshold": densest("root_threshold", 0.005)}],
        "sweep_test": [curves],
        "best_depth_test": [curves | {"best_depth": depth} for depth in DEPTHS[1:7]],
        "my_plants_test": [{"my_plants": example.my_plants, "leaves_with_mine": densest("leaves_with_mine", 0)}],
        "diagonal_test": [{"diagonal_leaves": densest("diagonal_leaves", 0), "helpful_column": example.helpful_column}],
        "rescale_test": [{"scaled_threshold": densest("scaled_threshold", 0.04), "changed": 0}],
        "disagreement_test": [{"disagreement": densest("disagreement", 0)}],
        "willow_test": [{"height_at_40": densest("height_at_40", 0.005)}],
    }
)
