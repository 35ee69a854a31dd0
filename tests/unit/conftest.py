import shutil
from functools import cache

import nbformat
import pytest
from support import REPOSITORY

from treegrade.grading.course.compile import compile_source
from treegrade.grading.course.folder import Course
from treegrade.grading.course.master import grade_id
from treegrade.grading.marking import validation
from treegrade.grading.marking.pipeline import grade_work
from treegrade.grading.repair.submitted import Work


@pytest.fixture(scope="session")
def compiled(tmp_path_factory):
    """`compiled(name)` is the course and that assignment, compiled from the repository's source."""
    root = tmp_path_factory.mktemp("lesson")
    shutil.copytree(REPOSITORY / "source", root / "source")
    shutil.copytree(REPOSITORY / "checks", root / "checks")
    shutil.copy(REPOSITORY / "nbgrader_config.py", root)
    course = Course.open(root)
    return cache(lambda name: (course, compile_source(course, name).assignment(course, name)))


@pytest.fixture(scope="session")
def mark(compiled):
    """`mark(name, {answer cell: source})` grades the solution with those answers in it, in the real sandbox.

    It returns each question's auto_grade by id. Plots are left out, and with `until` all that follows that cell.
    """

    def mark(name, answers, student="Ada Lovelace", until=None):
        course, assignment = compiled(name)
        [(filename, content)] = validation.solved_work(course, assignment).files.items()
        notebook = nbformat.v4.reads(content)
        for cell in notebook.cells:
            cell.source = ({"name": f"NAME = {student!r}"} | answers).get(grade_id(cell), cell.source)

        def leave_out(notebook, resources):
            ended = False
            for cell in notebook.cells:
                if ended or "plot" in cell.metadata.get("tags", []):
                    cell.metadata.tags = ["skip-execution"]
                ended = ended or grade_id(cell) == until
            return notebook, resources

        assignment.config.Autograde.sanitize_preprocessors = [leave_out]
        [record] = grade_work(
            assignment, "ada", Work({filename: nbformat.v4.writes(notebook).encode()})
        ).records.values()
        assert not record.held
        return record.auto_grades

    return mark
