"""Measures, over the whole pool, what guessing and copying earn in `exit_ticket`."""

from guessing import Pool

pool = Pool("exit_ticket")
TESTS = ["purpose_test", "diagnosis_test"]
for test in TESTS:
    pool.report_honest(f"solution, {test}", test, lambda own: own)
# The constants tried are the right answers of the first twenty variants.
pool.report_cheats(dict.fromkeys(TESTS, list(pool.solutions.values())[:20]))
