"""A course's checks/ folder: who can reach it, and what an edit does."""

import shutil

import nbformat
import pytest
from nbclient import NotebookClient
from support import Classroom, answer, check

from treegrade.grading.marking.pipeline import grade_work
from treegrade.grading.repair.submitted import Work
from treegrade.judge.current import PASSED
from treegrade.sandbox import confine, folders

HIDDEN = "from treegrade import checks\nchecks.lab_1.total()"
LAB = b"""\
from checks.shared.key import RIGHT
from treegrade import student
def total():
    assert student.value("total") == RIGHT + int(student.file("checks/lab-1/more.txt")), "Add again."
"""


def course_with_key(root, right, config=""):
    files = {"lab-1/__init__.py": LAB, "lab-1/more.txt": b"1", "shared/key.py": f"RIGHT = {right - 1}".encode()}
    folders.write(root / "checks", files)
    cells = [answer("total", "total = 6"), check("total_test", 1, "", HIDDEN)]
    return Classroom(root, "lab-1").create(cells, config, files={})


def marked(room, source):
    work = Work({"hw.ipynb": room.blank().set("total", source).encode()})
    return grade_work(room.assignment, "ann", work).records["hw"].auto_grades["total_test"]


def test_two_courses_in_one_process_each_use_their_own_checks(tmp_path):
    six, seven = course_with_key(tmp_path / "six", 6), course_with_key(tmp_path / "seven", 7)
    assert [marked(room, "total = 6").marks for room in (six, seven, six)] == [1, 0, 1]


def test_without_its_checks_a_question_waits(tmp_path):
    room = course_with_key(tmp_path, 41)
    shutil.rmtree(tmp_path / "checks")
    assert "checks/ folder has no Python file or folder named lab_1" in marked(room, "total = 41").review


def test_an_edit_regrades_only_what_it_bears_on(tmp_path):
    room = course_with_key(tmp_path, 6)
    Classroom(tmp_path, "other").create()
    room.hand_in("ann", room.blank().set("total", "total = 7"))
    assert room.grade()["ann"].score == 0
    before = room.assignment.tests_digest
    folders.write(tmp_path / "checks", {"other/__init__.py": b"RIGHT = 6", "lab-1/answers.toml": b"# None yet."})
    assert room.assignment.tests_digest == before
    (tmp_path / "checks/shared/key.py").write_text("from checks.other import RIGHT")
    assert room.grade()["ann"].score == 1


def test_a_fault_in_a_check_names_its_line(tmp_path):
    room = course_with_key(tmp_path, 6)
    (tmp_path / "checks/shared/key.py").write_text("\nRIGHT = 1 / 0")
    assert "(checks/shared/key.py, line 2)" in marked(room, "total = 6").review


@pytest.mark.skipif(confine.unavailable(), reason="This machine cannot confine a kernel")
def test_students_cannot_read_the_checks(tmp_path):
    folders.write(tmp_path / "data", {"open.txt": b"6"})
    room = course_with_key(tmp_path, 6, "c.Sandbox.readable = ['data', 'checks']")
    assert marked(room, f"total = int(open({str(tmp_path / 'data/open.txt')!r}).read())").marks == 1
    denied = f"try:\n    open({str(tmp_path / 'checks/shared/key.py')!r})\nexcept PermissionError:\n    total = 6"
    assert marked(room, denied).marks == 1
    assert [path.name for path in (tmp_path / "release").rglob("*.*")] == ["hw.ipynb"]


def test_in_the_source_notebook_a_test_says_that_it_passes_and_sees_an_edit(tmp_path):
    room = course_with_key(tmp_path, 6)
    notebook = nbformat.read(room.root / "source/lab-1/hw.ipynb", 4)
    edit = "import pathlib; pathlib.Path('../../checks/shared/key.py').write_text('RIGHT = 0');"
    notebook.cells += [nbformat.v4.new_code_cell(source) for source in (edit, notebook.cells[1].source)]
    NotebookClient(notebook, allow_errors=True, resources={"metadata": {"path": room.root / "source/lab-1"}}).execute()
    _, passed, edited, failed = (cell.outputs for cell in notebook.cells)
    assert ([output.text for output in passed], edited) == ([f"{PASSED}\n"], [])
    assert [output.evalue for output in failed] == ["Add again."]


def test_checks_reach_a_dask_worker_that_has_no_course_folder(tmp_path):
    distributed = pytest.importorskip("distributed")
    room = course_with_key(tmp_path, 41)
    assignment, work = room.assignment, Work({"hw.ipynb": room.blank().set("total", "total = 41").encode()})
    shutil.rmtree(tmp_path / "checks")
    with distributed.LocalCluster(n_workers=1, host="127.0.0.1", dashboard_address=None) as cluster:
        outcome = cluster.get_client().submit(grade_work, assignment, "ann", work).result()
    assert outcome.records["hw"].auto_grades["total_test"].marks == 1
