"""Measures, over the whole pool, what guessing and copying earn in `impurity`."""

from guessing import Pool

pool = Pool("impurity")
TESTS = ["majority_test", "crate_gini_test", "crate_entropy_test", "maxima_test", "crate_split_test"]
for test in TESTS:
    pool.report_honest(f"solution, {test}", test, lambda own: own)
# The constants tried are the right answers of the first twenty variants.
pool.report_cheats(dict.fromkeys(TESTS, list(pool.solutions.values())[:20]))
