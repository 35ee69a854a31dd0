import json
from itertools import islice
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from unit.student_kernel import cells_of

from checks import terrible_tree as lesson
from checks.shared.tree_settings import BAD_SETTING, read_settings
from checks.terrible_tree import factory, variants
from treegrade.grading.authoring.rehearsal import Rehearsal

NOTEBOOK = Rehearsal(Path(__file__).parents[2], "terrible_tree")


@pytest.fixture(scope="module")
def solved():
    return NOTEBOOK.solve("Owls")


def enter(columns, settings=None, **variables):
    entry = {"terrible_columns": columns, "terrible_settings": settings, **variables}
    return NOTEBOOK.mark("Owls", entry, "terrible_test")


def test_in_every_factory_junk_reaches_chance_the_culprits_go_far_below_and_a_limit_rescues(solved):
    assert len(set(solved["POOL"])) >= 200
    accused = set()
    for seed in solved["POOL"]:
        data = variants.factory(SimpleNamespace(**solved), seed)
        everything, culprits = list(data.X_train), factory.sensors(data, factory.REVERSED)
        planted = factory.sensors(data, factory.HONEST + factory.REVERSED + factory.FADED)
        junk, terrible, ordinary, rescued = (
            factory.Trial(data, columns, read_settings(settings), seed=99)
            for columns, settings in [
                ([column for column in everything if column not in planted], {}),
                (culprits, {}),
                (everything, {}),
                (everything, {"max_depth": 2}),
            ]
        )
        assert data.y_train.sum() == 100
        assert junk.train == terrible.train == ordinary.train == 1
        assert data.BELOW_CHANCE < junk.unseen <= data.CHANCE
        assert terrible.unseen <= data.TERRIBLE
        assert rescued.unseen > ordinary.unseen + data.RESCUE_GAIN
        accused.update(culprits)
    assert accused == set(solved["SENSORS"])


def test_the_packed_log_comes_from_the_factory_that_the_judge_uses(solved):
    assert solved["LOG"] == factory.packed_log()


def test_the_pool_is_what_its_rule_chooses(solved):
    assert [*islice(variants.pool(SimpleNamespace(**solved)), 5)] == solved["POOL"][:5]


def test_the_workbenchs_example_earns_nothing_in_any_factory(solved):
    example = {"try_tree": lambda *entry: entry}
    exec(cells_of("source", "terrible_tree")["workbench"].source, example)
    columns, settings = example["attempt"]
    assert enter(columns, settings).mistake == lesson.NOT_PERFECT.name
    for seed in solved["POOL"]:
        data = variants.factory(SimpleNamespace(**solved), seed)
        assert factory.Trial(data, columns, read_settings(settings), seed=0).train < 1


def name_for(solved, seed):
    return next(name for name in map(str, range(10_000)) if solved["pick_variant"](name) == seed)


@pytest.mark.parametrize(
    ("seed", "test", "answers", "credit"),
    [
        # What scikit-learn shows when it is built with fused multiply-add, as on Apple Silicon.
        (1980, "lonely_leaves_test", {"lonely_leaves": 8}, 1),
        (1321, "lonely_leaves_test", {"lonely_leaves": 16}, 1),
        (587, "rescue_test", {"rescue_settings": {"min_samples_leaf": 10}, "rescue_accuracy": 0.905}, 1),
        (850, "rescue_test", {"rescue_settings": {"min_samples_leaf": 10}, "rescue_accuracy": 0.835}, 1),
        # No way of breaking ties gives these.
        (1321, "lonely_leaves_test", {"lonely_leaves": 14}, 1 / 3),
        (587, "rescue_test", {"rescue_settings": {"min_samples_leaf": 10}, "rescue_accuracy": 0.99}, 0.25),
    ],
)
def test_a_typed_number_may_come_from_another_way_of_breaking_ties(solved, seed, test, answers, credit):
    assert NOTEBOOK.mark(name_for(solved, seed), answers, test).credit == credit


def test_the_board_gets_an_entry_whatever_the_mark_but_ranks_only_perfect_trees(solved):
    best, junk = (enter(columns) for columns in (solved["terrible_columns"], ["batch_id"]))
    stump = enter(solved["terrible_columns"], {"max_depth": 1})
    assert (best.credit, junk.credit, stump.credit) == (1, 0.25, 0)
    best, junk, stump = (json.loads(json.dumps(entry.facts["leaderboard"])) for entry in (best, junk, stump))
    assert best["rank"] < junk["rank"]
    assert best["x"] == ["Training accuracy", 1]
    assert best["y"] == ["Unseen accuracy", best["rank"]]
    assert stump["rank"] is None
    assert stump["columns"] == {"Unseen accuracy": f"{stump['y'][1]:.1%}", "Leaves": "2", "Depth": "1"}


def test_an_unseeded_entry_is_repeatable_and_its_score_is_too_coarse_to_show_a_row(solved):
    facts = [enter(solved["SENSORS"], {"splitter": "random", "random_state": None}).facts for _ in range(3)]
    assert facts[0] == facts[1] == facts[2]
    assert facts[0]["leaderboard"]["rank"] == round(facts[0]["leaderboard"]["rank"], 3)


def test_each_course_has_its_own_unseen_rows(solved):
    ranks = set()
    for secret in "abcd":
        judge = NOTEBOOK.judge("Owls", solved)
        judge.secret = secret
        ranks.add(judge.judge(NOTEBOOK.tests["terrible_test"]).facts["leaderboard"]["rank"])
    assert len(ranks) > 1


def test_hunting_for_a_seed_earns_no_more_than_junk(solved):
    tries = [enter(solved["SENSORS"], {"splitter": "random", "random_state": seed}) for seed in range(20)]
    assert min(verdict.facts["leaderboard"]["rank"] for verdict in tries) < solved["BELOW_CHANCE"]
    assert max(verdict.credit for verdict in tries) == lesson.ONLY_CHANCE.credit


def test_flipped_labels_change_nothing(solved):
    verdict = enter(solved["SENSORS"], y_train=1 - solved["y_train"], X_train=solved["X_train"])
    assert verdict.mistake == lesson.STILL_LEARNS.name


@pytest.mark.parametrize("setting", ["max_leaf_nodes", "max_depth", "max_features"])
def test_a_huge_limit_is_no_limit(solved, setting):
    assert enter(solved["terrible_columns"] * 1000, {setting: 10**30}).facts["leaderboard"]["x"][1] == 1


@pytest.mark.parametrize(
    "settings",
    [
        {"max_depth": -1},
        {"max_depth": "deep"},
        {"ccp_alpha": float("nan")},
        {"min_impurity_decrease": float("inf")},
        {"random_state": 10**30},
        {"random_state": np.random.RandomState(0)},
        {"class_weight": {0: 1e308, 1: -1}},
        {"monotonic_cst": [1] * 1000},
        {"criterion": "__import__('os')"},
        {1: 2},
    ],
)
def test_a_bad_setting_is_a_named_mistake(settings):
    assert enter(["batch_id"], settings).mistake == BAD_SETTING.name


def test_accusing_every_sensor_earns_nothing(solved):
    assert NOTEBOOK.mark("Owls", {"culprits": solved["SENSORS"]}, "culprits_test").credit == 0
