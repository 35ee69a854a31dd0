"""Upgrades between two small made-up versions of the shipped course."""

import json
import shutil
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support import Classroom, answer, cell, check, locked, notebook

from treegrade.grading.course.assignment import read_notebook
from treegrade.grading.course.origin import Origin
from treegrade.grading.upgrade import lines, shipped
from treegrade.grading.upgrade.imports import modernise
from treegrade.judge.library import read_folder
from treegrade.sandbox import folders

NOTEBOOK = "source/ps/hw.ipynb"
CALL = "from treegrade import checks, student\nchecks.ps.check(student.value('x'))"


def edition(later=False):
    cells = [
        cell("# Sums\nIntro.\n" + ("Better advice." if later else "Advice."), "markdown", "title"),
        locked("setup", 'TERM = ""\nimport math\n' + ("LIMIT = 3  # new" if later else "BOUND = 3")),
        locked("show", "print(LIMIT)" if later else "print(BOUND)"),
        answer("x", "x = 3"),
        check("x_test", 4 if later else 2, hidden=CALL),
    ]
    extra = [cell("### More", "markdown", "ask"), answer("y", "y = 1"), check("y_test", 1, "assert y == 1")]
    checks = f"def check(x):\n    assert x {'== 3' if later else '>= 3'}\n\n\nNOTE = 1\n"
    return {
        NOTEBOOK: json.dumps(notebook(cells + (extra if later else [cell("Bye", "markdown", "bye")]))).encode(),
        "checks/ps/__init__.py": checks.encode(),
        "checks/new.py" if later else "checks/old.py": b"A = 1\n",
        "nbgrader_config.py": b"c = get_config()\n\nc.Execute.timeout = 10\n" + b"c.Sandbox.files = 99\n" * later,
    }


@pytest.fixture
def room(tmp_path, monkeypatch):
    """Made from the earlier edition, with the later one installed."""
    folders.write(root := tmp_path / "course", edition())
    Origin({path: shipped.describe(path, content) for path, content in edition().items()}).write(root)
    replace(root / NOTEBOOK, r"TERM = \"\"", r"TERM = \"abc\"")
    monkeypatch.setattr(shipped, "files", lambda: edition(later=True))
    (room := Classroom(root)).run("release")
    return room


def replace(path, old, new):
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new))


def sources(room, path=NOTEBOOK):
    return {each.id: each.source for each in read_notebook(room.root / path).cells}


def test_edits_of_other_lines_merge_without_conflict(room):
    replace(room.root / NOTEBOOK, "Intro.", "My intro.")
    replace(room.root / "checks/ps/__init__.py", "NOTE = 1", "NOTE = 2")
    (config := room.root / "nbgrader_config.py").write_bytes(
        b"\xef\xbb\xbf" + config.read_bytes().replace(b"10\n", b"30\r\n")
    )
    assert "Conflicts" not in room.run("upgrade")
    assert list(sources(room)) == ["title", "setup", "show", "x", "x_test", "ask", "y", "y_test"]
    assert sources(room)["title"] == "# Sums\nMy intro.\nBetter advice."
    assert sources(room)["setup"] == 'TERM = "abc"\nimport math\nLIMIT = 3  # new'
    assert read_folder(room.root / "checks") == {
        "new.py": b"A = 1\n",
        "ps/__init__.py": b"def check(x):\n    assert x == 3\n\n\nNOTE = 2\n",
    }
    assert (room.course.config.Execute.timeout, room.course.sandbox.files, room.assignment.points) == (30, 99, 5)


def test_a_conflict_keeps_yours_unless_the_notebook_then_fails(room):
    replace(room.root / NOTEBOOK, "Advice.", "My advice.")
    replace(room.root / NOTEBOOK, "BOUND = 3", "BOUND = 3  # mine")
    replace(room.root / NOTEBOOK, "import math", "import cmath")
    replace(room.root / NOTEBOOK, "Bye", "Farewell")
    replace(room.root / "checks/ps/__init__.py", ">= 3", "> 2")
    said = room.run("upgrade")
    assert sources(room)["title"].endswith("My advice.") and sources(room)["bye"] == "Farewell"
    assert sources(room)["setup"] == 'TERM = "abc"\nimport cmath\nLIMIT = 3  # new'
    assert "> 2" in (room.root / "checks/ps/__init__.py").read_text()
    assert all(place in said for place in ("cell setup", '"# Sums"', '"Farewell"', "checks/ps/__init__.py"))
    assert "# mine" in next(room.course.backups.glob("*/conflicts.txt")).read_text()


def test_marks_that_would_change_are_listed_and_questions_wait_for_next_term(room, tmp_path):
    room.hand_in("ann", room.blank().set("x", "x = 3"))
    room.hand_in("bob", room.blank().set("x", "x = 5"))
    room.grade()
    for _ in range(2):
        said = room.run("upgrade")
        assert "bob, x_test: 2 -> 0" in said and "ann" not in said
    results = room.results()
    assert (results["ann"].score, results["bob"].status, results["bob"].automatic) == (2, "held", 2)
    assert room.assignment.points == 2 and room.grade()["bob"].score == 0

    room.run("new", tmp_path / "next", "--from", ".")
    (following := Classroom(tmp_path / "next")).run("upgrade")
    assert following.assignment.points == 5


def test_a_copy_with_new_cell_ids_is_merged_and_a_deleted_original_stays_deleted(room):
    copy = json.loads((room.root / NOTEBOOK).read_text())
    for number, each in enumerate(copy["cells"]):
        each["id"] = f"other{number}"
    folders.write(room.root, {"source/week1/lab.ipynb": json.dumps(copy).encode()})
    for step in ("source", "release"):
        shutil.rmtree(room.root / step / "ps")
    room.run("upgrade")
    assert room.course.assignments() == ["week1"]
    assert sources(room, "source/week1/lab.ipynb")["title"].endswith("Better advice.")
    assert "up to date" in room.run("upgrade")


class Killed(BaseException):
    pass


def test_a_kill_at_any_rename_is_finished_by_the_next_run(room, tmp_path, monkeypatch):
    replace(room.root / NOTEBOOK, "Advice.", "My advice.")
    untouched = shutil.copytree(room.root, tmp_path / "untouched")
    renames, left = [], [10**6]

    def or_killed(rename):
        def renaming(path, target):
            renames.append(path)
            if len(renames) == left[0]:
                raise Killed
            return rename(path, target)

        return renaming

    def files(root):
        return [read_folder(root / name) for name in ("source", "checks", "release")], Origin.read(root)

    for name in ("rename", "replace"):
        monkeypatch.setattr(Path, name, or_killed(getattr(Path, name)))
    room.run("upgrade")
    for left[0] in range(1, len(renames) + 1):
        again = Classroom(shutil.copytree(untouched, tmp_path / f"killed{left[0]}"))
        renames.clear()
        with pytest.raises(Killed):
            again.run("upgrade")
        if files(again.root) != files(untouched):
            assert "stopped half-way" in again.run("grade", fails=True)
        assert '"# Sums"' in again.run("upgrade")
        assert files(again.root) == files(room.root)


def test_an_ordinary_course_needs_no_upgrade(tmp_path):
    room = Classroom(tmp_path).create()
    assert "needs no upgrade" in room.run("upgrade", fails=True)
    assert not (tmp_path / "checks").exists()


@pytest.mark.parametrize(
    ("old", "new"),
    [
        (
            "from treegrade.lesson import a, b as c  # why",
            "from treegrade import checks\na = checks.a\nc = checks.b  # why",
        ),
        ("  from treegrade.lesson.a import (\n f,\n)", "  from treegrade import checks\n  f = checks.a.f"),
        ("from treegrade.lesson.reading import number", "from treegrade.toolkit import number"),
        ("from treegrade.lesson import words", "from treegrade import toolkit as words"),
        ("import treegrade.lesson.a\ntreegrade.lesson.a.f()", "from treegrade import checks\nchecks.a.f()"),
        ("from treegrade import student", "from treegrade import student"),
    ],
)
def test_old_imports_are_rewritten(old, new):
    assert modernise(old) == new


texts = st.lists(st.sampled_from("abcdef"), min_size=1, max_size=8).map("\n".join)


@settings(derandomize=True, max_examples=200, deadline=None)
@given(texts, texts)
def test_a_merge_with_one_side_unchanged_gives_the_other(base, changed):
    assert lines.carry(lines.digests(base), base, changed) == (changed, True)
    assert lines.carry(lines.digests(base), changed, changed) == (changed, True)
    assert lines.carry(lines.digests(base), changed, base) == (changed, True)
