from itertools import islice
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from sklearn.tree import DecisionTreeClassifier
from unit.student_kernel import cells_of

from checks.tree_detective import depths as lesson
from checks.tree_detective import variants
from treegrade.grading.authoring.rehearsal import Rehearsal

NOTEBOOK = Rehearsal(Path(__file__).parents[2], "tree_detective")
COLUMNS = ["max_depth", "train_accuracy", "test_accuracy"]


@pytest.fixture(scope="module")
def solved():
    return NOTEBOOK.solve("Ada")


def test_every_variant_shows_the_three_published_pairs_and_peaks_at_depth_two(solved):
    X_test, y_test = solved["X_test"].to_numpy(np.float32), solved["y_test"].to_numpy()
    assert len(set(solved["POOL"])) >= 200
    for seed in solved["POOL"]:
        X, y = solved["make_plants"](seed, 100)
        scores = {}
        for depth in (*solved["DEPTHS"], None):
            tree = DecisionTreeClassifier(max_depth=depth, random_state=0).fit(X, y)
            scores[depth] = ((tree.predict(X) == y).mean(), (tree.predict(X_test) == y_test).mean())
        three = [scores[1], scores[2], scores[None]]
        np.testing.assert_allclose(three, [(0.82, 0.80), (0.94, 0.89), (1, 0.71)], atol=0.0201)
        assert scores[None][0] == 1
        assert [solved["diagnose"](*pair) for pair in three] == ["underfit", "good fit", "overfit"]
        assert scores[1][1] < scores[2][1] > scores[3][1] > scores[5][1] > scores[10][1]


def test_the_name_ignores_case_and_spacing_and_shuffles_the_letters(solved):
    assert NOTEBOOK.setup(" a DA").X_train.equals(solved["X_train"])
    assert {NOTEBOOK.setup(name).trees["A"].max_depth for name in "abcdefghijkl"} == {1, 2, None}


@pytest.mark.parametrize(
    "convert",
    [
        lambda table: table[::-1],
        lambda table: table[COLUMNS[::-1]],
        lambda table: table.round(2),
        lambda table: table.to_numpy(),
        lambda table: table.to_numpy()[:, 1:].tolist(),
        lambda table: pd.DataFrame(table.to_numpy()),
        lambda table: table.to_dict("list"),
        lambda table: table.to_dict("records"),
        lambda table: table.set_index("max_depth").to_dict("index"),
        lambda table: table.set_axis(["Depth", "Training", "Test"], axis="columns"),
    ],
)
def test_the_table_may_come_in_any_container(solved, convert):
    assert NOTEBOOK.mark("Ada", {"results": convert(solved["results"])}, "results_test").credit == 1


@pytest.mark.parametrize(
    "table",
    [3, "a table", [], {}, [[1]], {1: None}, {"train": 1}, [[np.nan] * 3] * 5, [[1, 2, 3]] * 10_000, object()],
)
def test_a_malformed_table_is_a_named_mistake(table):
    verdict = NOTEBOOK.mark("Ada", {"results": table}, "results_test")
    assert verdict.credit == 0
    assert verdict.mistake


def test_a_neighbours_table_earns_nothing(solved):
    assert NOTEBOOK.mark("Bob", solved, "results_test").mistake == lesson.NOT_THESE_TREES.name


def test_a_faithful_reading_of_a_wrong_table_keeps_the_next_questions_points():
    table = pd.DataFrame({"max_depth": [1, 2, 3, 5, 10], "train": 1.0, "test": [0.7, 0.8, 0.9, 0.8, 0.7]})
    answers = {"last_helpful_depth": 3, "ship_depth": 3}
    assert NOTEBOOK.mark("Ada", answers | {"results": table}, "ship_test").credit == 1
    assert NOTEBOOK.mark("Ada", answers, "ship_test").credit == 0


@pytest.mark.parametrize("word", ["overfit", "underfit", "good fit"])
def test_a_constant_diagnosis_earns_nothing(word):
    assert NOTEBOOK.mark("Ada", {"diagnose": lambda *_: word}, "diagnose_test").credit == 0


def test_the_pool_is_what_its_rule_chooses(solved):
    assert [*islice(variants.pool(SimpleNamespace(**solved)), 3)] == solved["POOL"][:3]


def test_the_deep_trees_branch_is_told_in_words_and_the_small_trees_are_drawn_with_their_questions(solved):
    import matplotlib.pyplot as plt

    plt.switch_backend("agg")
    said, variables = [], NOTEBOOK.solve("Ada")
    variables["print"] = lambda *words: said.append(" ".join(words).strip())
    exec(cells_of("release", "tree_detective")["rules"].source, variables)
    stump, small = ([text.get_text() for text in ax.texts] for ax in variables["fig"].axes)
    plt.close("all")
    assert {"Watered weekly?", "yes", "no"} <= set(stump)
    assert "Cat at home?" in small
    assert said[1].startswith("If a plant is") and "_" not in "".join(said)
    assert said[-2] == "Training plants that the rule rests on: 1."
