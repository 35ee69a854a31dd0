"""The mushroom lab reproduces its published figures, and marks fairly."""

import contextlib

import matplotlib.style
import numpy as np
import pytest
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from support import REPOSITORY

from checks import mushrooms
from treegrade.grading.authoring.rehearsal import Rehearsal

REHEARSAL = Rehearsal(REPOSITORY, "mushrooms")
del REHEARSAL.steps["picture"]  # Drawing is slow, so only the tests of the picture do it.


@pytest.fixture(scope="module")
def solved():
    with contextlib.chdir(REHEARSAL.folder):
        return REHEARSAL.solve("Ada")


def published(*figures):
    return pytest.approx(figures, abs=0.00005)


def test_subset(solved):
    assert solved["specimens"]["class"].value_counts().to_dict() == {"edible": 842, "poisonous": 783}
    assert (len(solved["X_train"]), len(solved["X_test"])) == (1218, 407)
    assert round(solved["root_gini"], 4) == 0.4993


def test_a_deep_tree_does_not_overfit(solved):
    assert solved["train_scores"] == published(0.8054, 0.9048, 0.9622, 0.9836, 0.9885, 1, 1)
    assert solved["test_scores"] == published(0.7641, 0.8993, 0.9607, 0.9779, 0.9853, 1, 1)
    assert [solved[f"full_{fact}"] for fact in ("train", "test", "depth", "leaves")] == [1, 1, 8, 20]


def test_sixty_rows_overfit(solved):
    assert solved["small_train_scores"] == published(0.8167, 0.95, *[1] * 5)
    assert solved["small_test_scores"] == published(0.7273, 0.8968, *[0.9435] * 5)


def test_importances_depend_on_the_encoding(solved):
    top = solved["importances"].nlargest(6)
    assert list(top.index) == ["gill-color", "population", "spore-print-color", "gill-size", "odor", "stalk-shape"]
    assert list(top) == published(0.3951, 0.1768, 0.1621, 0.1431, 0.0407, 0.0343)
    assert (solved["onehot_top"], round(solved["onehot_share"], 2)) == ("odor_none", 0.62)


def test_cross_validation(solved):
    assert solved["cv_scores"] == published(0.8054, 0.9047, 0.9622, 0.9803, 0.9828, 0.9943, 0.9943)
    assert solved["best_depth"] == 8


def test_the_judge_has_the_rows_that_the_notebook_builds(solved):
    lab = mushrooms.lab((REHEARSAL.folder / "mushrooms.csv").read_bytes(), REHEARSAL.setup())
    for part in ("train", "test", "small"):
        X, y = getattr(lab, part)
        assert np.array_equal(X, solved[f"X_{part}"]) and np.array_equal(y, solved[f"y_{part}"])


def test_the_best_depth_of_a_wrong_table_keeps_its_marks(solved):
    answers = solved | {"cv_scores": [0.5, 0.6, 0.9, 0.7, 0.6, 0.5, 0.5], "best_depth": 3}
    assert REHEARSAL.mark("Ada", answers, "cross_validation_test").credit == 0.25


@pytest.mark.parametrize("junk", ["text", float("nan"), 10**400, [[1, 2], [3]], {"a": None}, ["x"] * 7, object()])
def test_junk_is_a_named_mistake_and_earns_nothing(solved, junk):
    answers = dict.fromkeys(solved, junk) | dict.fromkeys(("saved_picture", "saved_predictions"), lambda: junk)
    for test in REHEARSAL.tests:
        verdict = REHEARSAL.mark("Ada", answers, test)
        assert verdict.credit == 0 and verdict.mistake, (test, verdict)


def drawn(solved, drawing):
    """The variables after a student has drawn this on `ax` and saved it."""
    figure = Figure(figsize=(9, 4))
    FigureCanvasAgg(figure)
    exec(drawing, solved | {"ax": figure.subplots(), "figure": figure})
    figure.savefig(solved["PICTURE_FILE"])
    return solved


@pytest.mark.parametrize(
    ("style", "drawing"),
    [
        ("default", "plot_tree(short_tree, filled=True, fontsize=4, ax=ax); figure.set_size_inches(20, 10)"),
        ("default", "plot_tree(short_tree, filled=True, rounded=True, proportion=True, ax=ax); figure.set_dpi(40)"),
        ("dark_background", "plot_tree(short_tree, filled=True, ax=ax); ax.set_title('Key', color='red')"),
    ],
)
def test_the_right_tree_earns_the_pictures_mark_in_any_style(solved, style, drawing):
    with matplotlib.style.context(style):
        assert REHEARSAL.mark("Ada", drawn(solved, drawing), "picture_test").credit == 1


@pytest.mark.parametrize(
    "drawing",
    [
        "ax.imshow(np.random.RandomState(0).rand(40, 40, 3))",
        "ax.plot(test_scores)",
        "plot_tree(DecisionTreeClassifier(max_depth=1).fit(X_train, y_train), filled=True, ax=ax)",
        "plot_tree(key_tree, filled=True, ax=ax)",
    ],
)
def test_no_other_picture_earns_it(solved, drawing):
    verdict = REHEARSAL.mark("Ada", drawn(solved, drawing), "picture_test")
    assert (verdict.credit, verdict.mistake) == (0, "Not a picture of that tree")


@pytest.mark.parametrize("forged", [[0, 1, 2], [(0, 1, 2), (3, 4, 5), (6, 7, 8)], np.eye(3), [[1, 2], [3]]])
def test_replacing_the_helper_earns_nothing(forged):
    verdict = REHEARSAL.mark("Ada", {"saved_picture": lambda: forged}, "picture_test")
    assert (verdict.credit, verdict.mistake) == (0, "Not a picture of that tree")
