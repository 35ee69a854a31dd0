import os
import shutil
import subprocess
import sys

import pytest
from sqlalchemy import Column, Integer
from support import Classroom, answer, check, homework, nbgrader_command

from treegrade.cli import COMMANDS
from treegrade.grading.course import database

JUDGED = "from treegrade import student\nassert student.value('x') == 1"


def one_line(said):
    [line] = said.splitlines()
    return line


@pytest.mark.parametrize("command", COMMANDS)
def test_every_command_has_help(command, tmp_path):
    assert f"{command} [OPTIONS]" in Classroom(tmp_path).run(command, "--help")


def test_help_loads_nothing_heavy():
    program = "import sys\nfrom treegrade.cli import main\nmain(['--help'], standalone_mode=False)\nprint(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True).stdout.split()
    assert "click" in loaded
    assert not {"nbgrader", "numpy", "sqlalchemy", "flask", "nbformat"}.intersection(loaded)


@pytest.mark.parametrize("command", ["release", "collect", "grade", "review", "feedback", "report", "export", "live"])
def test_a_wrong_folder_or_assignment_gets_one_line(command, room, tmp_path):
    assert "is not a course" in one_line(Classroom(tmp_path).run(command, "ps", fails=True))
    assert "Did you mean ps?" in one_line(room.run(command, "ps1", fails=True))
    assert [path.name for path in tmp_path.iterdir()] == ["my course"]


@pytest.mark.parametrize(
    ("config", "cause"),
    [("1 / 0", "ZeroDivisionError"), ("c.Sandbox.confined = False", "confined"), ("c.Sandbox.files = 'x'", "files")],
)
def test_a_broken_config_stops_the_command(room, config, cause):
    room.configure(config)
    line = one_line(room.run("grade", fails=True))
    assert "nbgrader_config.py" in line and cause in line


def test_a_damaged_gradebook_gets_one_line(room):
    room.hand_in("ann", room.solved())
    (room.root / "gradebook.db").write_text("not a database" * 100)
    assert "gradebook cannot be used" in one_line(room.run("grade", fails=True))


def test_a_fresh_clone_has_its_assignments_registered(room):
    room.hand_in("ann", room.solved())
    (room.root / "gradebook.db").unlink()
    assert room.grade()["ann"].score == 5


@pytest.mark.parametrize("replacement", ["none", "empty", "nbgrader's"])
def test_a_lost_gradebook_is_not_replaced(room, replacement):
    room.hand_in("ann", room.solved())
    room.grade()
    backup = database.back_up(gradebook := room.root / "gradebook.db")
    gradebook.unlink()
    if replacement == "empty":
        gradebook.touch()
    elif replacement == "nbgrader's":
        nbgrader_command(room.root, "db", "student", "list")
    line = one_line(room.run("grade", fails=True))
    assert "has graded work" in line and backup.name in line
    assert gradebook.exists() == (replacement != "none")
    shutil.rmtree(room.root / "autograded/ann")
    assert room.grade()["ann"].score == 5


@pytest.mark.parametrize("edited", [check("total_test", 4, "assert total == 6"), check("total_test", 2, "assert 0")])
def test_the_documented_way_back_from_an_edit(room, edited):
    room.hand_in("ann", room.solved())
    room.grade()
    released = room.blank()
    room.edit([edited if each["id"] == "total_test" else each for each in homework()])
    assert room.grade()["ann"].score != 5
    room.write_source(homework())
    [backup] = (room.root / "backups").iterdir()
    shutil.copyfile(backup, room.root / "gradebook.db")
    assert "run `treegrade release ps`" in one_line(room.run("grade", fails=True))
    room.run("release", "ps")
    assert room.blank() == released
    assert room.grade()["ann"].score == 5


def test_a_table_declared_late_appears_in_an_open_gradebook(room):
    course = room.course
    with course.db.begin() as db:
        database.put_setting(db, "format", 1)
    late = database.define_table("declared_late", Column("id", Integer, primary_key=True))
    with course.db.begin() as db, course.read() as reader:  # The reader does not wait for the write lock.
        db.execute(late.insert())
        assert not reader.execute(late.select()).all()
        assert database.setting(reader, "format") == database.FORMAT


def test_new_leaves_a_folder_in_use_alone(room):
    assert "is not empty" in one_line(room.run("new", ".", fails=True))


@pytest.mark.parametrize(
    ("cells", "cause"),
    [
        ([answer("x", "x = 2"), check("x_test", 1, "", JUDGED)], "the solution fails cell x_test"),
        ([answer("x", "x = 1"), check("x_test", 1, "", JUDGED), check("free", 1, "pass")], "earns marks in cell free"),
        ([answer("x", "### BEGIN SOLUTION\nx = 1")], "does not compile"),
        ([answer("x", "x = 1"), answer("x", "x = 1") | {"id": "copy"}], "Duplicate grade id"),
    ],
)
def test_a_refused_release_leaves_the_earlier_one(room, cells, cause):
    before = room.blank(), room.assignment.tests_digest
    room.write_source(homework() + cells)
    assert cause in one_line(room.run("release", fails=True))
    assert (room.blank(), room.assignment.tests_digest) == before


def test_an_unreadable_source_notebook_is_named(room):
    (room.root / "source/ps/hw.ipynb").write_text("{")
    assert "hw.ipynb" in one_line(room.run("release", fails=True))


def test_grade_says_when_source_has_unreleased_changes(room):
    room.hand_in("ann", room.solved())
    room.write_source([*homework(), check("later", 1, "assert total")])
    assert "Run `treegrade release ps`" in room.run("grade")


def treegrade_process(room, *arguments, **options):
    command = [sys.executable, "-m", "treegrade", *arguments]
    return subprocess.run(command, cwd=room.root, capture_output=True, encoding="cp1252", **options)


def test_a_name_survives_output_in_a_windows_code_page(room):
    room.hand_in("李明é", b"not a notebook")
    done = treegrade_process(room, "grade", env=os.environ | {"PYTHONIOENCODING": "cp1252"})
    assert not done.returncode and r"\u674e\u660eé is held" in done.stdout


@pytest.mark.parametrize("command", [["new", "../other"], ["grade"]])
def test_a_limit_on_file_size_gets_one_line(room, command):
    resource = pytest.importorskip("resource")
    room.hand_in("ann", room.solved())
    done = treegrade_process(room, *command, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (4096, 4096)))
    assert done.returncode == 1 and "ulimit -f" in one_line(done.stderr)
    assert room.grade()["ann"].score == 5
