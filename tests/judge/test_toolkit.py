"""The toolkit and the `student` view, judged without a kernel."""

import json
import threading

import numpy as np
import pytest

from treegrade.judge.crashes import crash
from treegrade.judge.runner import Judge
from treegrade.sandbox.answers import answer

IMPORTS = "from treegrade import *\nfrom treegrade.toolkit import *\nimport numpy as np\n"
OPTIONS = {"mass": "The mass of the bob.", "length": "The length of the string.", "push": "The first push"}
SHOWN = dict(zip("CAB", OPTIONS.values(), strict=True))
CHOICE = f"check_choice('x', {OPTIONS}, {SHOWN}, right='length', mistakes={{'mass': Mistake('Mass', 'Try it.')}})"
CHOICES = f"check_choices('x', {OPTIONS}, {SHOWN}, right=['length', 'push'])"


@pytest.fixture
def impatient(monkeypatch):
    monkeypatch.setattr("treegrade.judge.runner.LEAST_SECONDS", 0)


def verdict(code, test, seconds=None, **options):
    variables = {"np": np}
    exec(code, variables)

    def ask(variable, call):
        return json.loads(json.dumps(answer(variables, variable, call)))

    return Judge(ask, bytes, own_text=code, **options).judge(IMPORTS + test, seconds)


@pytest.mark.parametrize("typed", ["A", " a. ", "option A", ["a"], "the length of the string", "A. " + SHOWN["A"]])
def test_the_right_option_in_any_form(typed):
    found = verdict(f"x = {typed!r}", CHOICE)
    assert (found.credit, found.values) == (1, {"x": "The length of the string."})


@pytest.mark.parametrize(
    ("typed", "mistake", "hint"),
    [
        ("C", "Mass", "You chose “The mass of the bob.” Try it."),
        ("B", "Wrong option", "You chose “The first push”. Read"),
        ("not A", "Wrong kind of answer", "The question asks for one of"),
        (["A", "B"], "Wrong kind of answer", "The question asks for one of"),
    ],
)
def test_every_other_option_is_wrong_and_is_quoted(typed, mistake, hint):
    found = verdict(f"x = {typed!r}", CHOICE)
    assert (found.credit, found.mistake) == (0, mistake)
    assert found.hint.startswith(hint)


def test_a_right_option_that_was_deleted_waits_instead_of_failing_everyone():
    found = verdict("x = 'A'", CHOICE.replace("right='length'", "right='gone'"))
    assert found.credit is None and "'gone'" in found.review


@pytest.mark.parametrize(
    ("typed", "credit"), [(["A", "B"], 1), ("b, a", 1), ("AB", 1), ("A and B", 1), ("A", 0.5), ("ABC", 0), ([], 0)]
)
def test_all_that_apply(typed, credit):
    assert verdict(f"x = {typed!r}", CHOICES).credit == credit


@pytest.mark.parametrize(
    ("typed", "mistake", "credit"),
    [
        (2 / 3, "", 1),
        ("0,67", "", 1),
        (0.66, "", 1),
        ([0.667], "", 1),
        (0.7, "Rounded too far", 0.5),
        (0.33, "Complement", 0),
        (0.65, "Wrong number", 0),
        ("inf", "Wrong number", 0),
        ("two thirds", "Wrong kind of answer", 0),
    ],
)
def test_a_typed_number(typed, mistake, credit):
    found = verdict(f"x = {typed!r}", "check_number('x', 2 / 3, 2, [(1 / 3, Mistake('Complement'))])")
    assert (found.mistake, found.credit) == (mistake, credit)


@pytest.mark.parametrize(
    ("typed", "credit"), [("It increses", 1), ("shorter", 0), ("not longer", 0), ("wobbles", None)]
)
def test_a_few_words(typed, credit):
    test = "check_words('x', Vocabulary({'up': 'longer, increases', Mistake('Down'): 'shorter'}), 'up')"
    assert verdict(f"x = {typed!r}", test).credit == credit


@pytest.mark.parametrize("table", ["{1: 20, 2: 40}", "[[2, 40], [1, 20]]", "{'length': [2, 1], 'time': [40, 20]}"])
def test_a_table_in_any_container(table):
    test = "assert read_table(student.value('x'), [1, 2], ['time'], 'a table', 'length') == {1: (20,), 2: (40,)}"
    assert verdict(f"x = {table}", test).credit == 1


def test_parts_can_be_weighted():
    test = "all_of(lambda: check_number('x', 1), lambda: check_number('y', 2), weights={})"
    assert verdict("x = 1", test.format([3, 1])).credit == 0.75
    assert "one weight for each" in verdict("x = 1", test.format([3])).review


MODELS = """\
from sklearn.linear_model import LinearRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
X, y = [[0], [1]], [1, 3]
class Own:
    def predict(self, X): return 2 * X[:, 0] + 1
"""


@pytest.mark.parametrize(
    ("model", "mistake"),
    [
        ("LinearRegression().fit(X, y)", ""),
        ("make_pipeline(StandardScaler(), LinearRegression()).fit(X, y)", ""),
        ("Own()", ""),
        ("LinearRegression()", "Model not fitted"),
        ("make_pipeline(LinearRegression())", "Model not fitted"),
        ("LinearRegression", "Wrong kind of answer"),
        ("LinearRegression().fit(X, y).predict(X)", "Wrong kind of answer"),
        ("LinearRegression().fit([[0, 1], [1, 0]], y)", "Stops with ValueError"),
        ("None", "Not answered"),
    ],
)
def test_a_fitted_model_predicts_where_it_is(model, mistake):
    found = verdict(f"{MODELS}x = {model}", "assert np.allclose(student.model('x').predict(np.array([[2]])), 5)")
    assert (found.mistake, found.credit) == (mistake, 0 if mistake else 1)


def test_a_models_attributes_can_be_read():
    test = "m = student.model('x'); assert m.kind[0] == 'L' and m.params['fit_intercept'] and m.coef_.round() == 2"
    assert verdict(f"{MODELS}x = LinearRegression().fit(X, y)", test).credit == 1


def test_inputs_differ_by_student_and_by_course_while_the_seed_is_the_courses():
    def drawn(student, secret):
        test = "student.record(own=student.rng('a').rand(), seed=student.seed('a'))"
        return verdict("", test, student=student, secret=secret).facts

    ann, bo, elsewhere = drawn("ann", "1"), drawn("bo", "1"), drawn("ann", "2")
    assert ann == drawn("ann", "1")
    assert len({ann["own"], bo["own"], elsewhere["own"]}) == 3
    assert ann["seed"] == bo["seed"] != elsewhere["seed"]


ENDLESS = "while True:\n    try:\n        {}\n    except Exception:\n        pass"


@pytest.mark.parametrize(
    "test",
    [ENDLESS.format("pass"), ENDLESS.format("student.value('x')"), "import time; time.sleep(1000)", "raise SystemExit"],
)
def test_a_test_that_does_not_end_waits_for_the_instructor(test, impatient):
    found = verdict("x = 1", test, seconds=0.1)
    assert found.credit is None and found.review.startswith("The test itself failed")


def test_the_time_limit_holds_in_a_workers_thread(impatient):
    found = []
    thread = threading.Thread(target=lambda: found.append(verdict("", "while True: pass", seconds=0.1)), daemon=True)
    thread.start()
    thread.join(60)
    assert "more than 0.1 seconds" in found[0].review


@pytest.mark.parametrize(
    "value",
    [
        "{n: str(n) for n in range(50_000)}",
        "set(range(100_000))",
        "{frozenset({1, 2}): 3, (frozenset(), 1): 4}",
        "{frozenset({1}), frozenset({2})}",
        "np.array([2**64 - 1], np.uint64)",
    ],
)
def test_large_and_unusual_values_arrive_whole(value):
    assert verdict(f"x = {value}", f"assert student.value('x') == {value}").credit == 1


@pytest.mark.parametrize("value", ["range(10**9)", "10**5000", "{object(): 1, object(): 2}"])
def test_a_value_that_cannot_cross_waits_for_the_instructor(value):
    found = verdict(f"x = {value}", "student.value('x')")
    assert found.credit is None and "`x`" in found.review


@pytest.mark.parametrize(
    ("body", "advice"),
    [
        ("a.value_counts()", "asks a NumPy array for `.value_counts`"),
        ("a[9]", "Positions start at 0"),
        ("{}[1]", "key or column"),
        ("1 / 0", "divides by zero"),
        ("1 if a else 2", "`.any()`"),
        ("max([])", "empty list"),
        ("None + 1", "without `return`"),
        ("f(a)", "calls itself"),
        ("f(a, a)", "`def` line"),
        ("a(1)", "not a function"),
        ("__import__('nosuch')", "imports `nosuch`"),
        ("getattr(a, f'leak{a[0]}')", "lacks what follows its dot"),
    ],
)
def test_a_crash_says_what_to_look_for(body, advice):
    found = verdict(f"def f(a): return {body}", "student.function('f')(np.array([77, 78]))")
    assert advice in found.hint and "77" not in found.hint
    assert found.error.startswith(found.mistake.removeprefix("Stops with "))


def test_a_cells_own_error_is_quoted():
    assert "name 'pd' is not defined" in crash("Your cell", "NameError", "name 'pd' is not defined").hint


@pytest.mark.parametrize(
    ("helper", "body", "error"),
    [
        ("return 1 / 0", "helper()", "ZeroDivisionError"),
        ("pass", "helper() * 2", "TypeError"),
        ("return 0", "helper()", ""),
        ("pass", "undefined * helper()", None),
        ("pass", "[][0] * helper()", None),
    ],
)
def test_a_broken_helper_is_blamed_only_if_it_had_a_part(helper, body, error):
    test = """\
try:
    check_copied(student.function('f')(), 5, 2, Mistake('Wrong'))
except Mistake as mistake:
    review_if_caused_by(mistake, 'helper')
    raise"""
    found = verdict(f"def helper(): {helper}\ndef f(): return {body}", test)
    if error is None:
        assert (found.credit, found.cells) == (0, [])
    else:
        assert (found.credit, found.cells, found.error.partition(":")[0]) == (None, ["helper"], error)


@pytest.mark.parametrize(
    ("rows", "table"),
    [
        (["iron", "tin"], "{'Tin': 40, 'Iron': 20}"),
        (["iron", "tin"], "pd.DataFrame({'metal': ['tin', 'iron'], 'time': [40, 20]})"),
        ([1, None], "{None: 40, 1: 20}"),
        ([1, None], "pd.DataFrame({'metal': [None, 1], 'time': [40, 20]})"),
        ([1, None], "[20, 40]"),
    ],
)
def test_a_tables_rows_can_be_words_or_none(rows, table):
    test = f"assert read_table(student.value('x'), {rows}, ['time'], '', 'metal') == dict(zip({rows}, [(20,), (40,)]))"
    assert verdict(f"import pandas as pd\nx = {table}", test).credit == 1
