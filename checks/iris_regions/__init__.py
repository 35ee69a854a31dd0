"""Checks for `iris_regions`: reading a drawn tree, tracing it, and scoring trees on the published split."""

import re
from collections.abc import Callable, Mapping
from functools import cache, partial
from types import SimpleNamespace
from typing import Any

import numpy as np
from sklearn.datasets import load_iris
from sklearn.model_selection import train_test_split
from sklearn.tree import DecisionTreeClassifier

from treegrade.judge import reading
from treegrade.judge.decimals import check_copied
from treegrade.judge.verdict import NOT_ANSWERED, Mistake, all_of

Value = Callable[[str], Any]
SPECIES = ["setosa", "versicolor", "virginica"]
SEPALS, PETALS, ALL_FOUR = (0, 1), (2, 3), (0, 1, 2, 3)
SEED, SPLITS = 42, 30
DEPTHS: dict[Any, dict[str, Any]] = {depth: {"max_depth": depth} for depth in (1, 3, 10)}
EXPERIMENTS: dict[Any, dict[str, Any]] = {
    "unlimited": {},
    "entropy": {"criterion": "entropy"},
    "big leaves": {"min_samples_leaf": 10},
    "all four": {"columns": ALL_FOUR},
}

MISREAD = Mistake(
    "Misreads the node",
    "Find your node's number in the depth-10 tree, and go through its box line by line.",
    reteach="Read one box aloud: the rule, gini, samples, the count of each class, and the majority.",
)
RIGHT_IS_TRUE = Mistake(
    "Goes right when the rule is true",
    "Check which arrow a flower follows when the rule holds.",
    reteach="In scikit-learn's drawings, true always goes left, though only the root's arrows say so.",
)
WRONG_PATH = Mistake(
    "Wrong path",
    "Start at node 0, check which measurement each rule asks about, and list every node down to a leaf.",
    reteach="Walk one flower down the tree together, one comparison at a time.",
)
WRONG_SPECIES = Mistake(
    "Wrong prediction", "The prediction is the class of the leaf.", reteach="Only the leaf at the path's end predicts."
)
TRANSPOSED = Mistake(
    "Swaps rows and columns",
    "Which direction of the table holds the true species?",
    reteach="Rows are the truth and columns the prediction. Read one cell aloud as a sentence.",
)
MISREAD_MATRIX = Mistake(
    "Misreads the confusion matrix",
    "Say what one cell counts, then decide which cells the question needs.",
    reteach="The diagonal holds the right answers; every other cell is one kind of confusion.",
)
SWAPPED_SCORES = Mistake(
    "Training and test scores swapped",
    "Training accuracy comes first. Do not assume that it is the higher one.",
    credit=0.5,
    reteach="A small test set can be easier than the training set, as it is on this split.",
)
WRONG_SCORES = Mistake(
    "Not the scores of that tree",
    "Check the columns and settings, fit on the training rows only, and change one thing at a time.",
    reteach="Make a fresh tree for each experiment, and score it on the columns that it was fitted on.",
)
WRONG_LEAVES = Mistake(
    "Wrong number of leaves",
    "Leaves are only the boxes with no rule.",
    credit=0.5,
    reteach="Depth, nodes and leaves differ. Each leaf is one region of the map.",
)
NO_CLASH = Mistake(
    "Not the flowers that clash",
    "Look for training flowers with equal petal measurements and different species.",
    reteach="No rule parts equal rows, so even an unlimited tree can stay below 100%.",
)
WIDTH_FIRST = Mistake(
    "Length and width swapped",
    "These are the right flowers. Give the length first.",
    credit=0.5,
    reteach="The petal columns are length, then width: across the map, then up.",
)
PETAL_MEANS = Mistake(
    "Means of the petals",
    "These are the petals' means. Keep them in `petal_means`, and the sepals' in `sepal_means`.",
    credit=0.5,
    reteach="When you repeat an experiment on other columns, give its result a new name.",
)
WRONG_MEANS = Mistake(
    "Not the mean test accuracy",
    "Split afresh for each random_state, fit on the sepal columns, and average the test scores.",
    reteach="One split of 45 flowers is noisy. Repeat the split, refit, and average.",
)
DEEP_MEANS_OVERFIT = Mistake(
    "Assumes that a deep tree overfits",
    "Go by the test scores. For which measurements did depth lower them?",
    reteach="Overfitting is something to measure: on the petals, more depth costs almost nothing.",
)
MISSES_OVERFIT = Mistake(
    "Misses the overfitting",
    "Compare your two mean test scores.",
    reteach="On the sepals, depth raises the training score while the test score falls.",
)


@cache
def split(columns: tuple[int, ...], seed: int = SEED) -> list[np.ndarray]:
    X, y = _iris()
    return train_test_split(X[:, columns], y, test_size=0.3, random_state=seed)


@cache
def fitted(columns: tuple[int, ...] = PETALS, seed: int = SEED, tie: int = SEED, **settings: Any) -> SimpleNamespace:
    X_train, X_test, y_train, y_test = split(columns, seed)
    tree = DecisionTreeClassifier(random_state=tie, **settings).fit(X_train, y_train)
    train, test = np.mean(tree.predict(X_train) == y_train), np.mean(tree.predict(X_test) == y_test)
    return SimpleNamespace(nodes=tree.tree_, train=train, test=test, leaves=tree.get_n_leaves())


def mean_test(columns: tuple[int, ...], depth: int, splits: int = SPLITS) -> float:
    return float(np.mean([fitted(columns, seed, max_depth=depth).test for seed in range(splits)]))


def trace(flower: tuple[float, float], true_goes_left: bool = True) -> list[int]:
    nodes, path = fitted(max_depth=10).nodes, [0]
    while nodes.children_left[node := path[-1]] >= 0:
        left = (flower[nodes.feature[node]] <= nodes.threshold[node]) == true_goes_left
        path.append(int((nodes.children_left if left else nodes.children_right)[node]))
    return path


def check_node(value: Value, node: int) -> None:
    nodes = fitted(max_depth=10).nodes
    size = nodes.n_node_samples[node]

    def rule() -> None:
        feature = reading.fold(value("node_feature"))
        _expect([name for name in ("length", "width") if name in feature] == [("length", "width")[nodes.feature[node]]])
        _expect(reading.close(reading.number(value("node_threshold")), nodes.threshold[node], 2))

    def classes() -> None:
        _expect(_numbers(value("node_value")) == np.round(nodes.value[node, 0] * size).tolist())
        _expect(_species(value("node_class")) == nodes.value[node].argmax())

    def child() -> None:
        found = _node(value("true_child"))
        _expect(found == nodes.children_left[node], RIGHT_IS_TRUE if found == nodes.children_right[node] else MISREAD)

    all_of(
        _part("The rule", rule),
        _part("The gini", lambda: check_copied(reading.number(value("node_gini")), nodes.impurity[node], 3, MISREAD)),
        _part("The samples", lambda: _expect(reading.number(value("node_samples")) == size)),
        _part("The value and class", classes),
        _part("The next node", child),
    )


def check_traces(value: Value, flowers: Mapping[str, tuple[float, float]]) -> None:
    def check(letter: str) -> None:
        path = [_node(step) for step in reading.items(value(f"path_{letter}"), "a list of node numbers")]
        right = trace(flowers[letter])
        if path not in (right, right[1:]):
            raise RIGHT_IS_TRUE if path == trace(flowers[letter], true_goes_left=False) else WRONG_PATH
        try:
            predicted = fitted(max_depth=10).nodes.value[right[-1]].argmax()
            _expect(_species(value(f"species_{letter}")) == predicted, WRONG_SPECIES)
        except Mistake as mistake:
            raise mistake.worth(0.5) from None

    all_of(*(_part(f"Flower {letter}", partial(check, letter)) for letter in flowers))


def check_matrix(value: Value, matrix: np.ndarray) -> None:
    def count(variable: str, right: int, transposed: int) -> None:
        found = reading.number(value(variable))
        _expect(found == right, TRANSPOSED if found == transposed else MISREAD_MATRIX)

    accuracy = matrix.trace() / matrix.sum()
    all_of(
        lambda: count("virginica_as_versicolor", matrix[2, 1], matrix[1, 2]),
        lambda: count("called_virginica", matrix[:, 2].sum(), matrix[2].sum()),
        lambda: check_copied(reading.share(value("volunteer_accuracy")), accuracy, 3, MISREAD_MATRIX),
    )


def check_results(answer: Any, trees: Mapping[Any, dict[str, Any]]) -> None:
    def check(key: Any) -> None:
        row = _numbers(_entry(answer, key))
        if len(row) != 3:
            raise reading.wrong_form("(training accuracy, test accuracy, leaves) for each tree")
        train, test = reading.share(row[0]), reading.share(row[1])
        mistake = WRONG_SCORES
        # Other seeds break ties between splits in other, equally right, ways.
        for tie in (SEED, *range(12)):
            tree = fitted(tie=tie, **trees[key])
            if reading.close(train, tree.train, 3) and reading.close(test, tree.test, 3):
                if row[2] == tree.leaves:
                    return
                mistake = WRONG_LEAVES
            elif reading.close(test, tree.train, 3) and reading.close(train, tree.test, 3):
                mistake = SWAPPED_SCORES
        raise mistake

    all_of(*(_part(f"Entry {key!r}", partial(check, key)) for key in trees))


def check_clash(answer: Any) -> None:
    X, _, y, _ = split(PETALS)
    found = _numbers(answer)

    def clashes(pair: list[float]) -> bool:
        return len(pair) == 2 and len(set(y[np.isclose(X, pair).all(axis=1)])) > 1

    _expect(clashes(found), WIDTH_FIRST if clashes(found[::-1]) else NO_CLASH)


def check_sepals(answer: Any) -> None:
    def check(depth: int) -> None:
        # Another way of breaking ties moves the mean by up to a point.
        found = reading.share(_entry(answer, depth))
        if not abs(found - mean_test(SEPALS, depth)) < 0.01:
            raise PETAL_MEANS if reading.close(found, mean_test(PETALS, depth), 3) else WRONG_MEANS

    all_of(partial(check, 3), partial(check, 10))


def check_verdict(answer: Any) -> None:
    typed = re.sub(r"\b(on|the|only|just|measurements?)\b", "", str(reading.single(answer)).casefold())
    found = reading.choice(re.sub(r"al\b", "als", typed), ["petals", "sepals", "both", "neither"])
    _expect(found == "sepals", MISSES_OVERFIT if found == "neither" else DEEP_MEANS_OVERFIT)


@cache
def _iris() -> tuple[np.ndarray, np.ndarray]:
    return load_iris(return_X_y=True)


def _expect(holds: Any, mistake: Mistake = MISREAD) -> None:
    if not holds:
        raise mistake


def _part(label: str, check: Callable[[], None]) -> Callable[[], None]:
    """The same check, with a hint that says which part of the answer it is about."""

    def labelled() -> None:
        try:
            check()
        except Mistake as mistake:
            raise Mistake(mistake.name, f"{label}: {mistake.hint}", mistake.credit, mistake.reteach) from None

    return labelled


def _node(answer: Any) -> float:
    """A node's number, also as the drawing writes it: "node #3"."""
    return reading.number(re.sub(r"(?i)node|#", "", answer) if isinstance(answer, str) else answer)


def _numbers(answer: Any) -> list[float]:
    return [reading.number(item) for item in reading.items(answer, "a list of numbers")]


def _species(answer: Any) -> int:
    typed = reading.fold(reading.single(answer)).removeprefix("iris")
    return int(typed) if typed in ("0", "1", "2") else SPECIES.index(reading.choice(typed, SPECIES))


def _entry(answer: Any, key: Any) -> Any:
    if not hasattr(answer, "items"):
        raise reading.wrong_form("a dict")
    entries = {reading.fold(name): entry for name, entry in answer.items()}
    if (entry := entries.get(reading.fold(key))) is None:
        raise Mistake(NOT_ANSWERED, f"There is no entry for {key!r}.")
    return entry
