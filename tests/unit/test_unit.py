"""What holds for all eight assignments."""

import json
import os
import re
import shutil

import nbformat
import pytest
from nbclient import NotebookClient
from nbgrader.utils import is_solution
from support import REPOSITORY, Classroom, nbgrader_command
from unit.student_kernel import cells_of

from treegrade.errors import UserError
from treegrade.grading.course.compile import compile_source, load
from treegrade.grading.course.folder import Course
from treegrade.grading.marking import validation
from treegrade.grading.marking.pipeline import grade_work
from treegrade.sandbox import folders

ASSIGNMENTS = sorted(path.parent.name for path in REPOSITORY.glob("source/*/*.ipynb"))
STUDENT_PYTHON = os.environ.get("STUDENT_PYTHON")


def automatic_points(assignment):
    return sum(question.points for question in assignment.questions if not question.written)


@pytest.mark.parametrize("name", ASSIGNMENTS)
def test_the_committed_release_is_what_source_compiles_to(compiled, name):
    course, _ = compiled(name)
    committed = folders.read(REPOSITORY / "release" / name, 10**8, 100, lambda name: name.startswith("."))
    assert committed == compile_source(course, name).files, "Run `treegrade release`."


@pytest.mark.parametrize("name", ASSIGNMENTS)
def test_every_notebook_works_in_the_same_way(name):
    cells = cells_of("release", name)
    assert cells["how_to_work"].source == (REPOSITORY / "source/how_to_work.md").read_text().strip()
    assert [*cells][-1] == "still_empty"
    for cell in cells.values():
        is_folded = cell.metadata.get("jupyter", {}).get("source_hidden", False)
        assert is_folded == (cell.metadata.get("cellView") == "form") == cell.source.startswith("# @title "), cell.id
        assert not re.search(r"%run|\{\{[A-Z]", cell.source), cell.id
        if is_solution(cell) and cell.cell_type == "code":
            assert not re.search(r"(?m)^(pass|\s*\.\.\.)", cell.source), f"{cell.id} has a second place to type"


def test_nbgraders_own_generate_makes_the_same_release(compiled, tmp_path):
    root = shutil.copytree(compiled("tree_detective")[0].root, tmp_path / "course")
    (root / "gradebook").mkdir(exist_ok=True)
    nbgrader_command(root, "generate_assignment", "tree_detective")
    path = "release/tree_detective/tree_detective.ipynb"
    assert (root / path).read_bytes() == (REPOSITORY / path).read_bytes()


def test_a_missing_shared_file_is_named(compiled, tmp_path):
    root = shutil.copytree(compiled("exit_ticket")[0].root, tmp_path / "course")
    (root / "source/notebook_helpers.py").unlink()
    with pytest.raises(UserError, match=r"needs .*notebook_helpers\.py, which is missing"):
        compile_source(Course.open(root), "exit_ticket")


@pytest.mark.parametrize("name", ASSIGNMENTS)
def test_the_release_gives_nothing_away(unit, name):
    source = nbformat.read(unit.source(name) / f"{name}.ipynb", 4)
    released = "\n".join(cell.source for cell in nbformat.read(unit.release(name) / f"{name}.ipynb", 4).cells)
    assert not any(cell.get("outputs") for cell in source.cells)
    assert not any(word in released for word in ("SOLUTION", "HIDDEN TESTS", "Rubric", "from treegrade"))
    for cell in filter(is_solution, source.cells):
        solution = cell.source.partition("### BEGIN SOLUTION")[2].partition("### END SOLUTION")[0] or cell.source
        assert solution.strip() not in released


@pytest.mark.parametrize("name", ASSIGNMENTS)
def test_every_test_is_judged_and_the_stated_points_are_true(unit, name):
    assignment = load(unit, name)
    [master] = assignment.masters.values()
    assert set(master.judged) == {question.id for question in assignment.questions if not question.written}
    assert f"{assignment.points:g} points" in master.cells[0].source


@pytest.mark.parametrize("name", ASSIGNMENTS)
def test_the_solution_earns_every_point_and_the_blank_none_by_either_door(unit, name, tmp_path):
    ours = Classroom(shutil.copytree(unit.root, tmp_path / "ours"), name)
    assignment = ours.assignment
    for student, work in (("ann", validation.solved_work(unit, assignment)), ("bo", validation.blank_work(assignment))):
        folders.write(ours.course.submitted(name, student), work.files)
    theirs = Classroom(shutil.copytree(ours.root, tmp_path / "theirs"), name)
    nbgrader_command(theirs.root, "autograde", name)
    for results in (ours.grade(), theirs.results()):
        assert (results["ann"].score, results["bo"].score) == (automatic_points(assignment), 0)
        assert {mark.auto_grade.mistake for mark in results["bo"].marks.values()} == {"Not answered"}
    graded = nbformat.read(ours.course.autograded(name, "ann") / f"{name}.ipynb", 4)
    assert not [output for cell in graded.cells for output in cell.get("outputs", []) if output.output_type == "error"]


@pytest.mark.skipif(not STUDENT_PYTHON, reason="STUDENT_PYTHON does not name a Python with student-requirements.txt")
@pytest.mark.parametrize("name", ASSIGNMENTS)
def test_the_solution_runs_with_a_students_libraries_and_its_answers_are_accepted(unit, name, tmp_path, monkeypatch):
    spec = {"argv": [STUDENT_PYTHON, "-m", "ipykernel_launcher", "-f", "{connection_file}"], "display_name": "Student"}
    folders.write(tmp_path / "kernels/student", {"kernel.json": json.dumps(spec).encode()})
    monkeypatch.setenv("JUPYTER_PATH", str(tmp_path))
    assignment = load(unit, name)
    solved = validation.solved_work(unit, assignment)
    folders.write(tmp_path, assignment.files)
    notebook = nbformat.reads(solved.files[f"{name}.ipynb"].decode(), 4)
    NotebookClient(notebook, kernel_name="student", resources={"metadata": {"path": tmp_path}}).execute()

    assignment.masters[name].released.metadata.kernelspec.name = "student"
    assert validation.solution_failures(assignment, grade_work(assignment, "ann", solved)) == []
