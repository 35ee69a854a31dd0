"""Half a term in a new course, in the folder given. This runs on treegrade 0.1.0, not on the current code."""

import contextlib
import io
import sys
from pathlib import Path

import nbformat
from nbformat.v4 import new_code_cell, new_markdown_cell
from support import Classroom
from treegrade.lesson.simulate import Student
from treegrade.pages.live.app import create_app
from treegrade.pages.live.grader import grading

from treegrade.cli import main
from treegrade.grading.course.compile import load
from treegrade.grading.course.folder import Course
from treegrade.grading.gradebook.manual import Marker

SECOND_GINI = """\
### BEGIN HIDDEN TESTS
from treegrade import student
from treegrade.lesson import reading
from treegrade.lesson.impurity import measures

measures.check_gini(student.function("gini_again"))
assert reading.number(student.value("crate_size")) == len(student.setup().crate)
### END HIDDEN TESTS"""
RIGHT = """\
def gini_again(labels):
    return 1 - ((np.unique(labels, return_counts=True)[1] / len(labels)) ** 2).sum()


crate_size = len(crate)"""
BEST, BLANK, SLIPPED = Student("sim01", "Mei Alder", 1), Student("sim02", "", None), Student("sim03", "Bao Elm", 1)
SLIPS = {"crate_gini": "crate_gini = 0.99", "blank_1": 'blank_1 = "banana"'}


def treegrade(*arguments):
    main(arguments, standalone_mode=False)


@contextlib.contextmanager
def editing(path):
    notebook = nbformat.read(path, 4)
    yield notebook, {cell.id: cell for cell in notebook.cells}
    nbformat.write(notebook, path)


def graded_cell(name, source, **flags):
    marking = {"grade_id": name, "schema_version": 3, "grade": False, "solution": False, "locked": False, "task": False}
    return new_code_cell(source, id=name, metadata={"nbgrader": marking | flags})


def adapt():
    with editing("source/impurity/impurity.ipynb") as (notebook, cells):
        cells["gini_test"].metadata.nbgrader.points = 7
        cells["intro"].source += "\n\nOffice hours are on Tuesdays."
        cells["setup"].source = f"# Ask Dr Vantor if this cell fails.\n{cells['setup'].source.split(chr(10), 1)[1]}"
        cells["setup"].source += "\nCAMPUS = 'north'"
        cells["majority_test"].source = "# A share, not a percentage.\n" + cells["majority_test"].source
        notebook.cells = [
            cell for cell in notebook.cells if cell.id not in ("q_mse", "mse", "mse_test", "show_regression")
        ]
        notebook.cells += [
            new_markdown_cell("### Once more (2 points)\n\nWrite `gini_again`, and set `crate_size`.", id="q_again"),
            graded_cell("again", f"### BEGIN SOLUTION\n{RIGHT}\n### END SOLUTION", solution=True),
            graded_cell("again_test", SECOND_GINI, grade=True, locked=True, points=2),
        ]
    with editing("source/exit_ticket/exit_ticket.ipynb") as (_, cells):
        cells["intro"].source = "# Before you go\n\nAnswer these alone."
    config = Path("nbgrader_config.py")
    config.write_text(config.read_text().replace("timeout = 10", "timeout = 25") + "c.Sandbox.confine = False\n")
    treegrade("release", "impurity", "exit_ticket")


def work_of(student, name):
    notebook = nbformat.reads(student.fill_in(name, Path(f"release/{name}/{name}.ipynb").read_bytes()).decode(), 4)
    for cell in notebook.cells:
        if cell.id == "again" and student is BEST:
            cell.source = RIGHT
        elif cell.id in SLIPS and student is SLIPPED:
            cell.source = SLIPS[cell.id]
    return nbformat.writes(notebook).encode()


def grade_and_mark(course, name):
    for student in (BEST, BLANK, SLIPPED):
        course.submitted(name, student.id).mkdir(parents=True)
        (course.submitted(name, student.id) / f"{name}.ipynb").write_bytes(work_of(student, name))
    treegrade("grade", name, "--jobs", "1")
    questions = load(course, name).questions
    for question in (question for question in questions if question.written or question == questions[0]):
        marker = Marker(course, name, question)
        marker.give({key: manual.version for key, manual in marker.read().items()}, 0.5, "See me.")


def teach_live(course, name):
    with grading(course, name, print) as grader:
        browser = create_app(grader, ["127.0.0.1"]).test_client()
        browser.get("/", query_string={"code": grader.journal.controls.code})
        work = io.BytesIO(work_of(BEST, name))
        browser.post("/", data={"name": "The Stumps", "notebook": (work, f"{name}.ipynb")})
        while grader.behind:
            grader.step()


def grade_an_ordinary_course(folder):
    room = Classroom(folder).create(config="c.Sandbox.confine = False")
    room.hand_in("ann", room.solved())
    room.grade()


if __name__ == "__main__":
    grade_an_ordinary_course(Path(sys.argv[1]).with_name("ordinary"))
    treegrade("new", sys.argv[1])
    with contextlib.chdir(sys.argv[1]):
        adapt()
        grade_and_mark(Course.open(), "impurity")
        grade_and_mark(Course.open(), "exit_ticket")
        teach_live(Course.open(), "terrible_tree")
        for name in ("impurity", "exit_ticket", "terrible_tree"):
            treegrade("export", name, "-o", f"{name}-before.csv")
        # Handed out and done, but not handed in until after the upgrade.
        Path("late.ipynb").write_bytes(work_of(BEST, "tree_detective"))
