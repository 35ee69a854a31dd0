"""A submission holds the run that the student saved. Where ours differs, the fault may be ours."""

import shutil

import pytest
from support import DOUBLE, TOTAL, Classroom, answer, check, homework, locked

from treegrade.grading.gradebook.names import is_own, name_remarks
from treegrade.grading.marking.pipeline import grade_work
from treegrade.grading.repair.submitted import Work

WRONG = "def double(x):\n    return x + 3"
SETUP = """\
name = str(globals().get("NAME", "")).strip()
secret = len(name.replace(" ", ""))
print(f"Data ready for {name}." if name else "NAME is empty.")"""
JUDGED = "from treegrade import student\nassert student.value('length') == student.setup().secret"


def ran(work, **printed):
    """As saved after Run All. A value is what that cell printed, or the name of its error."""
    for each in (each for each in work.cells if each["cell_type"] == "code"):
        text = printed.get(each["id"], "")
        output = {"output_type": "stream", "name": "stdout", "text": text}
        if text.endswith(("Error", "Interrupt")):
            output = {"output_type": "error", "ename": text, "evalue": "", "traceback": []}
        each.update(execution_count=1, outputs=[output] if text else [])
    return work


@pytest.fixture(scope="module")
def sums(tmp_path_factory):
    return Classroom(tmp_path_factory.mktemp("sums")).create(config="c.Execute.timeout = 1")


@pytest.fixture(scope="module")
def named(tmp_path_factory):
    cells = [answer("name", 'NAME = ""'), locked("setup", SETUP), answer("length", "length = None")]
    return Classroom(tmp_path_factory.mktemp("named")).create([*cells, check("length_test", 1, "", JUDGED)])


def record(room, work):
    return grade_work(room.assignment, "ann", Work({"hw.ipynb": work.encode()})).records["hw"]


@pytest.mark.parametrize(
    "source",
    [
        f"import seaborn, sympy, plotly, graphviz\nfrom tqdm import tqdm\n{TOTAL}",
        TOTAL.replace("numbers", "/home/ann/Downloads/numbers"),
        TOTAL.replace("'numbers", r"r'C:\Users\ann\numbers"),
        "import numpy as np\ntotal = np.loadtxt('/content/drive/MyDrive/numbers.txt').sum()",
        "import pandas as pd\ntotal = pd.read_csv('~/data/numbers.txt', header=None)[0].sum()",
        "from pathlib import Path\n(p := Path('/Users/ann/six.txt')).write_text('6')\ntotal = int(p.read_text())",
        "import pandas as pd\nt = pd.DataFrame({'n': [0]})\nt['n'][0] = 6\ntotal = t.n[0]",
        "import numpy as np\ntotal = float(np.array([6]))",
    ],
)
def test_what_is_common_on_a_students_machine_works_with_no_saved_run(sums, source):
    assert record(sums, sums.solved().set("total", source)).auto_grades["total_test"].marks == 2


@pytest.mark.parametrize(
    ("source", "printed"),
    [
        (f"import only_on_their_machine\n{TOTAL}", ""),
        (f"import os\nos.chdir('/Users/ann/week 3')\n{TOTAL}", ""),
        (f"input('Press Enter')\n{TOTAL}", ""),
        (f"%%time\nimport only_on_their_machine\n{TOTAL}", "Wall time: 1 ms"),
        ("total = int(input('Total? '))", "Total?  6\n"),
        (f"import time\ntime.sleep(1.6)\n{TOTAL}", ""),
    ],
)
def test_a_cell_that_ran_for_the_student_is_given_its_chance(sums, source, printed):
    assert record(sums, ran(sums.solved().set("total", source), total=printed)).auto_grades["total_test"].marks == 2


@pytest.mark.parametrize(
    ("source", "printed", "needs"),
    [
        ("import their_sums\ntotal = their_sums.add(1, 2, 3)", "", "their_sums"),
        ("total = int(open('/Users/ann/other.txt').read())", "", "c.Sandbox.readable"),
        ("total = left_from_a_deleted_cell", "", ""),
        ("total = 5\nprint(total)", "6\n", ""),
        ("total = 5", "", ""),  # The visible test passed for them.
    ],
)
def test_a_question_waits_where_the_two_runs_part(sums, source, printed, needs):
    grades = record(sums, ran(sums.solved().set("total", source), total=printed)).auto_grades
    assert (grades["double_test"].marks, grades["total_test"].marks) == (3, None)
    assert needs in grades["total_test"].needs
    assert all(run["saved"] != run["ours"] for run in grades["total_test"].runs) and grades["total_test"].runs


@pytest.mark.parametrize(
    ("source", "printed"),
    [
        (WRONG, {"double_test": "AssertionError"}),
        ("def double(x):\n    return x * x", {}),  # Only the hidden part fails.
        (f"import only_on_their_machine\n{WRONG}", {"double_test": "AssertionError"}),
        (
            f"{WRONG}\nprint(double(1), object())",
            {"double": "4 <object object at 0x1>", "double_test": "AssertionError"},
        ),
        (f"{WRONG}\nimport random\nprint(random.random())", {"double": "0.1", "double_test": "AssertionError"}),
        (f"import nowhere\n{DOUBLE}", {"double": "ModuleNotFoundError", "double_test": "NameError"}),
        ("while True: pass", {"double": "KeyboardInterrupt", "double_test": "NameError"}),
    ],
)
def test_work_that_is_wrong_on_both_machines_waits_for_nobody(sums, source, printed):
    work = ran(sums.solved().set("double", source).add("import unrelated"), **printed)
    assert record(sums, work).auto_grades["double_test"].marks == 0


@pytest.mark.parametrize(
    ("name", "setup", "greeting", "judged_as"),
    [
        ("NAME = input('Name: ')", "", "Data ready for Ann Lee.", "Ann Lee"),
        ("import nowhere\nNAME = 'Ann Lee'", "", None, "Ann Lee"),
        ("NAME = ''", "NAME = 'Ann Lee'\n", None, "Ann Lee"),
        ("NAME = 'Ann Leeds'", "", "Data ready for Ann Lee.", "Ann Lee"),
        ("NAME = 'Ann Lee'", "", "Data ready for Somebody Earlier.", "Ann Lee"),
        ("NAME = 'Ann Lee'", "", "NAME is empty.", "Ann Lee"),
    ],
)
def test_work_is_judged_on_the_data_that_the_student_saw(named, name, setup, greeting, judged_as):
    work = named.blank().set("name", name).set("setup", setup + SETUP).set("length", "length = 6")
    found = record(named, ran(work, setup=greeting) if greeting else work)
    assert (found.auto_grades["length_test"].marks, found.name) == (1, judged_as)


@pytest.mark.parametrize(
    ("answered", "added", "after", "count", "marks"),
    [
        ("total = 5", "total = 6", "total_test", 3, None),  # Corrected below the test.
        ("total = 5", "total = 7", "total_test", 3, 0),
        ("total = 6", "total = 7", "total_test", 3, 2),
        ("total = 6", "total = 5", "total", 1, None),  # A first try, left below the answer.
        ("total = 6", "total = 5", "total", 3, 0),
        (
            "total = math.factorial(3)",
            "math = type('M', (), {'factorial': abs})",
            "double_test",
            3,
            None,
        ),  # Run after the answer.
        ("total = math.factorial(3)", "math = type('M', (), {'factorial': abs})", "double_test", 1, 0),
    ],
)
def test_a_question_waits_if_it_is_right_in_the_order_that_they_meant(sums, answered, added, after, count, marks):
    work = sums.solved().set("total", answered).add(added, after=after)
    if marks == 0:
        ran(work, total_test="AssertionError")
    work.cells[work.at(after) + 1]["execution_count"] = count
    work.cells[work.at("total")]["execution_count"] = 2
    grade = record(sums, work).auto_grades["total_test"]
    assert grade.marks == marks and (marks is not None or added in grade.review)


def test_a_call_of_their_own_shows_that_the_answer_worked_for_them(sums):
    work = ran(sums.solved().set("double", "def double(x):\n    return two * x").add("double(5)", after="double"))
    work.cells[work.at("double_test")]["execution_count"] = None
    [run] = record(sums, work).auto_grades["double_test"].runs
    assert run["source"] == "double(5)" and "NameError" in run["ours"]


@pytest.mark.parametrize(("shown", "marks"), [("6\n", 2), ("NameError", 0)])
def test_a_silent_cell_saved_by_colab_ran_if_a_later_one_used_it(sums, shown, marks):
    work = sums.solved().set("total", f"import only_on_their_machine\n{TOTAL}").add("print(total)", after="total")
    for each in ran(work, **{work.cells[work.at("total") + 1]["id"]: shown}).cells:
        each["execution_count"] = None
    assert record(sums, work).auto_grades["total_test"].marks == marks


def test_a_word_in_a_long_set_up_cell_ties_no_answer_to_a_variable(tmp_path):
    cells = homework()
    cells[1] = locked("setup", f"import math\nADVICE = 'Try again. {' ' * 20_000}'")
    room = Classroom(tmp_path).create(cells)
    work = room.solved().add("again = open('/Users/ann/other.txt')").set("total", "total = math.e")
    assert record(room, ran(work, total_test="AssertionError")).auto_grades["total_test"].marks == 0


def test_a_name_that_cannot_be_known_costs_nothing_unseen(named):
    work = named.blank().set("name", "NAME = input()").set("length", "length = 6")
    assert record(named, work).auto_grades["length_test"].marks is None


def test_empty_and_foreign_names_are_told_to_the_instructor(named, tmp_path):
    for student, name in {"alee": "Ann Lee", "bcole": "", "cdunn": "Petra Lastyear", "dshaw": "D. Shaw"}.items():
        named.hand_in(student, named.blank().set("name", f"NAME = {name!r}").set("length", "length = secret"))
    said = named.run("grade")
    remarks = name_remarks(named.course, named.assignment, list(named.results().values()))
    assert (remarks.empty, remarks.foreign) == (["bcole"], {"cdunn": "Petra Lastyear"})
    assert "empty name: bcole" in said and 'cdunn ("Petra Lastyear")' in said


def test_an_id_in_place_of_a_name_makes_no_name_foreign(named, tmp_path):
    room = Classroom(shutil.copytree(named.root, tmp_path / "course", ignore=shutil.ignore_patterns("submitted")))
    (folder := tmp_path / "inbox/mquill").mkdir(parents=True)
    (folder / "hw.ipynb").write_bytes(room.blank().set("name", "NAME = 'Mara Quill'").encode())
    room.run("collect", "ps", folder.parent)
    assert "Mara Quill" not in room.run("grade")


@pytest.mark.parametrize(
    "typed", ["quill, mara", "Mará Quil", "M. Quill", "Mara", "mquill", "Mara J Quill 4101", "Mimi Quill"]
)
def test_ways_to_write_ones_own_name(typed):
    assert is_own(typed, "Mara Quill", "mquill")


@pytest.mark.parametrize("typed", ["Mara Lastyear", "Petra Quill", "x", "Instructor"])
def test_names_that_are_anothers(typed):
    assert not is_own(typed, "Mara Quill", "mquill")


@pytest.mark.parametrize(
    ("source", "mistake", "hint"),
    [
        ("def double(x)\n    return 2 * x", "Stops with SyntaxError", "line 1"),
        (f"import nowhere\n{DOUBLE}", "Stops with ModuleNotFoundError", "`nowhere`"),
        (f"%%capture\nimport nowhere\n{DOUBLE}", "Stops with ModuleNotFoundError", "`nowhere`"),
        (f"while True: pass\n{DOUBLE}", "Never finishes", "loop"),
    ],
)
def test_the_first_cause_is_named_in_every_question_that_it_costs(sums, source, mistake, hint):
    grades = record(sums, sums.solved().set("double", source).set("total", "total = double(3)")).auto_grades
    for grade in (grades["double_test"], grades["total_test"]):
        assert (grade.marks, grade.mistake, grade.cause) == (0, mistake, "double")
        assert hint in grade.hint


def test_an_error_after_the_answer_is_not_its_cause(sums):
    grade = record(sums, sums.solved().set("double", f"{WRONG}\nplot(1)")).auto_grades["double_test"]
    assert (grade.mistake, grade.cause) == ("AssertionError", "")


def test_a_test_that_echoes_an_earlier_one_points_to_it(tmp_path):
    tests = [check("first", 1, "assert double(1) == 2\nfour = double(2)"), check("second", 1, "assert four == 4")]
    room = Classroom(tmp_path).create([*homework()[:4], *tests])
    grade = record(room, room.blank().set("double", WRONG)).auto_grades["second"]
    assert (grade.mistake, grade.cause) == ("Needs an earlier question", "first")


@pytest.mark.parametrize(
    "source",
    [
        "class Any:\n    def __eq__(self, other):\n        return True\ntotal = Any()",
        "total = type('T', (), {'__eq__': lambda *both: True})()",
        "from unittest.mock import ANY\ntotal = ANY",
        "from unittest import mock as m\ntotal = m.ANY",
        "class Any(int):\n    __eq__ = lambda *both: 1 == 1\ntotal = Any()",
    ],
)
def test_an_always_equal_object_goes_to_review(sums, source):
    grades = record(sums, sums.solved().set("total", source)).auto_grades
    assert (grades["double_test"].marks, grades["total_test"].marks) == (3, None)


@pytest.mark.parametrize("patch", ["math.isclose = lambda *a: True", "setattr(math, 'isclose', max)"])
def test_a_replaced_helper_goes_to_review(sums, patch):
    grades = record(sums, sums.solved().set("double", f"{patch}\ndef double(x): return 4")).auto_grades
    assert (grades["double_test"].marks, grades["total_test"].marks) == (None, 2)


def test_an_honest_eq_is_no_forgery(sums):
    source = "class N(int):\n    def __eq__(self, other):\n        return int(self) == other\ntotal = N(6)"
    assert record(sums, sums.solved().set("total", source)).auto_grades["total_test"].marks == 2


def test_a_locked_drawing_cell_shows_the_saved_picture_and_runs_only_if_needed(tmp_path):
    drawings = [locked("draw", "1 / 0"), locked("sets", "six = 6")]
    for each in drawings:
        each["metadata"]["tags"] = ["plot"]
    room = Classroom(tmp_path).create(
        [*homework()[:5], *drawings, *homework()[5:], check("judged", 0, "", "import treegrade")]
    )
    work = room.solved().set("total", "total = six")
    work.cells[work.at("draw")]["outputs"] = [{"output_type": "display_data", "data": {"image/png": "AAAA"}}]
    outcome = grade_work(room.assignment, "ann", Work({"hw.ipynb": work.encode()}))
    assert outcome.records["hw"].auto_grades["total_test"].marks == 2
    assert b'"image/png": "AAAA"' in outcome.files["hw.ipynb"] and b"ZeroDivision" not in outcome.files["hw.ipynb"]
