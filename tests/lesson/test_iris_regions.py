import pytest
from support import REPOSITORY

from checks.iris_regions import PETALS, SEPALS, fitted, mean_test, trace
from treegrade.grading.authoring.rehearsal import Rehearsal


@pytest.mark.parametrize(("depth", "figures"), {1: (0.648, 0.711, 2), 3: (0.962, 1, 5), 10: (0.990, 1, 8)}.items())
def test_published_petal_figures(depth, figures):
    tree = fitted(max_depth=depth)
    assert (tree.train, tree.test, tree.leaves) == pytest.approx(figures, abs=5e-4)


def test_the_sepals_overfit_and_the_petals_do_not():
    assert [mean_test(SEPALS, depth, 200) for depth in (3, 10)] == pytest.approx([0.744, 0.685], abs=5e-4)
    assert mean_test(SEPALS, 3) - mean_test(SEPALS, 10) > 0.04
    assert mean_test(PETALS, 3) - mean_test(PETALS, 10) < 0.015


def test_every_variant_has_a_rule_to_read_two_paths_and_a_lopsided_matrix():
    data = Rehearsal(REPOSITORY, "iris_regions").setup()
    assert len(set(data.POOL)) >= 200
    for node, flowers, matrix in map(data.pick_questions, data.POOL):
        assert fitted(max_depth=10).nodes.children_left[node] > 0
        assert trace(flowers["a"]) != trace(flowers["b"])
        assert matrix[1, 2] != matrix[2, 1]


def test_a_hint_says_which_part_is_wrong():
    rehearsal = Rehearsal(REPOSITORY, "iris_regions")
    answers = rehearsal.solve("Ada") | {"path_b": [0, 2], "node_samples": "many"}
    assert rehearsal.mark("Ada", answers, "trace_test").hint.startswith("Flower b: ")
    assert rehearsal.mark("Ada", answers, "node_test").hint.startswith("The samples: ")
