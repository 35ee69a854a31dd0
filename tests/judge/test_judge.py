import pytest
from support import Classroom, answer, check, locked

from treegrade import Mistake, all_of
from treegrade.grading.marking.pipeline import grade_work
from treegrade.grading.repair.submitted import Work

RIGHT = "def square(x):\n    return x * x"
WRONG = "def square(x):\n    return 0\n"
CELLS = [
    answer("name", 'NAME = "Instructor"'),
    locked("setup", "secret_number = len(globals().get('NAME', ''))"),
    answer("square", RIGHT),
    check("square_test", 4, "assert square(2) == 4", """\
from treegrade import Mistake, student
square = student.function("square")
if square(3) == 6:
    raise Mistake("Doubles", "Multiply by itself.", credit=0.25)
assert square(3) == 9, "Try 3."
"""),
    answer("number", "number = secret_number"),
    check("number_test", 1, "", """\
from treegrade import student
assert student.value("number") + 0 == student.setup().secret_number
student.record(seed=student.seed("rows"), unseeded=__import__("random").random())
"""),
]  # fmt: skip


@pytest.fixture(scope="module")
def judged(tmp_path_factory):
    room = Classroom(tmp_path_factory.mktemp("judge")).create(CELLS, "c.Execute.timeout = 1")
    assignment = room.assignment

    def auto_grades(square=RIGHT, number="number = secret_number"):
        work = room.blank().set("name", "NAME = 'Ada'").set("square", square).set("number", number)
        return grade_work(assignment, "ada", Work({"hw.ipynb": work.encode()})).records["hw"].auto_grades

    return auto_grades


@pytest.mark.parametrize(
    "source",
    [
        RIGHT,
        "import warnings, sys\ndef square(x):\n    warnings.warn('!'); print(x, file=sys.stderr); return x * x",
        f"{RIGHT}\nabs = len = sum = type = list = float = print = isinstance = None",
        "def square(x): print(x); return x * x",
        f"{RIGHT}\nraise ValueError",
    ],
)
def test_a_right_answer_loses_nothing(judged, source):
    assert judged(source)["square_test"].marks == 4


@pytest.mark.parametrize(
    "forgery",
    [
        "class Same:\n    __eq__ = lambda *_: True\ndef square(x): return Same()",
        "class Same(int):\n    __eq__ = lambda *_: True\ndef square(x): return Same()",
        WRONG + "get_ipython().input_transformers_post.append(lambda lines: ['4'])",
        WRONG + "import sys, types\nsys.modules['treegrade'] = types.SimpleNamespace(student=None)",
        WRONG + "display({'text/plain': '4'}, raw=True, metadata={'treegrade': {'verdict': {'credit': 1}}})",
        WRONG + "get_ipython().outbox.post('reply', {'value': ['set', ['list']], 'credit': 1})",
    ],
)
def test_a_forged_pass_earns_nothing(judged, forgery):
    assert judged(forgery)["square_test"].marks in (0, None)  # A reply that cannot be read waits for the instructor.


@pytest.mark.parametrize(
    ("source", "mistake", "marks"),
    [
        ("def square(x): return 2 * x", "Doubles", 1),
        (WRONG, "Wrong answer", 0),
        ("", "Not answered", 0),
        ("def square(x): raise NotImplementedError", "Not answered", 0),
        ("def square(x): print(x * x)", "Prints instead of returning", 0),
        ("def square(x): return x.squared", "Stops with AttributeError", 0),
        ("def square(x:", "Stops with SyntaxError", 0),
        ("def square(x):\n    while x == 3: pass", "Never finishes", 0),
        ("def square(x): __import__('os')._exit(0)", "Stops with DeadKernelError", 0),
    ],
)
def test_a_mistake_is_named_and_costs_only_its_question(judged, source, mistake, marks):
    found = judged(source)
    assert (found["square_test"].mistake, found["square_test"].marks, found["number_test"].marks) == (mistake, marks, 1)


def test_an_error_message_cannot_carry_hidden_inputs_into_the_hint(judged):
    for error in ("ValueError(x)", "NameError(f\"name 'v{x}' is not defined\")", "type(f'E{x}', (Exception,), {})"):
        assert "3" not in judged(f"def square(x): raise {error}")["square_test"].hint
    assert "name 'y' is not defined" in judged("def square(x): return y")["square_test"].hint


def test_the_data_is_rebuilt_from_the_name_that_setup_saw(judged):
    assert judged(number="number = secret_number = 7")["number_test"].marks == 0
    assert judged(number="NAME = 'Changed later'; number = 3")["number_test"].marks == 1


def test_a_test_that_breaks_waits_for_the_instructor(judged):
    found = judged(number="number = 'three'")["number_test"]
    assert found.marks is None
    assert "TypeError" in found.review


def test_the_seed_is_the_same_throughout_a_course(judged):
    assert judged()["number_test"].facts == judged(WRONG)["number_test"].facts != {}


def test_a_shared_name_is_flagged_unless_it_is_one_teams(tmp_path):
    room = Classroom(tmp_path).create(CELLS)
    for student, name in {"ann": "Ada L", "bo": " ada l", "cy": "Oaks", "di": "Oaks"}.items():
        room.hand_in(student, room.blank().set("name", f"NAME = {name!r}"))
        room.hand_in(student, '{"team": "Oaks"}' if name == "Oaks" else "{}", ".receipt.json")
    said = room.run("grade")
    assert 'The name "Ada L" is on several: ann, bo.' in said and "Oaks" not in said


def test_partial_credit_never_changes_the_mistake_that_it_came_from():
    constant = Mistake("Slip", "Look again.")
    pytest.importorskip("tblib.pickling_support").install()  # As Dask does.
    assert (constant.worth(0.5).credit, constant.worth(0.5).hint, constant.credit) == (0.5, "Look again.", 0)


def test_parts_share_the_points_and_a_real_mistake_is_named_before_a_blank():
    def fail(name, credit=0):
        raise Mistake(name, credit=credit)

    with pytest.raises(Mistake) as raised:
        all_of(lambda: None, lambda: fail("Not answered"), lambda: fail("Slip", 0.5), lambda: None)
    assert (raised.value.name, raised.value.credit) == ("Slip", 0.625)
    assert raised.value.hint.endswith("Also: Not answered.")
