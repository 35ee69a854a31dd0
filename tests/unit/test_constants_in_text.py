"""A question's text quotes the set-up cell's constants, so that each stands once."""

import nbformat
import pytest
from support import REPOSITORY

from treegrade.errors import UserError
from treegrade.grading.course.standalone import make_standalone


def released(text):
    setup = nbformat.v4.new_code_cell("%run -i ../notebook_helpers.py\nSIZES = [2, 5, None]\nROWS = 1200")
    setup.metadata.nbgrader = {"grade_id": "setup", "locked": True}
    notebook = nbformat.v4.new_notebook(cells=[setup, nbformat.v4.new_markdown_cell(text)])
    make_standalone(notebook, REPOSITORY / "source/tuning")
    return notebook.cells[1].source


def test_constants_are_filled_in_and_formulas_are_left_alone():
    assert (
        released("Try {{SIZES}}, first {{SIZES[0]}}, on {{ROWS:,}} rows.")
        == "Try 2, 5 and None, first 2, on 1,200 rows."
    )
    assert released(r"$\frac{{a}}{{N}}$") == r"$\frac{{a}}{{N}}$"


def test_a_field_that_cannot_be_filled_in_is_named():
    with pytest.raises(UserError, match=r"\{\{SIZES\[3\]\}\} needs a line `SIZES = "):
        released("Try {{SIZES[3]}}.")
