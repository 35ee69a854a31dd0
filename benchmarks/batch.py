"""`treegrade grade` beside `nbgrader autograde`, on an ordinary course with distinct submissions.

nbgrader takes the same time for each submission, so by default it grades a sample: its start-up, timed
apart, is counted once, and the rest is scaled to the whole class.
"""

import argparse
import shutil
import sqlite3
import sys
import tempfile
from contextlib import closing
from pathlib import Path

import measure

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from support import Classroom, answer, cell, check, locked

SETUP = """\
import numpy as np
import pandas as pd
from sklearn.datasets import make_classification
from sklearn.model_selection import cross_val_score, train_test_split
from sklearn.tree import DecisionTreeClassifier, plot_tree
X, y = make_classification(n_samples=600, n_features=10, flip_y=0.1, random_state=0)
X_train, X_test, y_train, y_test = train_test_split(X, y, random_state=0)"""
ANSWERS = {
    "gini": "def gini(labels):\n    _, counts = np.unique(labels, return_counts=True)\n"
    "    return 1 - ((counts / len(labels)) ** 2).sum()",
    "deep": "deep = DecisionTreeClassifier(random_state=SEED).fit(X_train, y_train)\ndeep.score(X_test, y_test)",
    "table": "depths = range(1, 8)\ntable = pd.DataFrame({'depth': depths, 'score': [cross_val_score("
    "DecisionTreeClassifier(max_depth=d, random_state=SEED), X_train, y_train).mean() for d in depths]})\ntable",
    "best": "best = DecisionTreeClassifier(max_depth=int(table.depth[table.score.idxmax()]), random_state=SEED)\n"
    "print(best.fit(X_train, y_train).score(X_test, y_test))",
}
TESTS = {
    "gini": ("assert gini([0, 1]) == 0.5", "assert np.isclose(gini(list('abcc')), 0.625)"),
    "deep": ("assert deep.get_depth() > 3", "assert deep.score(X_train, y_train) == 1"),
    "table": ("assert len(table) == 7", "assert table.score.max() > 0.7"),
    "best": ("assert best.max_depth", "assert best.score(X_test, y_test) > 0.7"),
}
PLOTS = {
    "no plots": [],
    "light plots": [
        "import matplotlib.pyplot as plt\nplt.plot(table.depth, table.score, 'o-')\nplt.xlabel('depth')\nplt.show()",
        "plot_tree(deep, max_depth=2, filled=True)\nplt.show()",
    ],
    "heavy plots": [
        "import matplotlib.pyplot as plt\ntable.plot(x='depth', y='score', marker='o', title='Scores', grid=True);",
        "plt.figure(figsize=(12, 6))\nplot_tree(deep, max_depth=3, filled=True, class_names=['no', 'yes'])\nplt.show()",
    ],
}


def make_class(root, size, plots):
    cells = [cell("# Trees", "markdown"), locked("setup", SETUP)]
    for name, source in ANSWERS.items():
        cells += [cell(f"## {name}", "markdown"), answer(name, source.replace("SEED", "0"))]
        cells += [check(f"{name}_test", 1, *TESTS[name])]
    room = Classroom(root).create(cells + [cell(source) for source in PLOTS[plots]], files={})
    for number in range(size):
        work = room.blank()
        for name, source in ANSWERS.items():
            wrong = name == "gini" and number % 4 == 0
            work.set(name, source.replace("SEED", str(number)).replace("1 - ", "" if wrong else "1 - "))
        room.hand_in(f"s{number:04}", work)


def marks(root):
    query = """select s.student_id, sum(g.auto_score) from grade g join submitted_notebook n on n.id = g.notebook_id
               join submitted_assignment s on s.id = n.assignment_id group by 1"""
    with closing(sqlite3.connect(root / "gradebook.db")) as db:
        return dict(db.execute(query))


def time_nbgrader(root, size, sample):
    for folder in sorted((root / "submitted").iterdir())[sample:]:
        shutil.rmtree(folder)
    whole = measure.run(root, "nbgrader", "autograde", "ps").seconds
    start_up = measure.run(root, "nbgrader", "autograde", "ps").seconds  # Now it skips everyone.
    return start_up + (whole - start_up) * size / sample


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--students", type=int, default=200)
    parser.add_argument("--sample", type=int, default=20, help="how many of them nbgrader grades; 0 for none")
    parser.add_argument("--plots", action="append", choices=PLOTS, help="default: each")
    options = parser.parse_args()
    size, sample = options.students, min(options.sample, options.students)
    measure.compile_bytecode()
    for plots in options.plots or PLOTS:
        with tempfile.TemporaryDirectory() as scratch:
            ours, theirs = Path(scratch, "ours"), Path(scratch, "theirs")
            make_class(ours, size, plots)
            shutil.copytree(ours, theirs)
            cost, again = (measure.run(ours, "treegrade", "grade") for _ in range(2))
            line = f"{plots:11}  treegrade {cost.seconds:.1f} s"
            line += f" ({cost.cpu_seconds / size:.3f} CPU-s each), rerun {again.seconds:.1f} s"
            if sample:
                baseline = time_nbgrader(theirs, size, sample)
                assert marks(theirs).items() <= marks(ours).items()
                line += f"; nbgrader {baseline:.0f} s; {baseline / cost.seconds:.1f}x"
            print(line, flush=True)


if __name__ == "__main__":
    main()
