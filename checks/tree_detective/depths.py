"""The experiment on depth: its table, and the depth to ship."""

from collections.abc import Callable
from itertools import pairwise
from types import SimpleNamespace
from typing import Any

import numpy as np
from sklearn.tree import DecisionTreeClassifier

from checks.shared.tree_settings import accuracy
from treegrade import Mistake, all_of, student
from treegrade.toolkit import COMPUTED, Later, Table, number, read_table, share

HABITUAL_SEEDS = (42, 1)  # A student who types one of these for random_state has still done the experiment.
TRUE_DEPTH = 2  # Watering and the cat decide a plant's fate. Every further question fits luck.

NOT_THESE_TREES = Mistake(
    "Table does not match your data",
    "Fit a new tree on your own training plants for each depth. If you changed NAME, run everything again.",
    reteach="For each depth: make a tree, fit it on the training rows, then score it on both sets.",
)
SWAPPED = Mistake(
    "Training and test swapped",
    "Check which accuracy goes in which column.",
    0.5,
    "Sanity-check a table: a deep tree should do best on the rows that it learned from.",
)
SCORED_TWICE = Mistake(
    "Scores the training rows twice",
    "Your two columns are the same. Which rows should the test accuracy come from?",
    0.25,
    "A test score has to come from rows that the tree did not learn from.",
)
FITS_ON_TEST = Mistake(
    "Fits on the test rows",
    "A tree must learn from the training plants alone. Look at what you pass to `fit`.",
    0.25,
    "Call fit once, on the training rows. Fitting on the test rows turns them into training rows.",
)
MISSING_DEPTHS = Mistake(
    "Depths missing from the table",
    "The table needs a row for each of the depths in the question.",
    reteach="Append inside the loop, and read the finished table before moving on.",
)
ONE_SLIP = Mistake(
    "One number is off",
    "All but one of your numbers are right. Let the code fill the table instead of typing it.",
    0.75,
    "Collect results in code. Retyping numbers is where slips creep in.",
)
UNSEEDED = Mistake(
    "Ties broken differently",
    "Your shallow trees are right and the deep ones differ a little. Give every tree `random_state=0`.",
    0.75,
    "Deep in a tree many splits tie. random_state fixes the choice, so that a result can be repeated.",
)
BY_TRAINING = Mistake(
    "Chooses depth by training accuracy",
    "The garden centre cares about plants that the tree has not seen. Which line shows those?",
    reteach="Training accuracy always votes for the deepest tree. Choose by held-back data.",
)
NOT_THE_PEAK = Mistake(
    "Misreads the test curve",
    "Follow the test accuracy from one depth to the next. Where does it turn?",
    reteach="Trace the test curve with the class: it climbs, peaks and falls. Ship the peak.",
)


def experiment(data: SimpleNamespace, random_state: int = 0, fit_on_test: bool = False) -> Table:
    """Training and test accuracy at each depth."""
    train = data.X_train.to_numpy(np.float32), data.y_train.to_numpy()
    test = data.X_test.to_numpy(np.float32), data.y_test.to_numpy()
    table: Table = {}
    for depth in data.DEPTHS:
        tree = DecisionTreeClassifier(max_depth=depth, random_state=random_state)
        tree.fit(*(test if fit_on_test else train))
        table[depth] = tuple(accuracy(tree, *rows) for rows in (train, test))
    return table


def _read_results(answer: Any, data: SimpleNamespace) -> Table:
    return read_table(
        answer,
        data.DEPTHS,
        ("train", "test"),
        "a table of depths, each with its two accuracies",
        row_name="depth|setting|value",
        cell=share,
    )


def check_results(answer: Any, data: SimpleNamespace) -> None:
    table = _read_results(answer, data)
    if not table:
        raise MISSING_DEPTHS
    reference = experiment(data)
    is_right = _agrees(table, reference).all()
    if len(table) < len(data.DEPTHS):
        # The shallow rows are much the same for everyone, so they earn nothing alone.
        given, asked = (sum(depth > TRUE_DEPTH for depth in depths) for depths in (table, data.DEPTHS))
        raise MISSING_DEPTHS.worth(given / (asked + 1) if is_right else 0)
    if not is_right and not any(_agrees(table, experiment(data, habit)).all() for habit in HABITUAL_SEEDS):
        raise _name_slip(table, reference, data)


def _agrees(table: Table, reference: Table) -> np.ndarray:
    """For each number, whether it is the reference's, to the decimals that the table keeps."""
    found = np.array(list(table.values()))
    decimals = 2 if np.allclose(found, found.round(2), rtol=0, atol=COMPUTED) else 3
    return np.abs(found - [reference[depth] for depth in table]) <= 0.5 / 10**decimals + COMPUTED


def _name_slip(table: Table, reference: Table, data: SimpleNamespace) -> Mistake:
    found, right = np.array(list(table.values())), _agrees(table, reference)
    if _agrees({depth: scores[::-1] for depth, scores in table.items()}, reference).all():
        return SWAPPED
    if right[:, 0].all() and (found[:, 0] == found[:, 1]).all():
        return SCORED_TWICE
    if _agrees(table, experiment(data, fit_on_test=True))[:, 1].all():
        return FITS_ON_TEST
    if (~right).sum() == 1:
        return ONE_SLIP
    # Tied splits fit the training rows equally well, and part ways only on the test rows.
    shallow = np.array(list(table)) <= 5
    is_near = np.allclose(found, [reference[depth] for depth in table], atol=0.1)
    return UNSEEDED if right[shallow, 0].all() and is_near else NOT_THESE_TREES


def check_ship(last_helpful_depth: Later, ship_depth: Later, results: Later) -> None:
    """The true peak is right, and so is a faithful reading of the student's own table."""
    data = student.setup()
    try:
        own = _read_results(results(), data)
    except Mistake:
        own = {}

    def expect(answer: Later, read: Callable[[Table], float]) -> None:
        depth = number(answer())
        if not (own and depth == read(own)) and depth != read(experiment(data)):
            raise BY_TRAINING if depth >= max(data.DEPTHS) else NOT_THE_PEAK

    all_of(lambda: expect(last_helpful_depth, _last_rise), lambda: expect(ship_depth, _first_peak))


def _last_rise(table: Table) -> float:
    """If no depth does better than the one before it, the first was the last to help."""
    rises = [after for before, after in pairwise(sorted(table)) if table[after][1] > table[before][1]]
    return rises[-1] if rises else min(table)


def _first_peak(table: Table) -> float:
    return max(sorted(table), key=lambda depth: table[depth][1])
