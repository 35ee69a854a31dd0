"""Checks for `iris_regions`: reading a drawn tree, tracing it, and scoring trees on the published split."""

import re
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

import numpy as np

from checks.iris_regions import mistakes
from checks.iris_regions.reference import deepest, fitted, mean_test, trace
from treegrade import Mistake, all_of, student
from treegrade.toolkit import (
    NOT_ANSWERED,
    check_choice,
    check_copied,
    choice,
    close,
    fold,
    items,
    number,
    share,
    single,
    wrong_form,
)

Value = Callable[[str], Any]


def check_node(value: Value, node: int) -> None:
    nodes = deepest(student.setup())
    size = nodes.n_node_samples[node]

    def rule() -> None:
        feature = fold(value("node_feature"))
        _expect([name for name in ("length", "width") if name in feature] == [("length", "width")[nodes.feature[node]]])
        _expect(close(number(value("node_threshold")), nodes.threshold[node], 2))

    def classes() -> None:
        _expect(_numbers(value("node_value")) == np.round(nodes.value[node, 0] * size).tolist())
        _expect(_species(value("node_class")) == nodes.value[node].argmax())

    def child() -> None:
        found = _node(value("true_child"))
        _expect(
            found == nodes.children_left[node],
            mistakes.RIGHT_IS_TRUE if found == nodes.children_right[node] else mistakes.MISREAD,
        )

    all_of(
        _part("The rule", rule),
        _part("The gini", lambda: check_copied(number(value("node_gini")), nodes.impurity[node], 3, mistakes.MISREAD)),
        _part("The samples", lambda: _expect(number(value("node_samples")) == size)),
        _part("The value and class", classes),
        _part("The next node", child),
    )


def check_traces(value: Value, flowers: Mapping[str, tuple[float, float]]) -> None:
    nodes = deepest(student.setup())

    def check(letter: str) -> None:
        path = [_node(step) for step in items(value(f"path_{letter}"), "a list of node numbers")]
        right = trace(nodes, flowers[letter])
        if path not in (right, right[1:]):
            raise (
                mistakes.RIGHT_IS_TRUE
                if path == trace(nodes, flowers[letter], true_goes_left=False)
                else mistakes.WRONG_PATH
            )
        try:
            predicted = nodes.value[right[-1]].argmax()
            _expect(_species(value(f"species_{letter}")) == predicted, mistakes.WRONG_SPECIES)
        except Mistake as mistake:
            raise mistake.worth(0.5) from None

    all_of(*(_part(f"Flower {letter}", partial(check, letter)) for letter in flowers))


def check_matrix(value: Value, matrix: np.ndarray) -> None:
    def count(variable: str, right: int, transposed: int) -> None:
        found = number(value(variable))
        _expect(found == right, mistakes.TRANSPOSED if found == transposed else mistakes.MISREAD_MATRIX)

    accuracy = matrix.trace() / matrix.sum()
    all_of(
        lambda: count("virginica_as_versicolor", matrix[2, 1], matrix[1, 2]),
        lambda: count("called_virginica", matrix[:, 2].sum(), matrix[2].sum()),
        lambda: check_copied(share(value("volunteer_accuracy")), accuracy, 3, mistakes.MISREAD_MATRIX),
    )


def check_depths(answer: Any) -> None:
    setup = student.setup()
    check_results(answer, {depth: (setup.PETALS, {"max_depth": depth}) for depth in setup.DEPTHS})


def check_results(answer: Any, trees: Mapping[Any, tuple[list[int], dict[str, Any]]]) -> None:
    """`trees` gives the columns and the settings for each key of the answer."""
    all_of(*(_part(f"Entry {key!r}", partial(_check_result, answer, key, *trees[key])) for key in trees))


def _check_result(answer: Any, key: Any, columns: list[int], settings: dict[str, Any]) -> None:
    row, setup = _numbers(_entry(answer, key)), student.setup()
    if len(row) != 3:
        raise wrong_form("(training accuracy, test accuracy, leaves) for each tree")
    train, test, mistake = share(row[0]), share(row[1]), mistakes.WRONG_SCORES
    # Other seeds, like other processors, break ties between splits in other, equally right, ways.
    for seed in (setup.TREE_SEED, *range(12)):
        tree = fitted(setup, columns, **settings | {"random_state": seed})
        if close(train, tree.train, 3) and close(test, tree.test, 3):
            if row[2] == tree.leaves:
                return
            mistake = mistakes.WRONG_LEAVES
        elif close(test, tree.train, 3) and close(train, tree.test, 3):
            mistake = mistakes.SWAPPED_SCORES
    raise mistake


def check_clash(answer: Any) -> None:
    setup, found = student.setup(), _numbers(answer)
    X, y = setup.X_train[:, setup.PETALS], setup.y_train

    def clashes(pair: list[float]) -> bool:
        return len(pair) == 2 and len(set(y[np.isclose(X, pair).all(axis=1)])) > 1

    _expect(clashes(found), mistakes.WIDTH_FIRST if clashes(found[::-1]) else mistakes.NO_CLASH)


def check_sepals(answer: Any) -> None:
    setup = student.setup()

    def check(depth: int) -> None:
        # Another way of breaking ties moves the mean by up to a point.
        found = share(_entry(answer, depth))
        if not abs(found - mean_test(setup, setup.SEPALS, depth)) < 0.01:
            raise (
                mistakes.PETAL_MEANS if close(found, mean_test(setup, setup.PETALS, depth), 3) else mistakes.WRONG_MEANS
            )

    all_of(*(partial(check, depth) for depth in setup.SEPAL_DEPTHS))


def check_verdict(variable: str, options: Mapping[str, str], right: str) -> None:
    # "Sepal" and "only the sepals" are as clear as "sepals".
    typed = re.sub(r"\b(on|the|only|just|measurements?)\b", "", str(single(student.value(variable))).casefold())
    if fold(re.sub(r"al\b", "als", typed)) != fold(right):
        known = dict.fromkeys(options, mistakes.DEEP_MEANS_OVERFIT) | {"neither": mistakes.MISSES_OVERFIT}
        check_choice(variable, options, right=right, mistakes=known)


def _expect(holds: Any, mistake: Mistake = mistakes.MISREAD) -> None:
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
    return number(re.sub(r"(?i)node|#", "", answer) if isinstance(answer, str) else answer)


def _numbers(answer: Any) -> list[float]:
    return [number(item) for item in items(answer, "a list of numbers")]


def _species(answer: Any) -> int:
    typed, species = fold(single(answer)).removeprefix("iris"), student.setup().SPECIES
    return int(typed) if typed in ("0", "1", "2") else species.index(choice(typed, species))


def _entry(answer: Any, key: Any) -> Any:
    if not hasattr(answer, "items"):
        raise wrong_form("a dict")
    entries = {fold(name): entry for name, entry in answer.items()}
    if (entry := entries.get(fold(key))) is None:
        raise Mistake(NOT_ANSWERED, f"There is no entry for {key!r}.")
    return entry
