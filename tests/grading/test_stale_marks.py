"""A mark lasts only as long as its reason."""

from nbgrader.api import Gradebook
from support import DOUBLE, Classroom, answer, check, homework

BY_EYE = """\
from treegrade import Review, student
if student.function("double")(2) != 4:
    raise Review("`double` is broken")"""


def give(room, name, marks):
    with Gradebook(room.course.directory.db_url) as book:
        grade = book.find_grade(name, "hw", "ps", "ann")
        grade.manual_score, grade.needs_manual_grade = marks, False
        book.db.commit()


def score(room, name):
    return room.grade()["ann"].marks["hw", name].score


def test_installing_a_library_regrades(room, tmp_path, monkeypatch):
    (library := tmp_path / "library").mkdir()
    monkeypatch.setenv("PYTHONPATH", str(library))
    room.hand_in("ann", room.solved().set("total", "from their_sums import total"))
    assert "the library their_sums" in room.run("grade")
    assert "ran 0" in room.run("grade")
    (library / "their_sums.py").write_text("total = 6")
    assert score(room, "total_test") == 2


def test_mending_a_shared_file_or_library_regrades(room, tmp_path_factory, monkeypatch):
    library, data = tmp_path_factory.mktemp("library"), tmp_path_factory.mktemp("data")
    monkeypatch.setenv("PYTHONPATH", str(library))
    room.configure(f"c.Sandbox.readable = [{str(data)!r}]")
    for path in (library / "sums/__init__.py", data / "week 1/numbers.txt"):
        path.parent.mkdir()
        path.write_text("5")
        before = room.assignment.grader_digest
        assert room.assignment.grader_digest == before
        path.write_text("66")
        assert room.assignment.grader_digest != before


def test_raising_the_time_limit_regrades(room):
    room.configure("c.ExecutePreprocessor.timeout = 1\nc.Execute.timeout = 1")
    before = room.assignment.grader_digest
    room.configure("c.ExecutePreprocessor.timeout = 9\nc.Execute.timeout = 1")
    assert room.assignment.grader_digest != before


def test_marks_lost_on_a_test_that_the_solution_fails_wait_until_accepted(tmp_path):
    cells = [*homework()[:5], check("broken", 1, "assert double(1) == 3")]
    room = Classroom(tmp_path).create(cells)
    room.hand_in("ann", room.blank().set("double", DOUBLE))
    assert "--accept" in room.run("grade")
    assert (room.results()["ann"].status, room.results()["ann"].score) == ("needs_review", 3)
    room.run("grade", "--accept")
    room.hand_in("bo", room.blank().set("double", DOUBLE))
    assert {(result.status, result.score) for result in room.grade().values()} == {("graded", 3)}
    room.edit([*cells[:5], check("broken", 1, "assert double(1) == 5")])
    assert score(room, "broken") is None


def test_a_manual_mark_keeps_its_share_when_the_points_change(room):
    room.hand_in("ann", room.solved())
    room.grade()
    give(room, "why", 0.5)
    for points in (4, 0, 2):
        cells = homework()
        cells[-1]["metadata"]["nbgrader"]["points"] = points
        assert score(room.edit(cells), "why") == points / 2


def test_a_mark_by_eye_gives_way_when_the_test_passes(tmp_path):
    room = Classroom(tmp_path).create([*homework()[:5], answer("more", "more = 1"), check("more_test", 2, "", BY_EYE)])
    room.hand_in("ann", room.blank().set("double", "def double(x): return 0").set("more", "more = 2"))
    assert score(room, "more_test") is None
    give(room, "more_test", 0)
    assert score(room, "more_test") == 0
    room.hand_in("ann", room.blank().set("double", DOUBLE).set("more", "more = 2"))
    assert score(room, "more_test") == 2
    give(room, "more_test", 0)  # Against a test that passes, the marker has the last word.
    room.run("grade", "--force")
    assert score(room, "more_test") == 0


def test_a_new_picture_is_a_new_answer(room):
    room.hand_in("ann", room.solved().set("why", "![](sketch.png)"))
    room.hand_in("ann", b"first", "sketch.png")
    room.grade()
    give(room, "why", 0)
    room.hand_in("ann", b"second", "sketch.png")
    assert score(room, "why") is None
