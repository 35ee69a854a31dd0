from itertools import islice
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

from checks.tuning import variants
from checks.tuning.songs import GRIDS, Songs
from treegrade.grading.authoring.rehearsal import Rehearsal

NOTEBOOK = Rehearsal(Path(__file__).parents[2], "tuning")


@pytest.fixture(scope="module")
def solved():
    return NOTEBOOK.solve("Ada")


def test_in_every_variant_a_middling_depth_beats_a_shallow_and_a_deep_tree(solved):
    assert len(set(solved["POOL"])) >= 200
    for seed in solved["POOL"]:
        songs = variants.songs_of(SimpleNamespace(**solved), seed)
        rival = max(songs.fold_scores({"max_depth": depth}).mean() for depth in (3, 20))
        assert any(songs.fold_scores({"max_depth": depth}).mean() > rival + 0.04 for depth in (5, 6, 4, 7, 10))


def test_the_pool_is_what_the_checks_choose(solved):
    assert list(islice(variants.pool(SimpleNamespace(**solved)), 3)) == solved["POOL"][:3]


def test_the_judges_quick_folds_give_scikit_learns_scores(solved):
    songs = Songs(NOTEBOOK.setup("Ada"))
    for setting, table in zip(GRIDS, ["depth", "split", "leaf", "alpha"], strict=True):
        assert songs.table(setting) == pytest.approx(solved[f"{table}_scores"])


def test_an_empty_table_is_not_answered():
    assert NOTEBOOK.mark("Ada", {"depth_scores": {}}, "depth_scores_test").mistake == "Not answered"


@pytest.mark.parametrize(
    "convert",
    [
        lambda table: list(table.values()),
        lambda table: list(table.items()),
        lambda table: {str(depth): round(score, 2) for depth, score in table.items()},
        lambda table: table | {None: 0.7, 8: 0.75},
        lambda table: pd.DataFrame({"max_depth": table.keys(), "std": 0.02, "mean": table.values()}),
    ],
)
def test_the_table_may_come_in_any_container(solved, convert):
    answers = solved | {"depth_scores": convert(solved["depth_scores"])}
    assert NOTEBOOK.mark("Ada", answers, "depth_scores_test").credit == 1


def test_a_neighbours_numbers_earn_the_choice_at_most(solved):
    for test in NOTEBOOK.tests.keys() - {"next_year_test", "leaves_test"}:
        assert NOTEBOOK.mark("Bob", solved, test).credit <= 0.25


def test_a_poor_choice_costs_nothing_in_later_questions(solved):
    wrong_table = dict.fromkeys(solved["ALPHAS"], 0.5) | {0: 1.0}
    unpruned = solved["DecisionTreeClassifier"](random_state=solved["TREE_SEED"]).fit(
        solved["X_train"], solved["y_train"]
    )
    answers = solved | {
        "alpha_scores": wrong_table,
        "best_alpha": 0,
        "leaves_after": unpruned.get_n_leaves(),
        "final_settings": {"ccp_alpha": 0},
        "test_accuracy": unpruned.score(solved["X_test"], solved["y_test"]),
    }
    marks = [NOTEBOOK.mark("Ada", answers, f"{test}_test").credit for test in ("alpha_scores", "leaves", "final")]
    assert marks == [0.25, 1, 1]


@pytest.mark.parametrize("choice", [-1, 0, 2.5, np.nan, np.inf, 10**400, "deep", [3, 4]])
def test_an_impossible_choice_loses_only_its_own_point(solved, choice):
    assert NOTEBOOK.mark("Ada", solved | {"best_depth": choice}, "depth_scores_test").credit == 0.75


@pytest.mark.parametrize(("leaf", "credit"), [(15, 1), (150, 0.75)])
def test_fair_choices_may_be_combined_but_a_poor_one_is_not_excused(leaf, credit):
    own = NOTEBOOK.solve("Priya Raman")
    settings = {"ccp_alpha": 0.008, "max_depth": 4, "min_samples_leaf": leaf, "min_samples_split": 60}
    tree = own["DecisionTreeClassifier"](**settings, random_state=0).fit(own["X_train"], own["y_train"])
    answers = own | {"final_settings": settings, "test_accuracy": tree.score(own["X_test"], own["y_test"])}
    assert NOTEBOOK.mark("Priya Raman", answers, "final_test").credit == credit


# From a scikit-learn whose criterion was built with fused multiply-add, as on Apple Silicon. Ours differ from these.
APPLE_TABLE = {2: 0.7188, 3: 0.7963, 4: 0.8275, 5: 0.84, 6: 0.8075, 7: 0.7825, 10: 0.74, 20: 0.7162}


@pytest.mark.parametrize(
    ("name", "test", "typed"),
    [
        ("Student 13", "leaves_test", {"leaves_before": 164, "leaves_after": 56, "best_alpha": 0.002}),
        ("Student 577", "leaves_test", {"leaves_before": 146, "leaves_after": 146, "best_alpha": 0}),
        ("Student 2", "leaves_test", {"leaves_before": 164, "leaves_after": 52, "best_alpha": 0.002}),
        ("Student 544", "depth_scores_test", {"depth_scores": APPLE_TABLE, "best_depth": 5}),
    ],
)
def test_numbers_typed_from_another_processor_are_right(name, test, typed):
    assert NOTEBOOK.mark(name, typed, test).credit == 1


def test_a_test_accuracy_typed_from_another_processor_is_right():
    def credit(typed):
        return NOTEBOOK.mark(
            "Student 197", {"final_settings": {"max_depth": 5}, "test_accuracy": typed}, "final_test"
        ).credit

    ours, apples = 0.8375, 0.845
    assert credit(apples) == credit(ours) == credit(0.8) + 0.75


def test_ties_excuse_neither_a_far_count_nor_any_miss_on_a_tree_without_ties(solved):
    answers = solved | {"leaves_before": solved["leaves_before"] + 12, "leaves_after": solved["leaves_after"] + 1}
    assert NOTEBOOK.mark("Ada", answers, "leaves_test").credit == 0
