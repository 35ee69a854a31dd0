"""Intact work gets nbgrader's own marks and outputs."""

import base64
import io
import json
import re
import shutil
from pathlib import Path

import nbformat
import nbgrader
from nbgrader.api import Gradebook
from PIL import Image
from support import Classroom, answer, check, homework, nbgrader_command

EXAMPLE = Path(nbgrader.__file__).parent / "docs/source/user_guide"
SHOWCASE = [
    "print('a'); print('b', end=''); 1 + 1",
    "import sys; print('oops', file=sys.stderr)",
    "import matplotlib.pyplot as plt\nplt.plot([1, 3, 2]);",
    "%matplotlib inline\nplt.bar([1], [2]); plt.show(); print('after')",
    "import pandas as pd\npd.DataFrame({'a': [1.5], 'b': ['x']})",
    "from IPython.display import Markdown, clear_output\nprint('gone'); clear_output(); display(Markdown('**kept**'))",
    "handle = display('old', display_id=True); handle.update('new')",
    "!echo shell",
    "input()",
    "{}['key']",
    "def broken(:",
]


def outputs(path):
    """The outputs of each cell that has any, without what differs from run to run."""
    cells = []
    for cell in (cell for cell in nbformat.read(path, 4).cells if cell.get("outputs")):
        seen = []
        for output in cell.outputs:
            kept = {key: output[key] for key in ("output_type", "name", "text", "data", "ename") if key in output}
            if "image/png" in kept.get("data", {}):  # Ours is cut to its ink, so it may be a few pixels smaller.
                size = Image.open(io.BytesIO(base64.b64decode(kept["data"]["image/png"]))).size
                kept["data"] = kept["data"] | {"image/png": [round(side / 50) for side in size]}
            if seen and "text" in kept and seen[-1].get("name") == kept["name"]:
                seen[-1]["text"] += kept["text"]
            else:
                seen.append(kept)
        cells.append((cell.source, re.sub(r"0x[0-9a-f]+", "", json.dumps(seen, sort_keys=True))))
    return cells


def gradebook(room):
    with Gradebook(room.course.directory.db_url) as book:
        return {
            (submission.student.id, notebook.name, grade.name): (grade.auto_score, grade.needs_manual_grade)
            for submission in book.assignment_submissions(room.name)
            for notebook in submission.notebooks
            for grade in notebook.grades
        }


def compare(ours, theirs):
    nbgrader_command(theirs, "autograde", ours.name)
    ours.run("grade", ours.name, "--accept")
    assert gradebook(ours) == gradebook(Classroom(theirs, ours.name)) != {}
    for path in theirs.glob("autograded/*/*/*.ipynb"):
        assert outputs(ours.root / path.relative_to(theirs)) == outputs(path), path


def test_the_example_course_in_nbgraders_package(tmp_path):
    for folder in ("source/ps1", "submitted/bitdiddle/ps1", "submitted/hacker/ps1"):
        shutil.copytree(EXAMPLE / folder, tmp_path / "ours" / folder)
    shutil.copy(EXAMPLE / "source/header.ipynb", tmp_path / "ours/source")
    room = Classroom(tmp_path / "ours", "ps1")
    room.configure("c.IncludeHeaderFooter.header = 'source/header.ipynb'")
    nbgrader_command(room.root, "generate_assignment", "ps1")
    compare(room, shutil.copytree(room.root, tmp_path / "theirs"))


def test_plots_tables_errors_and_partial_credit(tmp_path):
    tests = [check(f"last{n}", 2, value) for n, value in enumerate(["0.5", "False", "'text'", "print(1)", "-1"])]
    room = Classroom(tmp_path / "ours").create([*homework(), answer("x", "x = 1"), *tests])
    work = room.solved()
    for source in reversed(SHOWCASE):
        work.add(source)
    room.hand_in("ann", work)
    compare(room, shutil.copytree(room.root, tmp_path / "theirs"))


def test_a_course_that_nbgrader_graded_keeps_manual_marks_on_unchanged_answers(room):
    for student in ("ann", "bo"):
        room.hand_in(student, room.solved())
    nbgrader_command(room.root, "autograde", "ps")
    with Gradebook(room.course.directory.db_url) as book:
        for student in ("ann", "bo"):
            grade = book.find_grade("why", "hw", "ps", student)
            grade.manual_score, grade.needs_manual_grade = 1, False
        book.db.commit()
    room.hand_in("bo", room.solved().set("why", "Something else."))
    assert [(result.status, result.score) for result in room.grade().values()] == [("graded", 6), ("needs_review", 5)]


def test_a_judged_test_without_the_judge_fails_loudly(tmp_path):
    hidden = "from treegrade import student\nassert student.value('x') == 1"
    room = Classroom(tmp_path).create([answer("x", "x = 1"), check("x_test", 1, "", hidden)])
    room.hand_in("ann", room.blank().set("x", "x = 1"))
    assert "needs the judge" in nbgrader_command(room.root, "autograde", "ps", fails=True)
    assert room.results()["ann"].score is None
