"""Measures, over the whole pool, what honest work, guessing and copying earn in `tuning`."""

import pandas as pd
from guessing import Pool
from sklearn.model_selection import StratifiedKFold

from checks.tuning import FOLDS, GRIDS, Songs

VARIABLES = {
    "max_depth": ("depth_scores", "best_depth"),
    "min_samples_split": ("split_scores", "best_split"),
    "min_samples_leaf": ("leaf_scores", "best_leaf"),
    "ccp_alpha": ("alpha_scores", "best_alpha"),
}
SHUFFLED = StratifiedKFold(5, shuffle=True, random_state=42)

pool = Pool("tuning")


def sweep(own, setting, within=0.0, seed=0, splitter=FOLDS):
    """A table, and the simplest tree whose score is within so much of its best."""
    songs = Songs.of(pool.sittings[own["NAME"]].setup())
    values = sorted(GRIDS[setting], reverse=setting != "max_depth")
    table = {value: songs.folds({setting: value, "random_state": seed}, splitter).mean() for value in values}
    chosen = next(value for value in values if table[value] >= max(table.values()) - within)
    return dict(zip(VARIABLES[setting], (table, chosen), strict=True))


for test in pool.rehearsal.tests:
    pool.report_honest(f"solution, {test}", test, lambda own: own)
for setting, (table, _) in VARIABLES.items():
    for label, method in {
        "simplest within 1.5 points": {"within": 0.015},
        "random_state=7 against the instructions": {"seed": 7},
        "shuffled folds against the instructions": {"splitter": SHUFFLED},
    }.items():
        pool.report_honest(
            f"{setting}, {label}", f"{table}_test", lambda own, by=setting, how=method: sweep(own, by, **how)
        )

solved = pd.DataFrame(pool.solutions.values())
guesses = {
    f"{table}_test": [{table: pd.DataFrame(list(solved[table])).median(), best: value} for value in GRIDS[setting]]
    for setting, (table, best) in VARIABLES.items()
}
guesses["leaves_test"] = [
    {"leaves_before": solved["leaves_before"].mode()[0], "leaves_after": after, "best_alpha": alpha}
    for alpha in GRIDS["ccp_alpha"][3:]
    for after in (2, 3, 4, 5, 6, 7)
]
guesses["final_test"] = [
    {"final_settings": {"ccp_alpha": 0.008}, "test_accuracy": guess}
    for guess in solved["test_accuracy"].value_counts().index[:4]
]
pool.report_cheats(guesses)
