"""A beginner's slips, made in the released notebooks in a real kernel. Each must get one line that says what to do."""

import pytest
from nbgrader.utils import is_solution
from support import REPOSITORY
from unit.student_kernel import StudentKernel, cells_of

from treegrade.grading.course.master import is_test

ASSIGNMENTS = sorted(path.parent.name for path in REPOSITORY.glob("release/*/*.ipynb"))
TOO_EARLY = "Run the name cell and the set-up cell first."


@pytest.fixture(scope="module")
def kernel(tmp_path_factory):
    home = tmp_path_factory.mktemp("student")
    (home / "mushrooms.csv").write_bytes((REPOSITORY / "release/mushrooms/mushrooms.csv").read_bytes())
    kernel = StudentKernel(home)
    yield kernel
    kernel.close()


def code_after_setup(cells):
    code = [name for name, cell in cells.items() if cell.cell_type == "code"]
    return code[code.index("setup") + 1 :]


@pytest.mark.parametrize("assignment", ASSIGNMENTS)
def test_a_blank_notebook_says_what_to_do_at_every_step(kernel, assignment):
    cells = kernel.open(assignment).cells
    for name in code_after_setup(cells):
        if not is_solution(cells[name]):
            assert kernel.run(name) == f"UsageError: {TOO_EARLY}", name
    assert kernel.run("name") == ""
    assert kernel.run("setup").splitlines() == [
        "Type your name between the quotes in the cell above, run that cell, then run this one again."
    ]
    assert kernel.stopped
    assert kernel.run("still_empty") == TOO_EARLY

    assert kernel.set_up(" Zoë  O'Neil") == "Notebook ready for  Zoë  O'Neil."
    for name in code_after_setup(cells):
        shown = kernel.run(name)
        assert not kernel.stopped, f"Run All must get past {name}"
        if is_solution(cells[name]):
            assert shown == "", name
        elif is_test(cells[name]):
            assert kernel.errors and len(shown.splitlines()) == 1, name
    assert shown.startswith("Still empty, or not yet run:\n  1. ")


GINI = "def gini(labels):\n    "
SAME_SCORES = "results = pd.DataFrame(dict(max_depth=DEPTHS, train_accuracy=0.9, test_accuracy=0.8))"
SLIPS = {
    "terrible_tree": [
        ('try_tree(["sensor_A"])', "", 'Did you mean "sensor_a"?'),
        ('try_tree(["spoiled"])', "", "Choose from: batch_id, sensor_a"),
        ("try_tree([])", "", "at least one column"),
        ("try_tree([sensor_a])", "", "put quotes round it"),
        ('try_tree([["sensor_a"]])', "", "in one flat list"),
        ('try_tree(["sensor_a"], {"splitter": "Random"})', "", "words take small letters"),
        ('try_tree(["sensor_a"], {"max_dept": 3})', "", 'Did you mean "max_depth"?'),
        ('try_tree(["sensor_a"], {"max_depth", 3})', "", "with a colon"),
        ('try_tree("sensor_a", "sensor_b")', "", "in one list"),
        ('try_tree(["sensor_a"], max_depth=3)', "", "settings in a dict"),
        ('try_tree(["sensor_a" "sensor_b"])', "", "with commas between"),
        ('X_train["Sensor_a"]', "", "Check its spelling and capitals."),
        ('terrible_columns, terrible_settings = ["Sensor_b"], {}', "terrible_test", 'Did you mean "sensor_b"?'),
        ('culprits = ["sensor_a", "sensor_a"]', "culprits_test", 'holds "sensor_a" twice'),
        ('culprits = "sensor_a, sensor_b"', "culprits_test", "each name in its own quotes"),
        ('culprits = ["sensor_a"]', "culprits_test", "exactly two"),
        ("lonely_leaves = full_tree.apply(X_train)", "lonely_leaves_test", "count the leaves that occur only once"),
        ('lonely_leaves = "7"', "lonely_leaves_test", "Leave out the quotes."),
    ],
    "impurity": [
        ("crate_gini = 1 - (0.5^2 + 0.5^2)", "", "Python writes a power as `**`."),
        ("crate_gini = 0,62", "crate_gini_test", "decimal point"),
        ("crate_gini = 2(0.3)", "", "Put `*` before a bracket"),
        ("def mse(values)\n    return 0", "", "SyntaxError in `def mse(values)`"),
        ("majority_share = 69%  # a number", "", "Leave out the % sign"),
        ("majority_share = [9 / 13]", "majority_test", "Leave out the brackets"),
        ("crate_gini = 1 - 0.5²", "", "`**` for a power"),
        ("crate_entropy = -(0.5 np.log2(0.5))", "", "missing comma, quote or `*`"),
        ("crate_entropy = log2(0.5)", "", "begin with `np.`"),
        ("import math; math.log2(np.ones(2))", "", "such as `np.log2`"),
        ("np.unique(crate, return_counts=True) / 2", "", "its own name"),
        ("np.concatenate(grades, grades)", "", "in one list"),
        ("grades + grades[:2]", "", "Two lengths differ"),
        ("grades - grades.mean", "", "has not been called"),
        ("def mse(values):\n    error = 0\nreturn error", "", "Indent by four"),
        ("def mse(values):\n    error = 0\n  return error", "", "Indent by four"),
        (GINI + "pass  # YOUR CODE HERE", "gini_test", "Still empty: `gini`."),
        (GINI + "share = 0.5", "gini_test", "End the function with `return`"),
        (GINI + "return 0.5", "gini_test", "gives 0.5, but should give 0.62."),
        (GINI + "return labels.value_counts()", "gini_test", "in `return labels.value_counts()`"),
    ],
    "tree_detective": [
        ("overfit_tree = B", "", "put quotes round it"),
        ("overfit_tree = ...", "overfit_tree_test", "Still empty: `overfit_tree`."),
        ('overfit_tree = trees["B"]', "overfit_tree_test", "one letter in quotes"),
        ('controls = ["max depth"]', "controls_test", 'Did you mean "max_depth"?'),
        ("results = [[1, 0.8, 0.8]]", "results_test", "pd.DataFrame"),
        ("DecisionTreeClassifier().score(X_test, y_test)", "", "Call `.fit`"),
        ("DecisionTreeClassifier().fit(X_train, y_test)", "", "Pair each X with its own y."),
        ("ship_depth, last_helpful_depth = pd.Series([2, 3]), 2", "ship_test", "Set ship_depth to one number"),
        ("overfit_tree = “B”", "", "straight quotes"),
        ("if True:\n    pass\nelse if False:\n    pass", "", "`elif`"),
        ("[].append(1, 0.8, 0.8)", "", "in one list"),
        (SAME_SCORES, "results_test", "Every score is the same"),
        ('show_rules("D")', "", "one letter in quotes"),
    ],
}


@pytest.mark.parametrize("assignment", SLIPS)
def test_each_slip_gets_one_line_that_says_what_to_do(kernel, assignment):
    kernel.open(assignment, "Ada")
    for typed, test, advice in SLIPS[assignment]:
        shown = kernel.check(typed, test) if test else kernel.type(typed)
        assert advice in shown and "\n" not in shown and kernel.errors, (typed, shown)


def test_an_error_keeps_its_type_and_its_traceback(kernel):
    kernel.open("exit_ticket", "Ada").type("{}['missing']")
    assert (kernel.errors, kernel.stopped) == (["KeyError"], True)
    assert "Traceback" in kernel.type("%tb")


def test_a_syntax_error_keeps_its_full_report(kernel):
    assert "\n" not in kernel.open("exit_ticket", "Ada").type("return 1")
    assert "^" in kernel.type("%tb")


@pytest.mark.parametrize("slip", ["purpose = B", "purpose = 'B", "if True:\n    purpose = 'B'\n  pass"])
def test_an_answer_whose_cell_failed_does_not_pass_on_its_older_value(kernel, slip):
    assert kernel.open("exit_ticket", "Ada").check("purpose = 'A'", "purpose_test") == "The form is right."
    kernel.type(slip)
    assert kernel.run("purpose_test").startswith("The cell that sets `purpose` stopped with an error.")
    assert "(purpose)" in kernel.run("still_empty")
    kernel.type("purpose = 'B'")
    kernel.type("print(purpose, missing)")
    assert kernel.run("purpose_test") == "The form is right."


def test_a_picture_run_too_early_points_to_the_cells_above(kernel):
    assert kernel.open("iris_regions", "Ada").run("show_depth_1").endswith("above this one first, from the top.")


def test_a_changed_name_is_noticed_until_the_answers_are_redone_even_after_a_restart(kernel):
    answer = 'culprits = ["sensor_a", "sensor_b"]'
    kernel.open("terrible_tree", "Owls").type(f"{answer}\nlonely_leaves = 7")
    assert kernel.run("culprits_test") == "The form is right."
    assert kernel.set_up("  OWLS") == "Notebook ready for   OWLS."
    assert "NAME has changed" in kernel.check('NAME = "Larks"', "culprits_test")
    assert "your answers need redoing" in kernel.run("setup")
    assert "`lonely_leaves` is still what you answered as" in kernel.run("lonely_leaves_test")
    assert "culprits, lonely_leaves" in kernel.run("still_empty")

    kernel.restart()
    assert "your answers need redoing" in kernel.set_up("Wrens")
    assert '`culprits` is still what you answered as "Owls"' in kernel.check(answer, "culprits_test")
    assert kernel.check('culprits = ["sensor_c", "sensor_d"]', "culprits_test") == "The form is right."


def test_the_closing_list_names_what_is_still_empty(kernel):
    kernel.open("exit_ticket", "Ada").type("purpose = diagnosis = 'A'; remedy = blank_1 = 'x'; blank_2 = ' '")
    assert kernel.run("still_empty").splitlines()[:3] == [
        "Still empty, or not yet run:",
        "  5. Second blank  (blank_2)",
        "  6. Third blank  (blank_3)",
    ]
    filled, reminder, *written = kernel.check("blank_2 = blank_3 = 'x'", "still_empty").splitlines()
    assert filled == "Every code answer is filled in."
    assert "written answers" in reminder and written == ["  1. Why a criterion?", "  2. 99% and 68%"]


@pytest.mark.parametrize("assignment", ["tree_detective", "terrible_tree"])
def test_a_source_notebook_runs_where_it_stands(kernel, assignment):
    kernel.open(assignment).cells = cells_of("source", assignment)
    kernel.type(f"import os; os.chdir({str(REPOSITORY / 'source' / assignment)!r})")
    try:
        for name in ["name", "setup", *code_after_setup(kernel.cells)]:
            shown = kernel.run(name)
            assert not kernel.errors, (name, shown)
    finally:
        kernel.type(f"os.chdir({str(kernel.home)!r})")


def test_a_broken_function_does_not_stop_run_all_in_the_cells_that_show_it_at_work(kernel):
    kernel.open("impurity", "Ada").type("def gini(*labels):\n    return labels[0].value_counts()")
    kernel.type("entropy = disagreement = split_impurity = gain = best_split = mse = gini")
    for name in (name for name, cell in kernel.cells.items() if "\nif answered(" in cell.source):
        assert "That is a NumPy array" in kernel.run(name).splitlines()[-1], name
        assert not kernel.stopped
