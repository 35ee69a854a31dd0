"""The questions whose answers depend on the student's own meadow."""

from collections.abc import Callable
from types import SimpleNamespace
from typing import Any

import numpy as np
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

from checks.grow_a_tree.crashes import explain_crashes
from checks.shared.curves import THREE_DECIMALS, check_curves, read_curve
from checks.shared.ties import explained_by_ties
from treegrade import Mistake, all_of, student
from treegrade.toolkit import COMPUTED, NOT_ANSWERED, check_copied, close, copied, items, number, share, wrong_form

AS_GOOD = 0.02 + COMPUTED  # On 1,000 plants, a gap this small to the best validation accuracy may be luck.
DISAGREEMENT_SLACK = 0.01 + COMPUTED  # Another processor's ties change the prediction for up to ten plants.

NOT_ROOT = Mistake(
    "Not the root's threshold",
    "Fit on the data that the question names, and read the first entry of `tree_.threshold`.",
    reteach="Node 0 is the root. A leaf has no threshold, and shows -2.",
)
BY_TRAINING = Mistake(
    "Chose by training accuracy",
    "Deep trees win on the plants that they have seen. Which curve stands for new plants?",
    reteach="Training accuracy rises with depth whatever the data. Choose by the validation curve.",
)
NOT_BEST = Mistake(
    "Not the best depth",
    "Find the top of the validation curve. Give its depth, not its place in your list.",
    reteach="Read the depth at the top of the validation curve. argmax gives a position, not a depth.",
)
PLANT_COUNT = Mistake(
    "Too few or too many plants",
    "The question says how many to plant.",
    reteach="Several strays show that each one gets a fence of its own.",
)
OUTSIDE = Mistake(
    "Plants outside the meadow",
    "East and north run from 0 to 100.",
    reteach="Each plant is (east, north, label), with both distances from 0 to 100.",
)
OWN_SIDE = Mistake(
    "Plants on their own side",
    "Each plant must be a stray. Orchids (1) belong north of the stream, and thistles (0) south.",
    reteach="A point that agrees with its neighbours needs no new split. Only a stray gets a fence.",
)
WRONG_LEAVES = Mistake(
    "Wrong number of leaves",
    "Fit `sklearn_tree`, with no depth limit, on the data that the question names, and count its leaves.",
    reteach="An unlimited tree needs a leaf for every step of its staircase and for every stray.",
)
NO_HELP = Mistake(
    "One split is not enough",
    "Look for a number that is above some threshold on one side of the stream, and below it on the other.",
    reteach="A tree cannot combine columns in one question. Give it north minus east and one split does.",
)
IGNORES_ARGUMENT = Mistake(
    "Ignores its argument",
    "Work the column out from the `X` that is passed in, with one number for each of its rows.",
    reteach="A new feature must be computable for new rows, whose labels nobody knows.",
)
ROWS_FOR_COLUMNS = Mistake(
    "Takes rows for columns",
    "`X[0]` is the first plant. A column is `X[:, 0]`.",
    reteach="An array is indexed by row first. A colon in that place means every row.",
)
IN_METRES = Mistake(
    "Threshold still in metres",
    "That is the old tree's threshold. Did the new tree see the rescaled column?",
    credit=0.5,
    reteach="Rescaling moves the thresholds along with the data, and so keeps the partition.",
)
HALF_RESCALED = Mistake(
    "Rescaled only the training set",
    "Each tree must be given the validation plants in the units that it was trained on.",
    credit=0.5,
    reteach="Whatever is done to the training columns must be done to new rows too.",
)
WRONG_CHANGES = Mistake(
    "Wrong count of changes",
    "Count where the two trees' predictions differ. Fit both with `sklearn_tree` and no depth limit.",
    credit=0.5,
    reteach="A split depends only on the order of a column's values, and rescaling keeps that order.",
)
AGREEMENT = Mistake(
    "Agreement, not disagreement",
    "That is the share on which the trees say the same.",
    credit=0.5,
    reteach="Use != for disagreement. The mean of the result is a share.",
)
COUNT = Mistake(
    "A count, not a share",
    "That is the number of plants. Out of how many?",
    credit=0.5,
    reteach="The sum of a True/False array is a count, and its mean is a share.",
)
WRONG_DISAGREEMENT = Mistake(
    "Wrong disagreement",
    "Fit both with `sklearn_tree` and no depth limit. Compare their predictions with each other.",
    reteach="Two trees can be equally accurate and still disagree on many points. That is variance.",
)
EXTRAPOLATES = Mistake(
    "Expects extrapolation",
    "That is taller than any height in the data. Which leaf does that year land in?",
    reteach="A leaf predicts a mean of training values, so beyond the data a tree is flat.",
)
WRONG_HEIGHT = Mistake(
    "Wrong height",
    "Fit a regression tree of the question's depth on `years` and `heights`, and ask it about that year.",
    reteach="Every year past the last threshold lands in one leaf, and gets that leaf's mean.",
)


def fit(X: np.ndarray, y: np.ndarray, depth: int | None = None, seed: int = 0) -> DecisionTreeClassifier:
    return DecisionTreeClassifier(max_depth=depth, random_state=seed).fit(X, y)


def slack(depths: list[int | None]) -> np.ndarray:
    """No meadow of the pool has tied splits down to depth 3. Below that, ties may fall in any way."""
    return np.array([THREE_DECIMALS if depth and depth <= 3 else 0.05 for depth in depths])


def accuracies(meadow: SimpleNamespace) -> np.ndarray:
    """A row for the training set and one for the validation set, with a column for each depth."""
    trees = [fit(meadow.X_train, meadow.y_train, depth) for depth in meadow.DEPTHS]
    sets = ((meadow.X_train, meadow.y_train), (meadow.X_valid, meadow.y_valid))
    return np.array([[np.mean(tree.predict(X) == y) for tree in trees] for X, y in sets])


def root_threshold(meadow: SimpleNamespace) -> float:
    return float(fit(meadow.X_train, meadow.y_train, 1).tree_.threshold[0])


def diagonal(X: np.ndarray) -> np.ndarray:
    return X[:, 1] > X[:, 0]


def disagreement(meadow: SimpleNamespace) -> float:
    first, second = fit(meadow.X_train, meadow.y_train), fit(meadow.X_again, meadow.y_again)
    return float(np.mean(first.predict(meadow.X_valid) != second.predict(meadow.X_valid)))


def _check_leaves(answer: Any, X: np.ndarray, y: np.ndarray) -> None:
    if not explained_by_ties(number(answer), fit(X, y).get_n_leaves(), lambda fit: fit(X, y).get_n_leaves()):
        raise WRONG_LEAVES


def check_root_threshold(answer: Any, meadow: SimpleNamespace) -> None:
    check_copied(number(answer), root_threshold(meadow), 2, NOT_ROOT)


def check_sweep(train: Any, valid: Any, meadow: SimpleNamespace) -> None:
    check_curves(train, valid, accuracies(meadow), slack(meadow.DEPTHS))


def check_best_depth(value: Callable[[str], Any], meadow: SimpleNamespace) -> None:
    depth = number(value("best_depth"))
    if depth not in meadow.DEPTHS:
        raise wrong_form("one of the depths in `DEPTHS`")
    chosen = meadow.DEPTHS.index(depth)
    train, valid = accuracies(meadow)
    if valid[chosen] >= valid.max() - AS_GOOD:
        return
    if train[chosen] == train.max():
        raise BY_TRAINING
    try:
        own = read_curve(value("valid_scores"), len(meadow.DEPTHS))
    except Mistake:
        raise NOT_BEST from None
    # The top of the student's own curve is right too, provided that it has a top.
    if not own.min() + AS_GOOD < own.max() <= own[chosen] + AS_GOOD:
        raise NOT_BEST


def _read_plants(answer: Any) -> tuple[np.ndarray, np.ndarray]:
    """Their spots, and their labels."""
    form = "a list of (east, north, label), with the label 0 or 1"
    rows = answer.tolist() if isinstance(answer, np.ndarray) else items(answer, form)
    if not rows:
        raise Mistake(NOT_ANSWERED, "`my_plants` is still empty.")
    if len(rows) > 1000:
        raise PLANT_COUNT
    plants = [[number(+part if isinstance(part, bool) else part) for part in items(row, form)] for row in rows]
    if any(len(plant) != 3 or plant[2] not in (0, 1) for plant in plants):
        raise wrong_form(form)
    spots, labels = np.array(plants)[:, :2], np.array(plants)[:, 2]
    if not np.all(np.abs(spots) < 1e6):
        raise OUTSIDE
    return spots, labels


def check_my_plants(value: Callable[[str], Any], meadow: SimpleNamespace) -> None:
    spots, labels = _read_plants(value("my_plants"))

    def strays() -> None:
        if not meadow.FEWEST_PLANTS <= len(spots) <= meadow.MOST_PLANTS:
            raise PLANT_COUNT
        if spots.min() < 0 or spots.max() > 100:
            raise OUTSIDE
        if np.any((spots[:, 1] > meadow.stream(spots[:, 0])) == labels):
            raise OWN_SIDE

    X, y = np.vstack([meadow.X_train, spots]), np.append(meadow.y_train, labels)
    all_of(strays, lambda: _check_leaves(value("leaves_with_mine"), X, y))


def check_diagonal(value: Callable[[str], Any], helpful_column: Callable[..., Any], meadow: SimpleNamespace) -> None:
    all_of(
        lambda: _check_leaves(value("diagonal_leaves"), meadow.X_train, diagonal(meadow.X_train)),
        lambda: explain_crashes(_check_column, helpful_column),
    )


def _check_column(helpful_column: Callable[..., Any]) -> None:
    rng = student.rng("helpful_column")
    X = rng.uniform(1, 100, (rng.randint(250, 350), 2))
    found = items(helpful_column(X), "one number for each row")
    if len(found) != len(X):
        raise ROWS_FOR_COLUMNS if len(found) == 2 else IGNORES_ARGUMENT
    values = np.array([float(entry) if isinstance(entry, bool) else number(entry) for entry in found])
    north, south = values[diagonal(X)], values[~diagonal(X)]
    if not (north.min() > south.max() or south.min() > north.max()):
        raise NO_HELP


def check_rescale(value: Callable[[str], Any], meadow: SimpleNamespace) -> None:
    """A count of zero is easy to guess, so it earns nothing without the threshold."""
    found, in_metres = number(value("scaled_threshold")), root_threshold(meadow)
    # A multiple of the threshold as it was rounded in question 3 is right too.
    if not copied(found / meadow.UNITS_PER_METRE, in_metres, 2):
        raise IN_METRES if copied(found, in_metres, 2) else NOT_ROOT
    try:
        changed = number(value("changed"))
    except Mistake as mistake:
        raise mistake.worth(0.5) from None
    if changed == 0:
        return
    units, X, y, new = [1, meadow.UNITS_PER_METRE], meadow.X_train, meadow.y_train, meadow.X_valid
    rescaled, before = fit(X * units, y), fit(X, y).predict(new)
    # Unless the factor is a power of two, rounding can really change a prediction.
    if changed != np.sum(rescaled.predict(new * units) != before):
        raise HALF_RESCALED if changed == np.sum(rescaled.predict(new) != before) else WRONG_CHANGES


def check_disagreement(answer: Any, meadow: SimpleNamespace) -> None:
    found, expected = share(answer), disagreement(meadow)
    if close(number(answer), expected * len(meadow.X_valid)):
        raise COUNT
    if close(found, 1 - expected, decimals=3):
        raise AGREEMENT
    if not abs(found - expected) <= DISAGREEMENT_SLACK:
        raise WRONG_DISAGREEMENT


def check_willow(answer: Any, meadow: SimpleNamespace) -> None:
    found = number(answer)
    tree = DecisionTreeRegressor(max_depth=meadow.WILLOW_DEPTH, random_state=0).fit(meadow.years, meadow.heights)
    wrong = EXTRAPOLATES if found > meadow.heights.max() + 0.01 else WRONG_HEIGHT
    check_copied(found, tree.predict([[meadow.WILLOW_YEAR]])[0], 2, wrong)
