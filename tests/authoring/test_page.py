"""Does what docs/authoring.md says, with the cells that it shows."""

import json
import re
import shutil

from support import REPOSITORY, Classroom, Notebook, answer, cell, check


def test_changing_points_dropping_a_question_and_adding_a_judged_one(unit, tmp_path):
    page = (REPOSITORY / "docs/authoring.md").read_text(encoding="utf-8")
    section = page.partition("### A judged question")[2].partition("## The API")[0]
    question, solution, test = re.findall(r"```\w+\n(.*?)\n```", section, re.DOTALL)
    room = Classroom(shutil.copytree(unit.root, tmp_path / "course"), "impurity")
    before = {each.id: each.points for each in room.assignment.questions}

    path = room.root / "source/impurity/impurity.ipynb"
    source = Notebook(json.loads(path.read_bytes())).drop("q_majority", "majority", "majority_test")
    source.cells[source.at("gini_test")]["metadata"]["nbgrader"]["points"] = 10
    source.cells.extend([cell(question, "markdown"), answer("error_rate", solution), check("error_rate_test", 2, test)])
    path.write_bytes(source.encode())
    room.run("release", "impurity")
    assert room.assignment.points == sum(before.values()) - before["majority_test"] + 10 - before["gini_test"] + 2

    for student, source in {"ann": solution, "bo": solution.replace("1 - ", "")}.items():
        room.hand_in(
            student, room.blank().set("name", f"NAME = {student!r}").set("error_rate", source), "impurity.ipynb"
        )
    ann, bo = (result.marks["impurity", "error_rate_test"] for result in room.grade().values())
    assert (ann.score, ann.question.title) == (2, "The error rate")
    assert (bo.score, bo.auto_grade.mistake) == (0.5, "Gives the majority's share")
