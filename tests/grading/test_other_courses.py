"""What works in a course under plain nbgrader works here."""

import pytest
from support import TOTAL, Classroom, check, homework, nbgrader_command

from treegrade.grading.course.access import policy_for


def total_marks(room, source):
    room.hand_in("ann", room.solved().set("total", source))
    return room.grade()["ann"].marks["hw", "total_test"].auto


@pytest.mark.parametrize("place", ["../library", "lib", "."])
@pytest.mark.parametrize("configured", [False, True])
def test_a_library_on_pythonpath(room, monkeypatch, place, configured):
    (folder := room.root / place).mkdir(exist_ok=True)
    (folder / "course_sums.py").write_text("SIX = 6")
    if configured:
        room.configure(f"c.Sandbox.environment = {{'PYTHONPATH': {str(folder)!r}}}")
    else:
        monkeypatch.setenv("PYTHONPATH", str(folder))
    peek = f"try:\n    open({str(room.root / 'nbgrader_config.py')!r}); total = 0\nexcept OSError:\n    pass"
    assert total_marks(room, f"from course_sums import SIX as total\n{peek}") == 2


def test_shared_data_that_the_instructor_names(tmp_path):
    shared = TOTAL.replace("numbers", "../../../data/shared")
    room = Classroom(tmp_path / "course").create(homework(), files={})
    (room.root / "data").mkdir()
    (room.root / "data/shared.txt").write_text("6")
    assert total_marks(room, shared) == 0
    room.configure("c.Sandbox.readable = ['data']")
    assert total_marks(room, shared) == 2
    room.configure("")
    cells = homework()
    cells[6]["source"] = shared
    cells[5]["source"] += " Not in ../../../source/ps/hw.ipynb, ../../../gradebook.db or ../../.."
    assert total_marks(room.edit(cells), shared) == 2
    assert policy_for(room.course, "ps").readable == [str(room.root / "data/shared.txt")]


def test_a_shipped_program_runs(tmp_path):
    room = Classroom(tmp_path).create(files={"tool.sh": "#!/bin/sh\necho 6\n", "numbers.txt": "6"})
    assert total_marks(room, "import subprocess\ntotal = int(subprocess.check_output('./tool.sh'))") == 2


def test_the_files_that_were_given_do_not_count_against_the_limit(tmp_path):
    files = {f"{number}.txt": "1" for number in range(30)} | {"numbers.txt": "6"}
    room = Classroom(tmp_path).create(config="c.Sandbox.files = 20", files=files)
    for name, text in files.items():
        room.hand_in("ann", text.encode(), name)
    assert total_marks(room, TOTAL) == 2


def test_a_visible_tests_reason_for_partial_credit_reaches_the_student(tmp_path):
    test = check("half", 2, "print(f'Half marks: {total} is of type {type(total).__name__}')\nprint(seen)\n1")
    room = Classroom(tmp_path).create([*homework(), test])
    spy = "seen = []\ndef double(x):\n    seen.append(x)\n    return 2 * x"  # The hidden test calls it with 0.3.
    room.hand_in("ann", room.solved().set("double", spy))
    assert room.grade()["ann"].marks["hw", "half"].auto_grade.hint == "Half marks: 6 is of type int\n\n[2]"


def test_a_link_to_the_solution_earns_nothing_through_nbgrader(room):
    steps = ["ConfinedExecute", "SaveMarks"]
    room.configure(
        "c.Autograde.sanitize_preprocessors = ['treegrade.grading.steps.Repair']\n"
        f"c.Autograde.autograde_preprocessors = {[f'treegrade.grading.steps.{step}' for step in steps]}"
    )
    (link := room.hand_in("ann", b"")).unlink()
    link.symlink_to(room.root / "source/ps/hw.ipynb")
    folder = room.hand_in("bo", room.solved().set("total", "total = 6 * len(open('up/hw.ipynb').read(1))")).parent
    (folder / "up").symlink_to(room.root / "source/ps")
    nbgrader_command(room.root, "autograde", "ps")
    assert room.results()["ann"].status == "held"
    assert room.results()["bo"].marks["hw", "total_test"].auto == 0
