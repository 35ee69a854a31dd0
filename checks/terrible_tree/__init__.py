"""Checks for `terrible_tree`, and the factory behind its data.

The notebook holds only a packed log of readings. What each sensor really does is known here alone.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache
from types import SimpleNamespace
from typing import Any

import numpy as np
from sklearn.tree import DecisionTreeClassifier

from checks.shared.tree_settings import accuracy, fit, read_settings
from treegrade.judge import student
from treegrade.judge.reading import close, fold, items, number, share, wrong_form
from treegrade.judge.verdict import Mistake

# Places in the log. Each team's `wiring` shuffles them, and every other sensor is noise.
SENSORS = 16
HONEST, REVERSED, FADED = [3, 12], [5, 10], [0, 14]
UNSEEN_ROWS = 10_000

CHANCE, BELOW_CHANCE, TERRIBLE = 0.53, 0.45, 0.35
MAX_COLUMNS = 3  # For marks below chance. Given every column, random splits find the culprits by luck.
RESCUE_GAIN = 0.05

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
    "Something in your list misleads the tree. Narrow it down to three columns at most.",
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
    "The tree must lose half of its leaves, and gain 5 points on new batches. Try other values.",
    reteach=CUT_TOO_FAR.reteach,
)
MISREPORTED = Mistake(
    "Reports another accuracy",
    "The rescue works. Report that same tree's accuracy on `X_test`, with all the columns.",
    0.25,
    "Report the score of the tree that you hand in, on rows that it did not learn from.",
)


def make_batches(seed: int, count: int, after_shutdown: bool) -> tuple[np.ndarray, np.ndarray]:
    """Readings from 0 to 255, and labels of which a tenth are flipped."""
    rng = np.random.RandomState(seed)
    readings = rng.randn(count, SENSORS)
    faulty = (readings[:, HONEST] > -0.545).all(axis=1)  # True of half the batches.
    side = np.where(faulty, 1, -1)[:, None] * [1, -1]
    readings[:, REVERSED] += side * (-1.5 if after_shutdown else 0.75)
    readings[:, FADED] += side * (0 if after_shutdown else 0.6)
    spoiled = faulty ^ (rng.rand(count) < 0.1)
    return (128 + 25 * readings).round().clip(0, 255).astype(np.uint8), spoiled.astype(np.uint8)


@lru_cache(maxsize=1)
def _unseen(seed: int) -> tuple[np.ndarray, np.ndarray]:
    return make_batches(seed, UNSEEN_ROWS, after_shutdown=True)


@dataclass(frozen=True)
class Trial:
    tree: DecisionTreeClassifier
    train: float
    test: float
    unseen: float


def trial(data: SimpleNamespace, columns: list[str], settings: dict[str, Any], seed: int) -> Trial:
    """Refit on the team's true training rows, and score."""
    places = [data.X_train.columns.get_loc(column) for column in columns]
    readings, spoiled = _unseen(seed)
    ids = data.X_test["batch_id"].max() + 1 + np.arange(UNSEEN_ROWS)
    train, test, unseen = (
        (np.asarray(X, np.float32)[:, places], np.asarray(y))
        for X, y in [
            (data.X_train, data.y_train),
            (data.X_test, data.y_test),
            (np.column_stack([ids, readings[:, data.wiring]]), spoiled),
        ]
    )
    tree = fit(settings, *train)
    # Rounded, so that no difference between two attempts comes down to a single unseen row.
    return Trial(tree, accuracy(tree, *train), accuracy(tree, *test), round(accuracy(tree, *unseen), 3))


def sensors(data: SimpleNamespace, role: list[int]) -> list[str]:
    """This team's names for these places in the log."""
    return [name for name, place in zip(data.SENSORS, data.wiring, strict=True) if place in role]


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
    result = trial(data, columns, read_settings(chosen), _seed())
    student.record(
        leaderboard={
            "rank": result.unseen if result.train == 1 else None,
            "columns": {
                "Unseen accuracy": f"{result.unseen:.1%}",
                "Leaves": str(result.tree.get_n_leaves()),
                "Depth": str(result.tree.get_depth()),
            },
            "x": ["Training accuracy", result.train],
            "y": ["Unseen accuracy", result.unseen],
        }
    )
    if result.train < 1:
        raise NOT_PERFECT
    if result.unseen > BELOW_CHANCE:
        raise STILL_LEARNS if result.unseen > CHANCE else ONLY_CHANCE
    if len(columns) > MAX_COLUMNS:
        raise TOO_MANY_COLUMNS
    if result.unseen > TERRIBLE:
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
    found, nodes = number(answer), data.full_tree.tree_
    if not found.is_integer():
        raise wrong_form("a whole number")
    if error := abs(found - (nodes.n_node_samples == 1).sum()):
        raise ALL_LEAVES if found == nodes.n_leaves else ONE_LEAF_OFF if error == 1 else MISCOUNT


def check_rescue(settings: Any, reported: Callable[[], Any], data: SimpleNamespace) -> None:
    everything = list(data.X_train.columns)
    before = trial(data, everything, read_settings({}), _seed())
    after = trial(data, everything, read_settings(settings), _seed())
    if after.tree.get_n_leaves() >= before.tree.get_n_leaves():
        raise NO_CONTROL
    if after.tree.get_n_leaves() > before.tree.get_n_leaves() / 2:
        raise STILL_OVERFIT
    # A team can see only its own test rows, so a gain there counts too.
    if max(after.unseen - before.unseen, after.test - before.test) < RESCUE_GAIN - 1e-9:
        raise CUT_TOO_FAR if after.train < 0.85 else STILL_OVERFIT
    try:
        found = share(reported())
    except Mistake as mistake:
        raise mistake.worth(MISREPORTED.credit) from None
    if not close(found, after.test, decimals=3):
        raise MISREPORTED
