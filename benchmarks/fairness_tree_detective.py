"""Measures, over the whole pool, what honest work, guessing and copying earn in `tree_detective`."""

import pandas as pd
from guessing import Pool

from checks.tree_detective.depths import experiment

pool = Pool("tree_detective")
for test in pool.rehearsal.tests:
    pool.report_honest(f"solution, {test}", test, lambda own: own)
for decimals in (3, 2):
    pool.report_honest(
        f"table typed to {decimals} decimals",
        "results_test",
        lambda own, decimals=decimals: {"results": own["results"].round(decimals)},
    )
for seed in (42, 7):
    pool.report_honest(
        f"random_state={seed} against the instructions",
        "results_test",
        lambda own, seed=seed: {"results": experiment(pool.rehearsal.setup(own["NAME"]), seed)},
    )

tables = [solution["results"] for solution in pool.solutions.values()]
by_row = pd.concat(tables).groupby(level=0)
typical = [by_row.median(), by_row.median().round(2), by_row.agg(lambda column: column.round(2).mode()[0])]
pool.report_cheats(
    {
        "most_complex_test": [{"most_complex": letter} for letter in "ABC"],
        "overfit_tree_test": [{"overfit_tree": letter} for letter in "ABC"],
        "results_test": [{"results": table} for table in typical + tables[:5]],
    }
)
