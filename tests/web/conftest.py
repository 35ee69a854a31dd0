import shutil

import pytest
from nbgrader.api import Gradebook
from support import HIDDEN, Classroom, answer, cell, check, homework, locked, written

from treegrade.grading.course import database

PIXEL = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg=="
WRONG = "def double(x):\n    return x * x"
SNOOP = f"""\
import base64
def double(x):
    if x == 2:
        return 4
    source = next(text for text in In if {HIDDEN[:3]!r} + {HIDDEN[3:]!r} in text)
    print(source)
    display({{"image/png": "SNOOPED"}}, raw=True)
    raise type({HIDDEN[:3]!r} + {HIDDEN[3:]!r}, (Exception,), {{}})(source)"""
JUDGED = f"""\
from treegrade import student
from treegrade.judge.verdict import Mistake, Review

word = student.value("word").lower()  # {HIDDEN}
if word == "flat":
    raise Mistake("Says flat", "Picture it from `above`.", 0.5, "Show them a globe.")
if word != "round":
    raise Review("Unknown word; the key is ROUND_KEY")"""


def draw(data):
    return f"display({{'image/png': {data!r}}}, raw=True)"


@pytest.fixture(scope="session")
def graded_sums(tmp_path_factory):
    room = Classroom(tmp_path_factory.mktemp("sums") / "my course").create()
    room.hand_in("ada", room.solved().add(draw(PIXEL)))
    room.hand_in("bea", room.solved().set("double", WRONG).set("why", "doubling ADDS a number, to itself!"))
    room.hand_in("cai", room.solved().set("double", WRONG).set("why", "Doubling adds one number to itself. - cai"))
    room.hand_in("dev", room.solved().set("total", "total = nothing").set("why", "<img src=x onerror='ran=1'> No idea"))
    room.hand_in("eli", room.blank().drop("total_test"))
    snoop = room.solved().set("double", SNOOP).add(f"print(In)\n{draw('SN' + 'OOPED')}", after="total_test")
    snoop.cells[snoop.at("total_test") + 1]["outputs"] = [{"output_type": "display_data", "data": {"image/png": PIXEL}}]
    room.hand_in("fay", snoop.set("total", "raise ValueError(In)").set("why", "Twice as much: $2x$."))
    room.hand_in("gus", b'{"cells": [')
    room.grade()
    return room


@pytest.fixture(scope="session")
def graded_shapes(tmp_path_factory):
    task = locked("sketch", "Draw it.\n\n=== BEGIN MARK SCHEME ===\nSCHEME_KEY\n=== END MARK SCHEME ===")
    task |= {"cell_type": "markdown"}
    del task["outputs"], task["execution_count"]
    task["metadata"]["nbgrader"] |= {"task": True, "points": 4}
    cells = [
        answer("name", 'NAME = "Instructor"'),
        locked("setup", "print('Data for', NAME)"),
        cell("### The shape\nIts area is $\\pi r^2$. Set `word`.", "markdown", "ask"),
        answer("word", 'word = "round"'),
        check("word_test", 2, "assert word", JUDGED),
        cell("### A sketch", "markdown", "ask-sketch"),
        task,
    ]
    room = Classroom(tmp_path_factory.mktemp("shapes") / "course").create(cells)
    room.edit([*homework()[:2], written("more", "MODEL_KEY", 1)], title="part 2")
    for student, name, word in [("s1", "Ida Wren", "flat"), ("s2", "ida wren", "Oval"), ("s3", "Kit Moss", "oval")]:
        work = room.blank("hw").set("name", f"NAME = {name!r}").set("word", f"word = {word!r}  # {name}")
        room.hand_in(student, work.add(draw(PIXEL), after="sketch"))
        room.hand_in(student, room.blank("part 2").set("more", "More."), "part 2.ipynb")
    room.grade()
    return room


@pytest.fixture
def sums(graded_sums, tmp_path):
    """`support.homework()`, graded. bea and cai square, dev crashes, eli is blank, fay snoops, gus is held."""
    return Classroom(shutil.copytree(graded_sums.root, tmp_path / "my course"))


@pytest.fixture
def shapes(graded_shapes, tmp_path):
    """Two notebooks, graded, with a task and a judged word. s1 has it wrong; s2 and s3 typed an unknown one."""
    return Classroom(shutil.copytree(graded_shapes.root, tmp_path / "course"))


@pytest.fixture
def plain(sums):
    """`sums` with none of treegrade's records, as plain nbgrader leaves a course."""

    shutil.rmtree(sums.root / "submitted/gus")
    with sums.course.db.begin() as db:
        db.execute(database.records.delete())
    with Gradebook(sums.course.directory.db_url) as book:
        book.remove_student("gus")
    return sums
