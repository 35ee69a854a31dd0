"""Measures how often honest work passes in `mushrooms` when ties between splits fall another way.

Everyone has the same published split, so no points depend on a student's own data.
"""

from pathlib import Path

from treegrade.grading.authoring.rehearsal import Rehearsal

SEEDS = range(100)

rehearsal = Rehearsal(Path(__file__).resolve().parents[1], "mushrooms")
del rehearsal.steps["picture"], rehearsal.tests["picture_test"]
steps = dict(rehearsal.steps)
steps["load"] = steps["load"].replace('"mushrooms.csv"', repr(str(rehearsal.folder / "mushrooms.csv")))
passes = dict.fromkeys(rehearsal.tests, 0)
for seed in SEEDS:
    rehearsal.steps = {
        cell: source.replace("random_state=42", f"random_state={seed}") if "BEGIN SOLUTION" in source else source
        for cell, source in steps.items()
    }
    variables = rehearsal.solve("")
    for test in passes:
        passes[test] += rehearsal.mark("", variables, test).credit == 1
print(f"mushrooms: the solution with {len(SEEDS)} values of random_state for its trees")
for test, passed in passes.items():
    print(f"  {test}: full marks on {passed / len(SEEDS):.0%}")
