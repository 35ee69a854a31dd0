import copy
import json
import random

import nbformat
import pytest
from nbgrader.nbgraderformat import MetadataValidator
from support import DOUBLE, HIDDEN, TOTAL, WHY, Classroom, Notebook, answer, cell, check, locked, notebook

from treegrade.grading.marking.marks import read_record
from treegrade.grading.marking.pipeline import grade_work
from treegrade.grading.repair import submitted
from treegrade.grading.repair.matching import Match
from treegrade.grading.repair.rebuild import repair
from treegrade.grading.repair.submitted import Work

ANSWERS = {"double": DOUBLE, "total": TOTAL, "why": WHY}


@pytest.fixture(scope="module")
def course(tmp_path_factory):
    room = Classroom(tmp_path_factory.mktemp("repair")).create()
    return room, room.assignment


def graded(course, files):
    files = files if "cells" not in files else {"hw.ipynb": files.encode()}
    return grade_work(course[1], "ann", Work(files)).records["hw"]


def marks(record):
    return [auto_grade.marks for auto_grade in record.auto_grades.values()]


def strip(work):
    for each in work.cells:
        each["metadata"] = {}
        each.pop("id", None)
    return work


def move(work, name, after):
    moved = work.cells.pop(work.at(name))
    work.cells.insert(work.at(after) + 1, moved)
    return work


def twin(work, name, source=None, offset=1):
    second = copy.deepcopy(work.cells[work.at(name)]) | {"id": f"twin-{len(work.cells)}"}
    work.cells.insert(work.at(name) + offset, second | ({"source": source} if source else {}))
    return work


def retype(work, name, kind):
    work.cells[work.at(name)]["cell_type"] = kind
    return work


def damage(work, stubs, dice):
    """Each cell suffers at most one accident. Then the notebook may be shuffled, or lose its labels."""
    for name in [each["id"] for each in work.cells]:
        kind, roll = work.cells[work.at(name)]["cell_type"], dice.random()
        if roll < 0.15 and name not in ANSWERS:
            work.drop(name)
        elif roll < 0.15:
            work.add(ANSWERS[name], name, kind).drop(name)
        elif roll < 0.3:
            twin(work, name, offset=dice.choice([0, 1]))
        elif roll < 0.4 and name in ANSWERS:
            work.add(ANSWERS[name], name, kind).set(name, stubs.cells[stubs.at(name)]["source"])
        elif roll < 0.5:
            work.add("scratch = 1", name)
    if dice.random() < 0.3:
        dice.shuffle(work.cells)
    loss = dice.choice(["nothing", "metadata", "ids", "both"])
    for each in work.cells:
        each["metadata"] = {} if loss in ("metadata", "both") else each["metadata"]
        each["id"] = "" if loss in ("ids", "both") else each["id"]
    return work


@pytest.mark.parametrize("seed", range(8))
def test_any_damage_leaves_the_tests_whole_and_every_answer_in_place(course, seed):
    room, assignment = course
    master, dice, stubs, solved = assignment.masters["hw"], random.Random(seed), room.blank(), room.solved()
    for _ in range(60):
        work = damage(Notebook(copy.deepcopy(solved)), stubs, dice)
        repaired = repair(Match(master, submitted.cells_of("hw", work)))
        nbformat.validate(repaired)
        code = [c.source for c in repaired.cells if c.cell_type == "code" and not c.metadata.get("tags")]
        for name in ("double", "total"):
            before_test = code[: code.index(master.sources[f"{name}_test"])]
            assert [s for s in before_test if s in (ANSWERS[name], master.sources[name])][-1] == ANSWERS[name] or (
                name == "total" and TOTAL in before_test  # Its placeholder overwrites nothing.
            ), work
        assert code.count(master.sources["double_test"]) == 1
        why = read_record(master, repaired).auto_grades["why"]
        assert why.marks is None and WHY in why.answer, work
    MetadataValidator().validate_nb(repaired)


CASES = {
    "stripped of metadata and ids": strip,
    "answer in a new cell at the end": lambda w: w.drop("double").add(DOUBLE, "why"),
    "answer with its helper after the test": lambda w: (
        w.set("double", "").add("def double(x): return x * two", "double_test").add("two = 2", "double_test")
    ),
    "answer moved down with its helper": lambda w: move(
        w.set("double", "def double(x): return x * two"), "double", "double_test"
    ).add("two = 2", "double_test"),
    "both answers in one cell": lambda w: w.set("total", f"{TOTAL}\n{DOUBLE}").add(DOUBLE).drop("double"),
    "a later copy corrects the first": lambda w: twin(w.set("double", "def double(x): return 0"), "double", DOUBLE),
    "a copy used for the next answer": lambda w: twin(w.drop("total"), "double", TOTAL, offset=3),
    "answer fenced as Markdown": lambda w: retype(w.set("double", f"```python\n{DOUBLE}\n```"), "double", "markdown"),
    "answer in new Markdown, among prose": lambda w: w.set("double", "").add(
        f"Here it is:\n```\n{DOUBLE}\n```\nDone.", "double", "markdown"
    ),
    "an old try put out of action": lambda w: retype(w.set("double", "double = None"), "double", "raw").add(DOUBLE),
    "answers swapped, so that one can use the other": lambda w: move(
        w.set("double", "two = total // 3\ndef double(x): return two * x"), "total", "setup"
    ),
    "written answer in a code cell": lambda w: retype(w, "why", "code"),
    "retyped and stripped": lambda w: strip(retype(w, "double", "raw")),
    "import typed into a locked cell": lambda w: w.set("setup", "import math\nimport operator").set(
        "double", "def double(x): return operator.mul(2, x)"
    ),
    "written answer typed into the question": lambda w: w.set("why", "YOUR ANSWER HERE").set(
        "ask-why", f"### In words\nWhat does doubling do?\n{WHY}"
    ),
    "only the answers": lambda w: w.drop(*(c["id"] for c in w.cells if c["id"] not in ANSWERS)),
    "nonsense around the cells": lambda w: Notebook(cells=[None, *w.cells, {"source": 3, "metadata": 1}], metadata=7),
}


@pytest.mark.parametrize("case", CASES)
def test_damage_costs_nothing(course, case):
    record = graded(course, CASES[case](course[0].solved()))
    assert marks(record) == [3, 2, None]
    assert WHY in record.auto_grades["why"].answer


def test_an_answer_before_its_untouched_placeholder_counts(course):
    assert marks(graded(course, course[0].blank().add(DOUBLE))) == [3, 0, 0]


@pytest.mark.parametrize(
    ("scratch", "after"), [("data.pop(0); first = sum(data)", "two"), ("for v in [0]: pass", "data")]
)
def test_looking_for_a_blank_answer_does_not_break_the_others(tmp_path, scratch, after):
    starter = "first = None\nfor v in data: last = v\n### BEGIN SOLUTION\nfirst = 1\n### END SOLUTION"
    cells = [locked("data", "data = [1, 2, 3]"), answer("one", starter), check("one_test", 1, "assert first == 1")]
    cells += [answer("two", "second = 4"), check("two_test", 2, "assert second == 4 and 2 in data")]
    room = Classroom(tmp_path).create(cells)
    work = room.blank().set("two", "second = last + 1").add(scratch, after)
    assert marks(graded((room, room.assignment), work)) == [0, 2]


def test_edited_tests_and_planted_verdicts_are_ignored(course):
    work = course[0].blank().set("double_test", "pass")
    work.cells[work.at("double_test")]["metadata"].update(tags=["skip-execution"], treegrade={"verdict": {"credit": 1}})
    assert marks(graded(course, work)) == [0, 0, 0]


def test_a_question_that_the_notebook_never_had_waits_for_the_instructor(course):
    record = graded(course, course[0].solved().drop("ask-total", "total", "total_test"))
    assert marks(record) == [3, None, None]
    assert "earlier release" in record.auto_grades["total_test"].review


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-be", "utf-32"])
def test_any_json_encoding_is_read(course, encoding):
    text = json.dumps(course[0].solved().set("why", "Ça double ✓"), ensure_ascii=False, indent=2).replace("\n", "\r\n")
    record = graded(course, {"hw.ipynb": text.encode(encoding)})
    assert (marks(record), record.auto_grades["why"].answer) == ([3, 2, None], "Ça double ✓")


OTHER = json.dumps(notebook([cell("# Week 2", "markdown"), answer("a", "a = 1"), check("b", 1, "assert a")])).encode()


@pytest.mark.parametrize("name", ["HW (1).IPYNB", "hw.ipynb.txt", "hw.json", "my work/hw.ipynb"])
def test_the_notebook_is_found_by_its_content(course, name):
    files = {name: course[0].solved().encode(), "hw.ipynb": course[0].blank().encode(), "old.ipynb": OTHER}
    assert marks(graded(course, files)) == [3, 2, None]


def test_what_would_be_a_guess_is_held(course):
    solved, blank = course[0].solved(), course[0].blank().encode()
    for files, reason in [
        ({"a.ipynb": solved.encode(), "b.ipynb": solved.set("total", "total = 0").encode()}, "could each be"),
        ({"hw.ipynb": OTHER}, "does not look like"),
        ({"hw.ipynb": blank, "mine.ipynb": blank[:50]}, "cut off"),
        ({"hw.ipynb": b""}, "empty"),
        ({"hw.ipynb": b"[" * 100_000}, "cannot be read"),
        ({"hw.ipynb": json.dumps({"cells": [{}] * 2001}).encode()}, "more than 2,000 cells"),
        ({"hw.pdf": b"%PDF"}, "no notebook"),
    ]:
        record = graded(course, files)
        assert reason in record.held
        assert marks(record) == [None] * 3


def test_hidden_tests_are_not_beside_the_running_notebook(course):
    peek = f"import os\ntotal = 6 + sum({HIDDEN[::-1]!r}[::-1] in open(name).read() for name in os.listdir())"
    assert marks(graded(course, course[0].solved().set("total", peek)))[1] == 2


def test_the_finished_copy_is_marked_whatever_lies_beside_it(course):
    room = course[0]
    done, wrong = room.solved().encode(), room.solved().set("total", "total = 0").encode()
    for files in [
        {"hw.ipynb": room.blank().add("1 + 1", after="title").encode(), "Copy of hw.ipynb": done},
        {"hw.ipynb": room.blank().set("double", "def double(x): return 0").encode(), "hw (1).ipynb": done},
        {"hw.ipynb": wrong, "hw_final.ipynb": done},
        {"hw.ipynb": done, "hw_not_final.ipynb": wrong},
        {"hw.ipynb": done, "hw (incomplete).ipynb": wrong},
        {"hw.ipynb": done, "old/hw.ipynb": wrong, "hw draft.ipynb": wrong},
    ]:
        assert marks(graded(course, files)) == [3, 2, None], list(files)
    assert "could each be" in graded(course, {"hw.ipynb": wrong, "hw (1).ipynb": done}).held
    assert "could each be" in graded(course, {"hw_final.ipynb": wrong, "hw_corrected.ipynb": done}).held
    assert "only report.pdf" in graded(course, {"report.pdf": b"%PDF"}).held
