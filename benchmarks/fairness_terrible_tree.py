"""Measures, over the whole pool, what honest work, guessing and copying earn in `terrible_tree`."""

import numpy as np
import pandas as pd
from guessing import Pool

from checks import terrible_tree as lesson
from checks.shared.tree_settings import fit, read_settings

RESCUES = {
    "max_depth": [1, 2, 3, 4, 5, 6, 7, 8],
    "min_samples_leaf": [2, 5, 10, 20, 50],
    "min_samples_split": [10, 25, 50, 100, 150],
    "ccp_alpha": [0.005, 0.01, 0.02, 0.05, 0.1],
}


def rescue(own, setting):
    """Try a few values, and keep the best on the visible test rows among those that halve the tree."""
    train, test = (own["X_train"].values, own["y_train"]), (own["X_test"].values, own["y_test"])
    trees = {value: fit(read_settings({setting: value}), *train) for value in RESCUES[setting]}
    half = own["full_tree"].get_n_leaves() / 2
    scores = {value: tree.score(*test) for value, tree in trees.items() if tree.get_n_leaves() <= half}
    best = max(scores, key=scores.get)
    return {"rescue_settings": {setting: best}, "rescue_accuracy": scores[best]}


def unseen(data):
    everything, culprits = list(data.X_train), lesson.sensors(data, lesson.REVERSED)
    junk = sorted(set(everything) - set(lesson.sensors(data, lesson.HONEST + lesson.REVERSED + lesson.FADED)))
    entries = {
        "defaults": (everything, {}),
        "random splits": (everything, {"splitter": "random"}),
        "max_features=1": (everything, {"max_features": 1}),
        "junk alone": (junk, {}),
        "one culprit and the id": ([culprits[0], "batch_id"], {}),
        "both culprits": (culprits, {}),
        "rescued at depth 2": (everything, {"max_depth": 2}),
    }
    return {
        label: lesson.trial(data, columns, read_settings(settings), seed=3).unseen
        for label, (columns, settings) in entries.items()
    }


pool = Pool("terrible_tree")
print("Unseen accuracy")
scores = pd.DataFrame(unseen(pool.rehearsal.setup(name)) for name in pool.solutions)
print(scores.agg(["min", "median", "max"]).T.round(3).to_string())
for test in pool.rehearsal.tests:
    pool.report_honest(f"solution, {test}", test, lambda own: own)
for setting in RESCUES:
    pool.report_honest(f"rescue by {setting}", "rescue_test", lambda own, by=setting: rescue(own, by))

sensors, rng = pool.rehearsal.setup().SENSORS, np.random.RandomState(0)
picks = [list(rng.choice(sensors, size, replace=False)) for size in (0, *[1, 2, 2, 3] * 3)]
accuracies = pd.Series([solution["rescue_accuracy"] for solution in pool.solutions.values()])
pool.report_cheats(
    {
        "terrible_test": [
            *({"terrible_columns": columns} for pick in picks for columns in (pick, [*pick, "batch_id"])),
            {"terrible_columns": sensors, "terrible_settings": {"splitter": "random"}},
        ],
        "culprits_test": [{"culprits": pick} for pick in picks],
        "lonely_leaves_test": [{"lonely_leaves": count} for count in range(3, 17)],
        "rescue_test": [
            {"rescue_settings": {"max_depth": 2}, "rescue_accuracy": guess}
            for guess in accuracies.value_counts().index[:4]
        ],
    }
)
