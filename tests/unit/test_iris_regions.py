from types import SimpleNamespace

import pytest
from support import REPOSITORY

from checks.iris_regions import variants
from checks.iris_regions.reference import deepest, fitted, mean_test
from treegrade.grading.authoring.rehearsal import Rehearsal

REHEARSAL = Rehearsal(REPOSITORY, "iris_regions")
SETUP = REHEARSAL.setup()


@pytest.mark.parametrize(("depth", "figures"), {1: (0.648, 0.711, 2), 3: (0.962, 1, 5), 10: (0.990, 1, 8)}.items())
def test_published_petal_figures(depth, figures):
    tree = fitted(SETUP, SETUP.PETALS, max_depth=depth)
    assert (tree.train, tree.test, tree.leaves) == pytest.approx(figures, abs=5e-4)


def test_the_sepals_overfit_and_the_petals_do_not():
    many = SimpleNamespace(**vars(SETUP) | {"SPLIT_COUNT": 200})
    assert [mean_test(many, SETUP.SEPALS, depth) for depth in (3, 10)] == pytest.approx([0.744, 0.685], abs=5e-4)
    assert mean_test(SETUP, SETUP.SEPALS, 3) - mean_test(SETUP, SETUP.SEPALS, 10) > 0.04
    assert mean_test(SETUP, SETUP.PETALS, 3) - mean_test(SETUP, SETUP.PETALS, 10) < 0.015


def test_every_variant_has_a_rule_to_read_two_paths_and_a_lopsided_matrix():
    assert len(set(SETUP.POOL)) >= 200
    assert list(variants.pool(SETUP)) == SETUP.POOL
    assert all(deepest(SETUP).children_left[node] > 0 for node in SETUP.NODES)


def test_the_entropy_tree_may_have_the_ninth_leaf_that_apple_silicon_gives_it():
    answers = REHEARSAL.solve("Ada")
    train, test, _ = answers["experiments"]["entropy"]
    for typed, credit in ((9, 1), (12, 0.875)):
        answers["experiments"]["entropy"] = train, test, typed
        assert REHEARSAL.mark("Ada", answers, "experiments_test").credit == credit


def test_a_hint_says_which_part_is_wrong():
    answers = REHEARSAL.solve("Ada") | {"path_b": [0, 2], "node_samples": "many"}
    assert REHEARSAL.mark("Ada", answers, "trace_test").hint.startswith("Flower b: ")
    assert REHEARSAL.mark("Ada", answers, "node_test").hint.startswith("The samples: ")
