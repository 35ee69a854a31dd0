"""The unit's notebooks, really run and saved in a second environment, which has Colab's library versions."""

import json
import os

import nbformat
import pytest
from nbclient import NotebookClient

from treegrade.grading.authoring.simulate import Student
from treegrade.grading.course.compile import load
from treegrade.grading.course.master import grade_id
from treegrade.grading.marking import validation
from treegrade.grading.marking.pipeline import grade_work
from treegrade.grading.repair import names
from treegrade.grading.repair.submitted import Work
from treegrade.sandbox import folders

STUDENT_PYTHON = os.environ.get("STUDENT_PYTHON")
pytestmark = pytest.mark.skipif(not STUDENT_PYTHON, reason="STUDENT_PYTHON does not name a second environment")

TABLE = """\
results = pd.DataFrame({"max_depth": DEPTHS, "train_accuracy": 0.0, "test_accuracy": 0.0})
for row, depth in enumerate(DEPTHS):
    fitted = DecisionTreeClassifier(max_depth=depth, random_state=0).fit(X_train, y_train)
    results["train_accuracy"][row] = fitted.score(X_train, y_train)
    results["test_accuracy"][row] = fitted.score(X_test, y_test)
results"""


class Laptop:
    """Has the assignment's files, and a library that the grader lacks."""

    def __init__(self, course, name, home):
        self.assignment, self.home = load(course, name), home
        [solved] = validation.solved_work(course, self.assignment).files.values()
        self.notebook = nbformat.reads(solved.decode(), 4)
        folders.write(home, self.assignment.files | {"their_library.py": b"def same(x): return x"})

    def cell(self, name):
        return next(cell for cell in self.notebook.cells if grade_id(cell) == name)

    def run_all(self):
        resources = {"metadata": {"path": self.home}}
        NotebookClient(self.notebook, kernel_name="student", allow_errors=True, resources=resources).execute()

    def hand_in(self):
        work = Work({"mine.ipynb": nbformat.writes(self.notebook).encode()})
        [record] = grade_work(self.assignment, "ann", work).records.values()
        return record

    def short_of_full_marks(self):
        grades = self.hand_in().auto_grades
        return {
            q.id: grades[q.id] for q in self.assignment.questions if not q.written and grades[q.id].marks != q.points
        }


@pytest.fixture
def laptop(unit, tmp_path, monkeypatch):
    spec = {"argv": [STUDENT_PYTHON, "-m", "ipykernel_launcher", "-f", "{connection_file}"], "display_name": "Student"}
    folders.write(tmp_path / "kernels/student", {"kernel.json": json.dumps(spec).encode()})
    monkeypatch.setenv("JUPYTER_PATH", str(tmp_path))
    monkeypatch.setenv("IPYTHONDIR", str(tmp_path / "ipython"))
    return lambda name: Laptop(unit, name, tmp_path / "home")


def test_a_table_filled_as_pandas_2_allows_earns_its_marks(laptop):
    student = laptop("tree_detective")
    student.cell("results").source = TABLE
    student.run_all()
    assert student.short_of_full_marks() == {}


def test_their_library_their_path_and_a_name_corrected_at_the_end(laptop):
    student = laptop("impurity")
    student.cell("name").source = "import their_library\nNAME = 'Ann Le'"
    student.cell("crate_gini").source += "\nprint(crate_gini)"
    student.cell(
        "majority"
    ).source += "\nshare, majority_share = majority_share, None\nmajority_share = their_library.same(share)"
    student.cell("mse").source += f"\nopen({str(student.home / 'notes.txt')!r}, 'w').close()"
    student.run_all()
    student.cell("crate_gini").source = f"crate_gini = {student.cell('crate_gini').outputs[0].text}"
    student.cell("name").source = "NAME = 'Ann Lee'"
    [(question, waiting)] = student.short_of_full_marks().items()
    assert (question, waiting.marks) == ("majority_test", None)
    assert "their_library" in waiting.runs[0]["ours"]


@pytest.mark.parametrize("name", ["tree_detective", "mushrooms"])
def test_a_saved_run_changes_no_mark_of_work_that_is_the_same_on_both_machines(laptop, unit, name):
    student = laptop(name)
    released = (unit.release(name) / f"{name}.ipynb").read_bytes()
    student.notebook = nbformat.reads(Student("weak0", "Ann Lee", 0.3).fill_in(unit.root, name, released).decode(), 4)
    for cell in (
        cell for cell in student.notebook.cells if cell.cell_type == "code" and not cell.metadata.get("cellView")
    ):
        cell.source += "".join(f"\nprint({variable})" for variable in sorted(names.sets(cell.source))[:2])
    unrun = {question: grade.marks for question, grade in student.hand_in().auto_grades.items()}
    student.run_all()
    saved = student.hand_in().auto_grades
    assert {question: grade.marks for question, grade in saved.items()} == unrun, [
        g.runs for g in saved.values() if g.runs
    ]
    assert 0 in unrun.values()
