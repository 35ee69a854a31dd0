"""Upgrades a course that the released code, taken from git's history, really made and used for half a term."""

import contextlib
import csv
import io
import shutil
import sqlite3
import subprocess
import sysconfig
import tarfile
import venv
from pathlib import Path

import nbformat
import pytest
from support import REPOSITORY, Classroom

from treegrade.grading.course import term
from treegrade.grading.course.assignment import read_notebook
from treegrade.grading.upgrade import conflicts, shipped
from treegrade.grading.upgrade.imports import modernise
from treegrade.judge.library import read_folder
from treegrade.live.journal import Journal

RELEASED = "67b6138"
GRADED = ["impurity", "exit_ticket", "terrible_tree"]


@pytest.fixture(scope="module")
def old_code(tmp_path_factory):
    folder = tmp_path_factory.mktemp("released")
    archive = subprocess.run(["git", "archive", RELEASED], cwd=REPOSITORY, capture_output=True)
    assert not archive.returncode, f"This needs commit {RELEASED}. In a shallow clone, run `git fetch --unshallow`."
    with tarfile.open(fileobj=io.BytesIO(archive.stdout)) as files:
        files.extractall(folder, filter="data")
    return folder


@pytest.fixture(scope="module")
def old_course(old_code):
    """An environment of its own has the old package, and borrows our libraries."""
    venv.create(environment := old_code / ".venv", symlinks=True)
    [packages] = environment.glob("lib/*/site-packages")
    (packages / "old.pth").write_text(f"{old_code / 'src'}\n{old_code / 'tests'}\n{sysconfig.get_path('purelib')}\n")
    command = [environment / "bin/python", Path(__file__).with_name("half_a_term.py"), old_code / "course"]
    done = subprocess.run(command, capture_output=True, text=True)
    assert not done.returncode, done.stdout + done.stderr
    return old_code / "course"


@pytest.fixture(scope="module")
def upgraded(old_course, tmp_path_factory):
    room = Classroom(shutil.copytree(old_course, tmp_path_factory.mktemp("upgraded") / "course"))
    room.said = room.run("upgrade")
    return room


def cells_of(room, name, step="source"):
    return {cell.id: cell for cell in read_notebook(room.root / step / name / f"{name}.ipynb").cells}


def rows(path):
    return list(csv.DictReader(path.read_text(encoding="utf-8-sig").splitlines()))


def test_the_digests_are_those_of_the_released_course(old_code):
    assert shipped.format_1()["files"] == {
        path: shipped.describe(path, text) for path, text in shipped.files(old_code).items()
    }


def test_commands_stop_until_it_is_upgraded(old_course):
    before = read_folder(old_course)
    for command in (["grade"], ["release"], ["desk"], ["export", "impurity"], ["live", "impurity"], ["add", "lab"]):
        [line] = Classroom(old_course).run(*command, fails=True).splitlines()
        assert "Run `treegrade upgrade`" in line
    assert read_folder(old_course) == before


def test_an_ordinary_course_simply_opens(old_course):
    ann = Classroom(old_course.with_name("ordinary")).results()["ann"]
    assert (ann.status, ann.score) == ("needs_review", 5)


def test_every_mark_comes_through(upgraded):
    assert "No mark would change" in upgraded.said and "attention" not in upgraded.said, upgraded.said
    for name in GRADED:
        upgraded.run("export", name, "-o", "after.csv")
        before, after = rows(upgraded.root / f"{name}-before.csv"), rows(upgraded.root / "after.csv")
        assert before and before == [{column: row[column] for column in before[0]} for row in after]
    best = Classroom(upgraded.root, "impurity").results()["sim01"].marks
    assert (best["impurity", "again_test"].score, best["impurity", "gini_test"].score) == (2, 7)
    assert (best["impurity", "majority_test"].manual, best["impurity", "majority_test"].comment) == (0.5, "See me.")
    assert [each.label for each in Journal(upgraded.course, "terrible_tree").hand_ins] == ["The Stumps"]


def test_edits_are_kept_and_the_rest_is_new(upgraded):
    cells, new = cells_of(upgraded, "impurity"), cells_of(Classroom(REPOSITORY), "impurity")
    assert cells["intro"].source.endswith("Office hours are on Tuesdays.")
    assert cells["majority_test"].source == "# A share, not a percentage.\n" + new["majority_test"].source
    assert cells["setup"].source == new["setup"].source + "\nCAMPUS = 'north'"
    assert set(cells) == set(new) - {"q_mse", "mse", "mse_test", "show_regression"} | {"q_again", "again", "again_test"}
    assert cells_of(upgraded, "exit_ticket", "release")["intro"].source == "# Before you go\n\nAnswer these alone."
    config = (REPOSITORY / "nbgrader_config.py").read_text().replace("timeout = 10", "timeout = 25")
    assert (upgraded.root / "nbgrader_config.py").read_text() == config + "c.Sandbox.confine = False\n"
    assert read_folder(upgraded.root / "checks") == read_folder(REPOSITORY / "checks")
    for name in ("tree_detective", "tuning", "grow_a_tree", "iris_regions", "mushrooms"):
        ours, theirs = (cells_of(room, name).values() for room in (upgraded, Classroom(REPOSITORY)))
        assert list(ours) == list(theirs)


def test_conflicts_are_listed_and_the_old_course_is_backed_up(upgraded, old_course):
    [backup] = upgraded.course.backups.glob("upgrade-*")
    assert upgraded.said.count(".ipynb, ") == 2
    assert "impurity.ipynb, cell setup" in upgraded.said and '"# Before you go"' in upgraded.said
    assert "Ask Dr Vantor" in (backup / "conflicts.txt").read_text()
    for part in ("source", "release", "attempts/.live"):
        assert read_folder(backup / part) == read_folder(old_course / part) != {}
    with contextlib.closing(sqlite3.connect(backup / "gradebook/gradebook.db")) as db:
        assert db.execute("SELECT CAST(value AS TEXT) FROM treegrade_setting WHERE key = 'format'").fetchone() == ("1",)


def test_a_notebook_handed_out_before_keeps_its_data(upgraded):
    room = Classroom(upgraded.root, "tree_detective")
    room.hand_in("zoe", (room.root / "late.ipynb").read_bytes(), "tree_detective.ipynb")
    tested = [grade for grade in room.grade()["zoe"].marks.values() if not grade.question.written]
    assert tested and [grade.score for grade in tested] == [grade.question.points for grade in tested]
    assert term.of(room.course) == ""


def test_a_second_upgrade_changes_nothing(upgraded):
    before = read_folder(upgraded.root)
    assert upgraded.run("upgrade").splitlines() == ["The course's files are up to date.", "No mark would change."]
    assert read_folder(upgraded.root) == before


@pytest.mark.parametrize("name", sorted(path.parent.name for path in REPOSITORY.glob("source/*/*.ipynb")))
def test_a_copy_of_any_old_hidden_test_still_passes_the_solution(old_code, unit, name):
    files, old = shipped.files(), cells_of(Classroom(old_code), name)
    notebook = nbformat.reads(files[path := f"source/{name}/{name}.ipynb"].decode(), 4)
    for cell in (cell for cell in notebook.cells if cell.id in old):
        cell.source = shipped.parts(cell)["visible"] + modernise(shipped.parts(old[cell.id])["hidden"])
    assert conflicts.count_faults(unit, name, files | {path: nbformat.writes(notebook).encode()}) == 0
