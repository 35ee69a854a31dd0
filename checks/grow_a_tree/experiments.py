"""The questions whose answers depend on the student's own meadow."""

from collections.abc import Callable
from types import SimpleNamespace
from typing import Any

import numpy as np
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

from checks.shared.curves import THREE_DECIMALS, check_curves, read_curve
from treegrade.judge.decimals import check_copied, copied
from treegrade.judge.reading import COMPUTED, close, items, number, share, wrong_form
from treegrade.judge.verdict import NOT_ANSWERED, Mistake, all_of

DEPTHS = range(1, 11)
# In every meadow of the pool, splits do not tie down to depth 3. Below that, a student's own tree
# may break ties in another way than scikit-learn's.
SLACK = np.array([THREE_DECIMALS if depth <= 3 else 0.05 for depth in DEPTHS])
AS_GOOD = 0.02 + COMPUTED  # On 1,000 plants, a gap this small to the best validation accuracy may be luck.
RESCALE = np.array([1, 8])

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
    "Find the top of the validation curve. Remember that the first entry of your list is depth 1.",
    reteach="Read the depth at the top of the validation curve. A list's position 0 is depth 1.",
)
PLANT_COUNT = Mistake(
    "Too few or too many plants",
    "The question asks for 3 to 20.",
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
    "That is taller than any height in the data. Which leaf does year 40 land in?",
    reteach="A leaf predicts a mean of training values, so beyond the data a tree is flat.",
)
WRONG_HEIGHT = Mistake(
    "Wrong height",
    "Fit a regression tree with `max_depth=3` on `years` and `heights`, and ask it about year 40.",
    reteach="Every year past the last threshold lands in one leaf, and gets that leaf's mean.",
)


def fit(X: np.ndarray, y: np.ndarray, depth: int | None = None, seed: int = 0) -> DecisionTreeClassifier:
    return DecisionTreeClassifier(max_depth=depth, random_state=seed).fit(X, y)


def accuracies(meadow: SimpleNamespace) -> np.ndarray:
    """A row for the training set and one for the validation set, with a column for each depth."""
    trees = [fit(meadow.X_train, meadow.y_train, depth) for depth in DEPTHS]
    sets = ((meadow.X_train, meadow.y_train), (meadow.X_valid, meadow.y_valid))
    return np.array([[np.mean(tree.predict(X) == y) for tree in trees] for X, y in sets])


def root_threshold(meadow: SimpleNamespace) -> float:
    return float(fit(meadow.X_train, meadow.y_train, 1).tree_.threshold[0])


def diagonal(X: np.ndarray) -> np.ndarray:
    return X[:, 1] > X[:, 0]


def disagreement(meadow: SimpleNamespace) -> float:
    first, second = fit(meadow.X_train, meadow.y_train), fit(meadow.X_again, meadow.y_again)
    return float(np.mean(first.predict(meadow.X_valid) != second.predict(meadow.X_valid)))


def _leaf_counts(X: np.ndarray, y: np.ndarray) -> set[int]:
    """The prescribed tree's count, and what other ways to break ties give."""
    return {fit(X, y, seed=seed).get_n_leaves() for seed in (0, 42, 1, 2)}


def check_root_threshold(answer: Any, meadow: SimpleNamespace) -> None:
    check_copied(number(answer), root_threshold(meadow), 2, NOT_ROOT)


def check_sweep(train: Any, valid: Any, meadow: SimpleNamespace) -> None:
    check_curves(train, valid, accuracies(meadow), SLACK)


def check_best_depth(value: Callable[[str], Any], meadow: SimpleNamespace) -> None:
    depth = number(value("best_depth"))
    if depth not in DEPTHS:
        raise wrong_form("an int from 1 to 10")
    chosen = int(depth) - 1
    train, valid = accuracies(meadow)
    if valid[chosen] >= valid.max() - AS_GOOD:
        return
    if train[chosen] == train.max():
        raise BY_TRAINING
    try:
        own = read_curve(value("valid_scores"), len(DEPTHS))
    except Mistake:
        raise NOT_BEST from None
    # The top of the student's own curve is right too, provided that it has a top.
    if not own.min() + AS_GOOD < own.max() <= own[chosen] + AS_GOOD:
        raise NOT_BEST


def check_my_plants(value: Callable[[str], Any], meadow: SimpleNamespace) -> None:
    form, answer = "a list of (east, north, label), with the label 0 or 1", value("my_plants")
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

    def strays() -> None:
        if not 3 <= len(plants) <= 20:
            raise PLANT_COUNT
        if spots.min() < 0 or spots.max() > 100:
            raise OUTSIDE
        if np.any((spots[:, 1] > meadow.stream(spots[:, 0])) == labels):
            raise OWN_SIDE

    def leaves() -> None:
        X, y = np.vstack([meadow.X_train, spots]), np.append(meadow.y_train, labels)
        if number(value("leaves_with_mine")) not in _leaf_counts(X, y):
            raise WRONG_LEAVES

    all_of(strays, leaves)


def check_diagonal(value: Callable[[str], Any], helpful_column: Callable[..., Any], meadow: SimpleNamespace) -> None:
    def leaves() -> None:
        if number(value("diagonal_leaves")) not in _leaf_counts(meadow.X_train, diagonal(meadow.X_train)):
            raise WRONG_LEAVES

    def column() -> None:
        X = np.random.RandomState(0).uniform(1, 100, (300, 2))
        found = items(helpful_column(X), "one number for each row")
        if len(found) != len(X):
            raise IGNORES_ARGUMENT
        values = np.array([float(entry) if isinstance(entry, bool) else number(entry) for entry in found])
        north, south = values[diagonal(X)], values[~diagonal(X)]
        if not (north.min() > south.max() or south.min() > north.max()):
            raise NO_HELP

    all_of(leaves, column)


def check_rescale(value: Callable[[str], Any], meadow: SimpleNamespace) -> None:
    """A count of zero is easy to guess, so it earns nothing without the threshold."""
    found, in_metres = number(value("scaled_threshold")), root_threshold(meadow)
    # Eight times a threshold that was rounded in question 3 is right too.
    if not copied(found / RESCALE[1], in_metres, 2):
        raise IN_METRES if copied(found, in_metres, 2) else NOT_ROOT
    try:
        changed = number(value("changed"))
    except Mistake as mistake:
        raise mistake.worth(0.5) from None
    if changed != 0:
        X, y = meadow.X_train, meadow.y_train
        mixed_up = fit(X * RESCALE, y).predict(meadow.X_valid) != fit(X, y).predict(meadow.X_valid)
        raise HALF_RESCALED if changed == mixed_up.sum() else WRONG_CHANGES


def check_disagreement(answer: Any, meadow: SimpleNamespace) -> None:
    found, expected = share(answer), disagreement(meadow)
    if close(number(answer), expected * len(meadow.X_valid)):
        raise COUNT
    check_copied(found, expected, 3, AGREEMENT if close(found, 1 - expected, decimals=3) else WRONG_DISAGREEMENT)


def check_willow(answer: Any, meadow: SimpleNamespace) -> None:
    found = number(answer)
    tree = DecisionTreeRegressor(max_depth=3, random_state=0).fit(meadow.years, meadow.heights)
    wrong = EXTRAPOLATES if found > meadow.heights.max() + 0.01 else WRONG_HEIGHT
    check_copied(found, tree.predict([[40]])[0], 2, wrong)
