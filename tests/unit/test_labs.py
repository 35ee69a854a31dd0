"""What holds for the four longer labs: the notebook alone sets each question."""

import contextlib
import re
import shutil

import nbformat
import pytest
from support import REPOSITORY

from treegrade.grading.authoring.rehearsal import Rehearsal
from treegrade.grading.course.standalone import make_standalone

ADAPTED = {
    "tuning": (
        {"DEPTHS": [1, 4, 8, None], "LEAF_SIZES": [2, 10, 30, 90], "FOLD_COUNT": 3, "TREE_SEED": 7},
        "`DEPTHS` (1, 4, 8 and None)",
        {"depth_scores_test", "split_scores_test", "leaf_scores_test", "alpha_scores_test"},
    ),
    "grow_a_tree": (
        {"DEPTHS": [1, 3, 5, 12], "FEWEST_PLANTS": 5, "UNITS_PER_METRE": 100, "WILLOW_DEPTH": 1},
        "a list of 5 to 20 tuples",
        {"sweep_test", "my_plants_test", "rescale_test", "willow_test"},
    ),
    "iris_regions": (
        {"DEPTHS": [1, 2, 4, 6], "SEPAL_DEPTHS": [2, 8], "SPLIT_COUNT": 10},
        "**depth-6** tree",
        {"depths_test", "sepals_test"},
    ),
    "mushrooms": (
        {"DEPTHS": [1, 3, 6], "CARD_DEPTH": 3, "KEY_DEPTH": 2, "SMALL_ROWS": 100, "FOLD_COUNT": 3},
        "Only 100 specimens",
        {"sweep_test", "small_sweep_test", "rules_test", "importances_test", "picture_test", "saved_model_test"},
    ),
}


@pytest.mark.parametrize("lab", ADAPTED)
def test_constants_changed_in_the_notebook_alone_change_the_questions_and_the_marks(lab, tmp_path, monkeypatch):
    constants, quoted, outdated = ADAPTED[lab]
    monkeypatch.setattr("matplotlib.pyplot.show", lambda: None)
    for folder in ("source", "checks"):
        shutil.copytree(REPOSITORY / folder, tmp_path / folder)
    notebook = nbformat.read(path := tmp_path / "source" / lab / f"{lab}.ipynb", 4)
    setup = next(cell for cell in notebook.cells if cell.id == "setup")
    for name, value in constants.items():
        setup.source, count = re.subn(rf"^{name} = .*", f"{name} = {value}", setup.source, flags=re.MULTILINE)
        assert count == 1
    nbformat.write(notebook, path)

    make_standalone(notebook, path.parent)
    assert any(quoted in cell.source for cell in notebook.cells)
    adapted = Rehearsal(tmp_path, lab)
    with contextlib.chdir(path.parent):
        right, before = adapted.solve("Ada"), Rehearsal(REPOSITORY, lab).solve("Ada")
    assert {test: adapted.mark("Ada", right, test).credit for test in adapted.tests} == dict.fromkeys(adapted.tests, 1)
    assert not [test for test in outdated if adapted.mark("Ada", before, test).credit in (1, None)]
