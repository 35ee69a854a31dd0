"""`treegrade add`, and what `release` and Formgrader's Generate make of the assignment that it writes."""

import json
import shutil

import nbformat
import pytest
from nbgrader.apps.api import NbGraderAPI
from support import REPOSITORY, Classroom, Notebook, cell, check, nbgrader_command, notebook

from treegrade.grading.authoring import simulate
from treegrade.grading.authoring.trial import Trial
from treegrade.grading.course.points import state_points
from treegrade.grading.marking.validation import has_unreleased_tests
from treegrade.grading.release import release

SOURCE, CHECKS, SAMPLES = "source/lab-1/lab-1.ipynb", "checks/lab-1/__init__.py", "checks/lab-1/answers.toml"


@pytest.fixture(scope="module")
def added(tmp_path_factory):
    """A course that had no checks/ and no shared notebook files, and what its first release said."""
    root = Classroom(tmp_path_factory.mktemp("added")).create().root
    shutil.copy(REPOSITORY / "nbgrader_config.py", root)
    room = Classroom(root, "lab-1")
    room.run("add", "lab-1")
    return root, room.run("release", "lab-1")


@pytest.fixture
def lab(added, tmp_path):
    return Classroom(shutil.copytree(added[0], tmp_path / "course"), "lab-1")


def replace(room, file, old, new):
    text = (room.root / file).read_text(encoding="utf-8")
    assert old in text
    (room.root / file).write_text(text.replace(old, new), encoding="utf-8")


def test_the_new_assignment_is_released_and_marks_a_class(added, lab):
    assert "10 points" in added[1] and "Check:" not in added[1]
    released = (lab.root / "upload/lab-1.ipynb").read_bytes()
    assert not any(word in released for word in (b"checks.", b"TEMPLATE", b"Rubric", b"{{HOT}}"))
    for student in simulate.students(2):
        lab.hand_in(student.id, student.fill_in(lab.root, "lab-1", released), "lab-1.ipynb")
    assert [result.automatic for result in lab.grade().values()] == [8, 0]
    assert "has work handed in" in lab.run("variants", "lab-1", "--rebuild", fails=True)


@pytest.mark.parametrize("name", ["lab-1", "LAB_1", "ps", "my lab", "../out", "class", ""])
def test_a_name_that_would_not_work_changes_nothing(lab, name):
    before = sorted(lab.root.rglob("*"))
    assert "name" in lab.run("add", name, fails=True)
    assert sorted(lab.root.rglob("*")) == before


def test_a_wrong_sample_that_passes_is_refused(lab):
    replace(lab, CHECKS, "raise SIGNS_CANCEL", "return")
    said = lab.run("release", "lab-1", fails=True)
    assert 'sample 2 for mean_error should get "Lets errors cancel"' in said and "gets full marks" in said


def test_a_sample_that_a_new_constant_has_made_right_is_only_pointed_out(lab):
    replace(lab, SOURCE, "HOT = 25", "HOT = 0")
    assert "sample 2 for hot_mean" in lab.run("release", "lab-1")


def test_samples_for_deleted_questions_are_named_in_one_line(lab):
    replace(lab, SAMPLES, "[[meaning]]", "[[gone]]")
    replace(lab, SAMPLES, "[[model]]", "[[lost]]")
    assert "ids that no cell has: gone, lost." in lab.run("release", "lab-1")


def test_only_the_samples_that_an_edit_bears_on_are_tried_again(lab, monkeypatch):
    tried = []
    monkeypatch.setattr(Trial, "suspects", lambda self, samples, name: tried.append({s.cell for s in samples}) or [])
    replace(lab, SOURCE, '"points": 3', '"points": 4')
    release(lab.course, "lab-1")
    replace(lab, SOURCE, "np.mean(np.abs(actual - predicted))", "np.abs(actual - predicted).mean()")
    release(lab.course, "lab-1")
    replace(lab, SAMPLES, "hot_mean = sales.mean()", "hot_mean = np.mean(sales)")
    release(lab.course, "lab-1")
    assert tried == [set(), {"mean_error", "model"}, {"hot_mean"}]


def test_an_error_in_the_set_up_is_quoted_to_its_author(lab):
    replace(lab, SOURCE, "HOT = 25", "HOT = 25\\nint('warm')")
    assert "cell setup stops with ValueError: invalid literal for int()" in lab.run("release", "lab-1", fails=True)


def test_a_solution_that_suits_one_name_is_refused(lab):
    source = Notebook(json.loads((lab.root / SOURCE).read_bytes()))
    source.set("hot_mean", "hot_mean = (lambda t, s: s[t > HOT].mean())(*make_days(pick_variant('Instructor')))")
    (lab.root / SOURCE).write_bytes(source.encode())
    assert 'with NAME = "Ada Lovelace", the solution fails cell hot_mean_test' in lab.run(
        "release", "lab-1", fails=True
    )


@pytest.mark.parametrize("text", ["[[model]\n", "[model]\nsource = ''", "[[model]]\nsource = ''\nmistakes = 'x'"])
def test_a_damaged_samples_file_is_named(lab, text):
    (lab.root / SAMPLES).write_text(text)
    assert "answers.toml cannot be read" in lab.run("release", "lab-1", fails=True)


def test_the_pool_is_rebuilt_and_measured(lab):
    replace(lab, "checks/lab-1/variants.py", "200", "24")
    assert "Wrote 24 variants" in lab.run("variants", "lab-1", "--rebuild")
    assert "already has these 24" in lab.run("variants", "lab-1", "--rebuild")
    rows = {line.split()[0]: line.split()[1:] for line in lab.run("variants", "lab-1").splitlines()}
    assert rows["hot_mean_test"] == ["100.0%", "100.0%", "0.0%", "0.0%"]
    replace(
        lab,
        CHECKS,
        "data = student.setup()\n    expected",
        "data = student.setup()\n    assert data.variant\n    expected",
    )
    assert "hot_mean_test: your solution, on 1 variant" in lab.run("variants", "lab-1", fails=True)


def test_generate_renews_the_upload_even_after_grading_and_keeps_the_release_if_it_fails(lab):
    lab.hand_in("ann", lab.blank(), "lab-1.ipynb")
    lab.grade()
    source = Notebook(json.loads((lab.root / SOURCE).read_bytes())).drop("q_heatwave", "heatwave")
    source.cells[source.at("model_test")]["metadata"]["nbgrader"]["points"] = 1
    (lab.root / SOURCE).write_bytes(source.encode())
    formgrader = NbGraderAPI(config=lab.course.config)
    assert formgrader.generate_assignment("lab-1")["success"]
    upload, released = lab.root / "upload/lab-1.ipynb", lab.root / "release/lab-1/lab-1.ipynb"
    made = released.read_text(encoding="utf-8")
    assert upload.read_text(encoding="utf-8") == made
    assert "heatwave" not in made and "Fit a line (1 point)" in made and "15 minutes · 6 points" in made
    assert lab.assignment.points == 6 and not has_unreleased_tests(lab.course, lab.assignment)

    replace(lab, SOURCE, "### END SOLUTION", "")
    assert not formgrader.generate_assignment("lab-1")["success"]
    assert "does not compile" in nbgrader_command(lab.root, "generate_assignment", "lab-1", "--force", fails=True)
    assert upload.read_text(encoding="utf-8") == released.read_text(encoding="utf-8") == made


@pytest.mark.parametrize(
    ("before", "after"),
    [
        (
            ["# Lab\n**5 minutes · 9 points**", "## A (1 point)", 2],
            ["# Lab\n**5 minutes · 2 points**", "## A (2 points)"],
        ),
        (
            ["## A (9 marks)\n### B (9 marks)", 1, "### C (1 mark)", 0.5],
            ["## A (1.5 marks)\n### B (1 mark)", "### C (0.5 marks)"],
        ),
        (["## A (3 points)", 1, "## More of it", 2], None),
        (["## A (3 points)\n```\n# comment (9 points)\n```", 3], None),
        (["Fit **100 points**, or\n**Plot 7 points**", "## Data (100 points)", "## A (1 point)", 1], None),
    ],
)
def test_stated_points_are_made_true_and_nothing_else_changes(before, after):
    cells = [
        cell(each, "markdown") if isinstance(each, str) else check(f"t{at}", each) for at, each in enumerate(before)
    ]
    stated = nbformat.from_dict(notebook(cells))
    state_points(stated)
    texts = [each.source for each in stated.cells if each.cell_type == "markdown"]
    assert texts == (after or [each for each in before if isinstance(each, str)])
