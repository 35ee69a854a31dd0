from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

from checks import tuning as lesson
from treegrade.grading.authoring.rehearsal import Rehearsal

NOTEBOOK = Rehearsal(Path(__file__).parents[2], "tuning")


@pytest.fixture(scope="module")
def solved():
    return NOTEBOOK.solve("Ada")


def test_in_every_variant_a_middling_depth_beats_a_shallow_and_a_deep_tree(solved):
    assert len(set(solved["POOL"])) >= 200
    for seed in solved["POOL"]:
        tables = zip(["X_train", "y_train", "X_test", "y_test"], solved["make_songs"](seed), strict=True)
        songs = lesson.Songs(SimpleNamespace(**dict(tables)))
        rival = max(songs.folds({"max_depth": depth}).mean() for depth in (3, 20))
        assert any(songs.folds({"max_depth": depth}).mean() > rival + 0.04 for depth in (5, 6, 4, 7, 10))


def test_the_judges_quick_folds_give_scikit_learns_scores(solved):
    songs = lesson.Songs(NOTEBOOK.setup("Ada"))
    for setting, table in zip(lesson.GRIDS, ["depth", "split", "leaf", "alpha"], strict=True):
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
    wrong_table = dict.fromkeys(lesson.GRIDS["ccp_alpha"], 0.5) | {0: 1.0}
    unpruned = solved["unlimited"].fit(solved["X_train"], solved["y_train"])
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
