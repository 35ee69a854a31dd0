import errno
import os
import signal
import sqlite3
import subprocess
import sys
import time
from contextlib import closing

import psutil
import pytest
from nbgrader.api import Gradebook
from support import WHY, Classroom, answer, cell, check, homework

from treegrade.grading.gradebook import store
from treegrade.sandbox import confine, folders

COMMAND = [sys.executable, "-m", "treegrade", "grade"]


def scores(room):
    return {student: (result.status, result.score) for student, result in room.results().items()}


def mark_by_hand(room, student, question, marks):
    """As Formgrader does."""
    with Gradebook(room.course.directory.db_url) as gradebook:
        grade = gradebook.find_grade(question, "hw", "ps", student)
        grade.manual_score, grade.needs_manual_grade = marks, False
        gradebook.db.commit()


def test_a_class_is_graded_whatever_it_hands_in(room):
    room.hand_in("ann", room.solved())
    room.hand_in("bo [b]", room.blank())
    room.hand_in("cy", room.solved().encode()[:99])
    said = room.run("grade")
    assert scores(room) == {"ann": ("needs_review", 5), "bo [b]": ("graded", 0), "cy": ("held", None)}
    assert "cy is held: hw.ipynb cannot be read" in said
    assert (room.root / "autograded/ann/ps/hw.ipynb").exists()


def test_content_decides_what_is_graded(room):
    first = room.hand_in("ann", room.solved())
    room.hand_in("bo", room.solved())
    room.run("grade")
    first.touch()
    first.with_name("timestamp.txt").write_text("2031-03-03 21:05:44 UTC")
    assert "ran 0 submissions" in room.run("grade")
    assert (room.root / "autograded/ann/ps/timestamp.txt").exists()

    times = first.stat()
    room.hand_in("ann", room.solved().set("total", "total = 0"))
    os.utime(first, ns=(times.st_atime_ns, times.st_mtime_ns))
    assert scores(room)["ann"] == ("held", None)  # No stale mark can be exported meanwhile.
    said = room.run("grade")
    assert "ran 1 submission" in said and "ann: 5 -> 3" in said
    assert "ran 2 submissions" in room.run("grade", "--force")


def test_a_manual_mark_follows_its_answer(room):
    room.hand_in("ann", room.solved())
    room.grade()
    mark_by_hand(room, "ann", "why", 1)
    for work, expected in [
        (room.solved().set("total", "total = 0"), ("graded", 4)),
        (room.solved().set("why", "No idea."), ("needs_review", 5)),
        (b"{", ("held", None)),
        (room.solved().set("why", f"{WHY}\n"), ("graded", 6)),
    ]:
        room.hand_in("ann", work)
        room.run("grade")
        assert scores(room)["ann"] == expected


def test_an_overridden_test_goes_back_to_review_when_its_answer_changes(room):
    room.hand_in("ann", room.blank().set("total", "total = 5"))
    room.grade()
    mark_by_hand(room, "ann", "total_test", 1)
    room.hand_in("ann", room.blank().set("total", "total = 4"))
    assert "total_test changed after you marked it: ann" in room.run("grade")
    room.run("grade", "--force")
    assert scores(room)["ann"] == ("needs_review", 0)


def test_extra_credit_and_comments_follow_their_answer_too(room):
    room.hand_in("ann", room.solved())
    room.grade()
    with Gradebook(room.course.directory.db_url) as gradebook:
        gradebook.find_grade("total_test", "hw", "ps", "ann").extra_credit = 2
        gradebook.find_comment("total", "hw", "ps", "ann").manual_comment = "Lovely"
        gradebook.db.commit()
    for work, expected in [(room.solved().set("total", "total = 0"), (None, "")), (room.solved(), (4, "Lovely"))]:
        room.hand_in("ann", work)
        mark = room.grade()["ann"].marks["hw", "total_test"]
        assert (mark.score, mark.comment) == expected


def test_one_endless_function_leaves_time_for_the_other_questions(tmp_path):
    cells = [answer("f", "def f(): pass"), *(check(f"f{n}", 1, "f()") for n in range(6)), check("last", 2, "pass")]
    room = Classroom(tmp_path).create(cells, "c.Execute.timeout = 1\nc.Sandbox.seconds = 3.9")
    room.hand_in("ann", room.blank().set("f", "def f():\n    while True: pass"))
    assert [mark.score for mark in room.grade()["ann"].marks.values()] == [0, 0, None, None, None, None, 2]


def test_a_later_step_that_fails_stops_nobody_and_is_tried_again(room):
    room.configure("c.Autograde.autograde_preprocessors.append(lambda nb, resources: 1 / 0)")
    for student in ("ann", "bo"):
        room.hand_in(student, room.solved())
    for _ in range(2):
        said = room.run("grade")
        assert "ran 2" in said and "bo: a step in the course's config failed" in said


def test_work_that_kills_its_worker_is_held_and_stops_nobody(room):
    room.kill_the_worker_of("s3")
    for number in range(9):
        room.hand_in(f"s{number}", room.solved())
    assert "s3 is held: the process that graded it kept dying" in room.run("grade")
    assert [score for _, score in scores(room).values()] == [5, 5, 5, None, 5, 5, 5, 5, 5]
    (room.root / "fatal").unlink()
    assert "ran 1 submission" in room.run("grade")
    assert scores(room)["s3"] == ("needs_review", 5)


def test_held_work_can_be_marked_by_hand(room):
    room.hand_in("ann", b"{")
    room.grade()
    for question in ("double_test", "total_test", "why"):
        mark_by_hand(room, "ann", question, 1)
    room.run("grade", "--force")
    assert scores(room)["ann"] == ("graded", 3)


def test_tests_can_be_edited_added_and_removed_after_grading(room):
    room.hand_in("ann", room.solved())
    room.grade()
    mark_by_hand(room, "ann", "why", 1)
    cells = homework()
    cells[4:5] = [check("double_test", 4, "assert double(1) == 2"), check("negative", 2, "assert double(-1) == -2")]
    cells = [each for each in cells if each["id"] != "total_test"]
    room.edit(cells)
    [backup] = (room.root / "backups").iterdir()
    with closing(sqlite3.connect(backup)) as db:
        assert db.execute("select sum(auto_score), sum(manual_score) from grade").fetchone() == (5, 1)
    assert "ann: 5 -> 6" in room.run("grade")
    assert scores(room)["ann"] == ("graded", 7)
    with Gradebook(room.course.directory.db_url) as gradebook:
        assert (gradebook.find_submission("ps", "ann").score, gradebook.find_assignment("ps").max_score) == (7, 7)


def test_what_an_earlier_release_said_is_not_taken_for_an_answer(room):
    room.edit(
        [*homework(), cell("### Bonus\nDropped later.", "markdown"), answer("b", "b = 1"), check("b_test", 1, "b")]
    )
    room.hand_in("ann", room.solved())
    room.hand_in("bo", room.blank())
    room.grade()
    mark_by_hand(room, "ann", "why", 1)
    cells = homework()
    cells[-2]["source"] = "### In words\nSay what doubling does."
    room.write_source(cells)
    assert "Run `treegrade release ps`" in room.run("grade")
    room.edit(cells).grade()
    assert scores(room) == {"ann": ("graded", 6), "bo": ("graded", 0)}


def test_a_solution_that_fails_is_reported_first_and_again(room):
    room.edit([*homework(), answer("extra", "x = 1"), check("extra_test", 1, "assert x == 2")])
    room.hand_in("ann", room.solved())
    for _ in range(2):
        first, second, *_ = room.run("grade").splitlines()
        assert "your own solution fails" in first and "extra_test" in second


def test_notebooks_of_one_assignment_share_their_files(room):
    room.edit([answer("more", "more = open('made.txt').read()"), check("more_test", 1, "assert more == 'x'")], "later")
    room.hand_in("ann", room.solved().add("open('made.txt', 'w').write('x')"))
    room.hand_in("ann", room.blank("later").set("more", "more = open('made.txt').read()"), "part 2.ipynb")
    room.hand_in("bo", room.solved())
    assert "bo did not hand in later.ipynb" in room.run("grade")
    assert scores(room) == {"ann": ("needs_review", 6), "bo": ("needs_review", 5)}


def test_links_and_altered_data_are_left_out(room, tmp_path):
    (tmp_path / "private").write_text("private")
    folder = room.hand_in("ann", room.solved()).parent
    (folder / "numbers.txt").write_text("0")
    (folder / "notes.txt").symlink_to(tmp_path / "private")
    (folder / "everything").symlink_to(tmp_path)
    assert room.grade()["ann"].score == 5
    assert {path.name for path in (room.root / "autograded/ann/ps").iterdir()} == {"hw.ipynb", "numbers.txt", ".graded"}


def test_only_a_tests_own_stderr_fails_it(tmp_path):
    noisy = "import sys, warnings\ndef f():\n    warnings.warn('!'); print('!', file=sys.stderr)"
    cells = [
        answer("f", noisy),
        check("calls", 1, "f(); warnings.warn('!')"),
        check("fails", 2, "print('no', file=sys.stderr)"),
    ]
    room = Classroom(tmp_path).create(cells)
    room.hand_in("ann", room.blank().set("f", noisy))
    assert room.grade()["ann"].score == 1


def test_output_is_capped_without_changing_marks(tmp_path):
    flood = "def f():\n    for _ in range(300): display('x' * 9000)"
    cells = [answer("f", flood), check("half", 2, "f(); 1"), check("none", 4, "f(); assert False")]
    room = Classroom(tmp_path).create(cells, "c.Sandbox.output_mb = 1")
    room.hand_in("ann", room.blank().set("f", flood))
    assert room.grade()["ann"].score == 1
    assert (room.root / "autograded/ann/ps/hw.ipynb").stat().st_size < 1.2 * 2**20


def test_the_courses_own_configuration_is_honoured(tmp_path):
    config = """
from nbgrader.converters import Autograde
from nbgrader.preprocessors import Execute, NbGraderPreprocessor
c.CourseDirectory.autograded_directory = "marked"
c.CourseDirectory.db_url = "sqlite:///data/marks.db"
c.CourseDirectory.student_id_exclude = "tutor"
c.Autograde.exclude_overwriting = {"ps": ["numbers.txt"]}
c.Autograde.post_convert_hook = lambda assignment, student, notebooks: open(f"{student}.done", "w").close()
c.Execute.timeout = 1
class Shout(Execute):
    def preprocess_cell(self, cell, resources, index):
        cell.source = cell.source.replace("whisper", "SHOUT")
        return super().preprocess_cell(cell, resources, index)
class Stamp(NbGraderPreprocessor):
    def preprocess(self, nb, resources):
        nb.metadata.stamp = "stamped for " + resources["nbgrader"]["student"]
        return nb, resources
c.Autograde.autograde_preprocessors = [Shout, *Autograde().autograde_preprocessors[1:], Stamp]
"""
    room = Classroom(tmp_path).create(config=config)
    room.hand_in("tutor", room.solved())
    room.hand_in("ann", room.solved().add("import time; time.sleep(9)").add("print('whisper')"))
    room.hand_in("ann", "7", "numbers.txt")
    room.run("grade")
    assert scores(room) == {"ann": ("needs_review", 3)}
    kept = (tmp_path / "marked/ann/ps/hw.ipynb").read_text()
    assert "SHOUT" in kept and "stamped for ann" in kept and "more than 1 seconds" in kept
    assert (tmp_path / "data/marks.db").exists() and (tmp_path / "ann.done").exists()


def test_without_confinement_grade_stops_until_told(room, monkeypatch):
    monkeypatch.setattr(confine, "unavailable", lambda: "confinement needs Linux")
    room.configure("c.Sandbox.confine = True")
    room.hand_in("ann", room.solved())
    assert "c.Sandbox.confine = False" in room.run("grade", fails=True)
    assert scores(room)["ann"] == ("held", None)
    room.run("release")
    room.configure("c.Sandbox.confine = False\nc.Sandbox.warm = False")
    assert room.grade()["ann"].score == 5


@pytest.mark.parametrize("fails", ["writing", "renaming"])
def test_a_full_disk_is_a_clear_error_and_a_rerun_finishes(room, monkeypatch, fails):
    room.hand_in("ann", room.blank())
    room.grade()
    room.hand_in("ann", room.solved())

    def full(*args):
        raise OSError(errno.ENOSPC, "No space left on device")

    with monkeypatch.context() as patch:
        patch.setattr(*((folders, "write") if fails == "writing" else (store.Path, "rename")), full)
        assert "The disk is full" in room.run("grade", fails=True)
    assert room.grade()["ann"].score == 5
    assert WHY in (room.root / "autograded/ann/ps/hw.ipynb").read_text()


@pytest.mark.skipif(sys.platform != "linux", reason="needs the warm template")
def test_a_killed_run_leaves_nothing_running_and_a_waiting_one_finishes_the_job(room):
    for number in range(12):
        room.hand_in(f"s{number:02}", room.solved().add(f"import time; time.sleep(0.3)  # {number}"))
    with room.course.lock():
        killed = subprocess.Popen(COMMAND, cwd=room.root, stdout=subprocess.PIPE, text=True)
        assert "Waiting" in killed.stdout.readline()
    while not (room.root / "autograded/s00/ps").exists():
        assert killed.poll() is None
        time.sleep(0.01)
    family = psutil.Process(killed.pid).children(recursive=True)
    killed.send_signal(signal.SIGKILL)
    killed.communicate()
    assert "ran 0" not in room.run("grade")
    assert set(scores(room).values()) == {("needs_review", 5)}
    _, alive = psutil.wait_procs(family, timeout=2)
    assert [process for process in alive if process.status() != psutil.STATUS_ZOMBIE] == []
