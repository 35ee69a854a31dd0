"""Every meadow shows what `grow_a_tree` teaches, and the marks are fair."""

from itertools import islice
from types import SimpleNamespace

import numpy as np
import pytest
from support import REPOSITORY

from checks.grow_a_tree import experiments, variants
from checks.grow_a_tree.claims import CLAIMS
from checks.grow_a_tree.experiments import fit
from treegrade.grading.authoring.rehearsal import Rehearsal, run
from treegrade.grading.course.assignment import read_notebook

REHEARSAL = Rehearsal(REPOSITORY, "grow_a_tree")
SETUP = REHEARSAL.setup()
MEADOWS = [variants.meadow_of(SETUP, seed) for seed in SETUP.POOL]
RESCALE = [1, SETUP.UNITS_PER_METRE]


@pytest.fixture(scope="module")
def solved():
    return REHEARSAL.solve("Ada")


def test_names_ignore_case_and_spacing():
    assert len(set(SETUP.POOL)) >= 200
    assert SETUP.pick_variant(" ADA  lovelace") == SETUP.pick_variant("Ada Lovelace") != SETUP.pick_variant("Alan")


def test_every_meadow_overfits():
    for meadow in MEADOWS:
        train, valid = experiments.accuracies(meadow)
        assert np.all(np.diff(train) >= 0) and train[-1] > 0.96
        assert valid.max() - valid[0] > 0.05 and valid.max() - valid[-1] > 0.04


def test_every_meadow_shows_the_habits_of_trees():
    for meadow in MEADOWS:
        X, y, new = meadow.X_train, meadow.y_train, meadow.X_valid
        tree, rescaled = fit(X, y), fit(X * RESCALE, y)
        assert rescaled.tree_.threshold[0] == 8 * tree.tree_.threshold[0]
        assert np.array_equal(rescaled.apply(new * RESCALE), tree.apply(new))
        assert fit(X, experiments.diagonal(X)).get_n_leaves() >= 8
        assert experiments.disagreement(meadow) > 0.15


def test_own_tree_is_scikit_learns_down_to_depth_three(solved):
    for meadow in MEADOWS[::10]:
        own = solved["grow"](meadow.X_train, meadow.y_train, 3)
        predicted = [solved["predict_point"](own, point) for point in meadow.X_valid]
        assert predicted == fit(meadow.X_train, meadow.y_train, 3).predict(meadow.X_valid).tolist()


def test_greed_is_misled_by_xor_among_idle_switches(solved):
    demonstration = next(cell.source for cell in read_notebook(REHEARSAL.path).cells if cell.id == "boolean_demo")
    tree = run([demonstration], dict(solved))["xor_fit"]
    assert tree.tree_.feature[0] > 1 and tree.get_n_leaves() > 8


def test_a_broken_tree_costs_no_later_question(mark):
    broken = {"predict_point": "def predict_point(tree, point):\n    return 0", "grow": "grow = min = max = sum = 0"}
    lost = {id for id, auto_grade in mark("grow_a_tree", broken).items() if auto_grade.mistake}
    assert lost == {"predict_point_test", "grow_test"}


def test_the_top_of_a_wrong_curve_keeps_its_marks(solved):
    answers = solved | {"valid_scores": [0.9] + [0.5] * 9, "best_depth": 1}
    assert REHEARSAL.mark("Ada", answers, "best_depth_test").credit == 1


def test_a_neighbours_numbers_earn_nothing(solved):
    for test in ("root_threshold_test", "sweep_test", "rescale_test", "disagreement_test", "willow_test"):
        assert REHEARSAL.mark("Alan", solved, test).credit == 0


@pytest.mark.parametrize("guess", [0, 1])
def test_constant_answers_earn_nothing(guess):
    answers = {"claims": dict.fromkeys(CLAIMS, guess), "grow": lambda *_: guess, "predict_point": lambda *_: guess}
    for test in ("claims_test", "grow_test", "predict_point_test"):
        assert REHEARSAL.mark("Ada", answers, test).credit == 0


@pytest.mark.parametrize("junk", ["text", float("nan"), 10**400, [[1, 2], [3]], {"a": None}, ["x"] * 10, object()])
def test_junk_is_a_named_mistake_and_earns_nothing(solved, junk):
    answers = {name: (lambda *_: junk) if callable(found) else junk for name, found in solved.items()}
    for test in REHEARSAL.tests:
        verdict = REHEARSAL.mark("Ada", answers, test)
        assert verdict.credit == 0 and verdict.mistake, (test, verdict)


@pytest.mark.parametrize(("typed", "credit"), {24.19: 1, 24.18: 1, 24.2: 0.5, 24.17: 0, 24: 0}.items())
def test_a_typed_threshold_may_be_rounded_or_cut(typed, credit):
    assert experiments.root_threshold(REHEARSAL.setup("Priya Raman")) == pytest.approx(24.1876, abs=1e-4)
    assert REHEARSAL.mark("Priya Raman", {"root_threshold": typed}, "root_threshold_test").credit == credit


def test_the_pool_is_what_the_checks_choose(solved):
    assert list(islice(variants.pool(SimpleNamespace(**solved)), 3)) == SETUP.POOL[:3]


@pytest.mark.parametrize(
    ("name", "test", "typed"),
    [
        ("Student 15", "my_plants_test", {"leaves_with_mine": 39}),
        ("Student 326", "my_plants_test", {"leaves_with_mine": 42}),
        ("Student 318", "disagreement_test", {"disagreement": 0.307}),
    ],
)
def test_numbers_typed_from_another_processor_are_right(name, test, typed):
    """These come from a scikit-learn built with fused multiply-add, as on Apple Silicon. Ours are 37, 43 and 0.299."""
    assert REHEARSAL.mark(name, typed | {"my_plants": [(14, 94, 0), (50, 6, 1), (86, 94, 0)]}, test).credit == 1


@pytest.mark.parametrize(
    ("function", "test"),
    [
        ("predict_point", "predict_point_test"),
        ("grow", "grow_test"),
        ("helpful_column", "diagonal_test"),
        ("vote", "vote_test"),
    ],
)
def test_each_students_function_gets_inputs_of_its_own(solved, function, test):
    def inputs(name):
        seen = []

        def spy(*arguments):
            seen.append(repr(arguments))
            return solved[function](*arguments)

        REHEARSAL.mark(name, solved | {function: spy}, test)
        return seen

    assert inputs("Ada") == inputs("Ada")
    assert inputs("Ada") and set(inputs("Ada")).isdisjoint(inputs("Alan"))
