"""Checks for `terrible_tree`. Its limits are the constants of the notebook's set-up cell."""

from collections.abc import Callable
from types import SimpleNamespace
from typing import Any

import numpy as np
import pandas as pd
from sklearn.tree import DecisionTreeClassifier

from checks.shared.ties import OtherTree, explained_by_ties
from checks.shared.tree_settings import read_settings
from checks.terrible_tree.factory import FADED, HONEST, REVERSED, Trial, sensors
from treegrade import Mistake, student
from treegrade.toolkit import close, fold, items, number, share, wrong_form

UNKNOWN_COLUMN = Mistake(
    "Column that is not in the data",
    'Use names from `X_train.columns`, such as "sensor_a". The label is not among them.',
    reteach="The judge refits on the original table, so added or edited columns do not exist for it.",
)
NOT_PERFECT = Mistake(
    "Training accuracy below 100%",
    "The tree must get every training batch right. Is a setting stopping it, or do two batches look alike?",
    reteach="To memorise, a tree needs no limits, and columns that tell every pair of rows apart.",
)
STILL_LEARNS = Mistake(
    "Still better than a coin",
    "Your tree is learning something true. Which columns would you have to take away from it?",
    reteach="A tree uses real signal whenever it is offered. Overfitting alone does not erase it.",
)
ONLY_CHANCE = Mistake(
    "No worse than a coin",
    "A tree that knows nothing is right half of the time. To do worse, it must believe something false.",
    0.25,
    "Noise gives 50%. Below that takes a pattern that held in training and reverses in new data.",
)
DILUTED = Mistake(
    "Misled only part of the time",
    "You are below chance, so you have found something. Which of your columns water it down?",
    0.5,
    "Test columns one at a time. Splits on noise pull the score back towards 50%.",
)
TOO_MANY_COLUMNS = Mistake(
    "Below chance, but with too many columns",
    "Something in your list misleads the tree. Narrow it down to as few columns as the question allows.",
    ONLY_CHANCE.credit,
    "Drop columns one at a time, and see which of them the bad score depends on.",
)
ACCUSES_HONEST = Mistake(
    "Accuses a reliable sensor",
    "A strong link is not a false one. Compare each sensor's link to the label before and after.",
    reteach="The training data alone cannot tell a lasting pattern from a passing one. New data can.",
)
ACCUSES_FADED = Mistake(
    "Confuses useless with misleading",
    "A sensor that stops telling you anything leaves a tree guessing. Which ones make it wrong?",
    reteach="A link that fades takes accuracy to 50%. Only a link that reverses takes it lower.",
)
ACCUSES_NOISE = Mistake(
    "Accuses a noise sensor",
    "Did that sensor tell you anything about the label, even in training?",
    reteach="With 200 rows, pure noise shows correlations of about 0.1. Look for much larger ones.",
)
ONE_SUSPECT = Mistake(
    "Finds only one of the two",
    "That one is guilty. Put the other sensors through the same test.",
    0.5,
    "Run the same test over every column instead of stopping at the first find.",
)
ALL_LEAVES = Mistake(
    "Counts every leaf",
    "Count only the leaves in which exactly one training batch lands.",
    reteach="tree.apply gives each row's leaf. Count the rows in each leaf, then count the ones.",
)
MISCOUNT = Mistake(
    "Miscounts the single-row leaves",
    "Use `full_tree` and the training batches, and count the leaves that are reached exactly once.",
    reteach=ALL_LEAVES.reteach,
)
NOT_COUNTED = Mistake(
    "Gives the leaves instead of a count",
    "This has an entry for each batch or leaf. Count the leaves that hold exactly one batch, and give that number.",
    reteach=ALL_LEAVES.reteach,
)
ONE_LEAF_OFF = Mistake(
    "Count is off by one",
    "Very close. Count again in code, which misses nothing in a crowded drawing.",
    1 / 3,
    ALL_LEAVES.reteach,
)
NO_CONTROL = Mistake(
    "Does not limit the tree",
    "Your tree has as many leaves as before. Which settings make it stop splitting sooner?",
    reteach="A new seed or criterion gives a different overfit tree. A rescue needs a smaller one.",
)
CUT_TOO_FAR = Mistake(
    "Cuts the tree back too far",
    "Your tree is now too simple to hold the real pattern. Loosen the limit.",
    reteach="The dial has two bad ends. Try several values and watch the score on new rows.",
)
STILL_OVERFIT = Mistake(
    "Limit too loose",
    "The tree must lose half of its leaves, and gain enough on new batches. Try other values.",
    reteach=CUT_TOO_FAR.reteach,
)
MISREPORTED = Mistake(
    "Reports another accuracy",
    "The rescue works. Report that same tree's accuracy on `X_test`, with all the columns.",
    0.25,
    "Report the score of the tree that you hand in, on rows that it did not learn from.",
)


def _seed() -> int:
    # One label for every team and attempt: the ranking is fair, and trying again draws no new luck.
    return student.seed("terrible_tree/unseen")


def _read_columns(answer: Any, data: SimpleNamespace) -> list[str]:
    """In the order given, which breaks ties between splits, and without repeats."""
    typed = answer.split(",") if isinstance(answer, str) else items(answer, "a list of column names")
    if isinstance(answer, set):
        typed.sort(key=str)
    known = {fold(column): column for column in data.X_train.columns}
    known |= {sensor.removeprefix("sensor_"): sensor for sensor in data.SENSORS}
    if not typed or any(fold(name) not in known for name in typed):
        raise UNKNOWN_COLUMN
    return list(dict.fromkeys(known[fold(name)] for name in typed))


def check_challenge(columns: Any, settings: Callable[[], Any], data: SimpleNamespace) -> None:
    try:
        chosen = settings()
    except Mistake:  # Left empty: the defaults.
        chosen = {}
    columns = _read_columns(columns, data)
    result = Trial(data, columns, read_settings(chosen), _seed())
    student.record(
        leaderboard={
            "rank": result.unseen if result.train == 1 else None,
            "columns": {
                "Unseen accuracy": f"{result.unseen:.1%}",
                "Leaves": str(result.leaves),
                "Depth": str(result.tree.get_depth()),
            },
            "x": ["Training accuracy", result.train],
            "y": ["Unseen accuracy", result.unseen],
        }
    )
    if result.train < 1:
        raise NOT_PERFECT
    if result.unseen > data.BELOW_CHANCE:
        raise STILL_LEARNS if result.unseen > data.CHANCE else ONLY_CHANCE
    if len(columns) > data.MAX_COLUMNS:  # Given every column, random splits find the culprits by luck.
        raise TOO_MANY_COLUMNS
    if result.unseen > data.TERRIBLE:
        raise DILUTED


def check_suspects(answer: Any, data: SimpleNamespace) -> None:
    named, guilty = set(_read_columns(answer, data)), set(sensors(data, REVERSED))
    if named == guilty:
        return
    if named < guilty:
        raise ONE_SUSPECT
    # Each name past the two that were asked for cancels a right one.
    credit = max(len(named & guilty) - max(len(named) - len(guilty), 0), 0) / len(guilty)
    for role, mistake in [(HONEST, ACCUSES_HONEST), (FADED, ACCUSES_FADED)]:
        if named & set(sensors(data, role)):
            raise mistake.worth(credit)
    raise ACCUSES_NOISE.worth(credit)


def check_lonely_leaves(answer: Any, data: SimpleNamespace) -> None:
    if isinstance(answer, list | np.ndarray | pd.Series) and len(items(answer)) > 1:
        raise NOT_COUNTED
    found, nodes = number(answer), data.full_tree.tree_
    if not found.is_integer():
        raise wrong_form("a whole number")
    ours, train = _lonely(data.full_tree), (data.X_train.to_numpy(), data.y_train.to_numpy())
    if found == nodes.n_leaves != ours:
        raise ALL_LEAVES
    if not explained_by_ties(found, ours, lambda fit: _lonely(fit(*train).tree)):
        raise ONE_LEAF_OFF if abs(found - ours) == 1 else MISCOUNT


def _lonely(tree: DecisionTreeClassifier) -> int:
    return int((tree.tree_.n_node_samples == 1).sum())


def check_rescue(settings: Any, reported: Callable[[], Any], data: SimpleNamespace) -> None:
    everything, chosen = list(data.X_train.columns), read_settings(settings)
    before, after = (Trial(data, everything, each, _seed()) for each in (read_settings({}), chosen))
    try:
        found = share(reported())
    except Mistake as mistake:
        _check_rescued(before, after, data.RESCUE_GAIN)
        raise mistake.worth(MISREPORTED.credit) from None

    def test_accuracy(fit: Callable[..., OtherTree]) -> float:
        tree = fit(data.X_train.to_numpy(), data.y_train.to_numpy(), **chosen)
        return (tree.predict(data.X_test.to_numpy()) == data.y_test.to_numpy()).mean()

    is_ours = close(found, after.test, decimals=3)
    # On another processor, a tied split may have given a tree with another accuracy, and a leaf more or less.
    may_be_theirs = after.leaves <= before.leaves / 2 + 1 and found - before.test > data.RESCUE_GAIN - 1e-9
    if not is_ours and may_be_theirs and explained_by_ties(found, after.test, test_accuracy):
        return
    _check_rescued(before, after, data.RESCUE_GAIN)
    if not is_ours:
        raise MISREPORTED


def _check_rescued(before: Trial, after: Trial, gain: float) -> None:
    if after.leaves >= before.leaves:
        raise NO_CONTROL
    if after.leaves > before.leaves / 2:
        raise STILL_OVERFIT
    # A team can see only its own test rows, so a gain on those counts, as does one on the unseen rows.
    if after.test - before.test < gain - 1e-9 and after.unseen - before.unseen < gain - 1e-9:
        raise CUT_TOO_FAR if after.train < 0.85 else STILL_OVERFIT
