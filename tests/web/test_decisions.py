"""Overrides, broken questions and totals: every way of reading the marks must agree."""

import csv
import random

import pytest
from nbgrader.api import Gradebook
from support import answer, check, homework

from treegrade.errors import UserError
from treegrade.grading.gradebook import decisions
from treegrade.grading.gradebook.scores import Score, scores

DOUBLE, TOTAL, WHY = ("hw", "double_test"), ("hw", "total_test"), ("hw", "why")


def override(room, student, key, marks, reason="As we agreed."):
    decisions.override(room.course, room.assignment, student, room.results()[student].marks[key], marks, reason)


def rule(room, key, remedy, reason=""):
    assignment = room.assignment
    decisions.rule(room.course, assignment, next(q for q in assignment.questions if q.key == key), remedy, reason)


def exported(room, *assignment):
    room.run("export", *assignment, "-o", "out.csv")
    with (room.root / "out.csv").open(encoding="utf-8-sig") as file:
        return {row["student"]: row for row in csv.DictReader(file)}


def in_formgrader(room):
    with Gradebook(room.course.directory.db_url) as book:
        return {each.student_id: each.score for each in book.assignment_submissions("ps")}


def feedback(room, student):
    room.run("feedback", "ps")
    return (room.root / "feedback" / student / "ps/hw.html").read_text(encoding="utf-8")


def test_an_override_reaches_feedback_survives_regrading_and_can_be_taken_back(sums):
    with Gradebook(sums.course.directory.db_url) as book:
        book.find_grade("double_test", "hw", "ps", "bea").extra_credit = 0.25
        book.db.commit()
    override(sums, "bea", DOUBLE, 2, "A *slip* <b>only</b>.")
    override(sums, "bea", WHY, 1)
    sums.hand_in("bea", sums.solved().set("double", "def double(x):\n    return x * x").set("why", "Another answer."))
    bea = sums.grade()["bea"]
    assert (bea.marks[DOUBLE].score, bea.marks[WHY].score, bea.status) == (2, None, "needs_review")
    override(sums, "bea", WHY, 0.5)
    assert exported(sums, "ps")["bea"]["score"] == "4.5" and in_formgrader(sums)["bea"] == 4.5
    assert "A <em>slip</em> &lt;b&gt;only" in feedback(sums, "bea")
    decisions.take_back(sums.course, sums.assignment, "bea", bea.marks[DOUBLE].question)
    assert sums.results()["bea"].score == in_formgrader(sums)["bea"] == 2.75


def test_an_override_outlives_a_changed_test_and_follows_its_points(sums):
    override(sums, "ada", TOTAL, 1)
    cells = homework()
    cells[6:8] = [answer("total", "total = 6"), check("total_test", 4, "assert total > 5")]
    assert sums.edit(cells).grade()["ada"].marks[TOTAL].score == 2


@pytest.mark.parametrize(("marks", "reason"), [(3.5, "x"), (-1, "x"), (float("nan"), "x"), (1, " "), (1, "x" * 2001)])
def test_a_bad_override_changes_nothing(sums, marks, reason):
    with pytest.raises(UserError):
        override(sums, "bea", DOUBLE, marks, reason)
    assert sums.results()["bea"].score == 2


@pytest.mark.parametrize(
    ("remedy", "maximum", "ada", "bea", "losers", "words"),
    [
        ("full", 6, 6, 6, [], "Everyone gets full marks"),
        ("bonus", 3, 6, 3, [], "are a bonus"),
        ("drop", 3, 3, 3, ["dev", "fay"], "does not count"),
    ],
)
def test_a_broken_question(sums, remedy, maximum, ada, bea, losers, words):
    override(sums, "fay", DOUBLE, 3)
    for student in ("ada", "bea", "cai", "dev", "fay"):
        override(sums, student, WHY, 1)
    before, stock, question = exported(sums, "ps"), in_formgrader(sums), sums.assignment.questions[0]
    preview = decisions.preview(sums.assignment, list(sums.results().values()), question, remedy)
    assert (preview.points, sorted(change.result.student for change in preview.losses)) == (maximum, losers)

    rule(sums, DOUBLE, remedy, "My test was wrong.")
    rows = exported(sums, "ps")
    assert [float(rows[who][column]) for who in ("ada", "bea") for column in ("score", "max_score")] == [
        *(ada, maximum, bea, maximum)
    ]
    for change in preview.changes:
        assert change.after == float(rows[change.result.student]["score"]) == in_formgrader(sums)[change.result.student]
    assert (rows["gus"]["status"], rows["gus"]["score"]) == ("held", "")
    page = feedback(sums, "bea")
    assert words in page and "My test was wrong." in page and "Wrong result" not in page

    rule(sums, DOUBLE, None)
    assert exported(sums, "ps") == before and in_formgrader(sums) == stock


def test_a_late_penalty_is_a_share_of_what_still_counts(sums):
    (sums.root / "deadlines.toml").write_text("percent_per_day = 10\n[ps.days_late]\nada = 1\n")
    rule(sums, WHY, "drop")
    ada = sums.results()["ada"]
    assert (ada.status, ada.late_penalty, ada.score) == ("graded", 0.5, 4.5)


def test_the_last_question_cannot_be_dropped(sums):
    rule(sums, WHY, "drop")
    rule(sums, TOTAL, "bonus")
    with pytest.raises(UserError, match="No other question"):
        rule(sums, DOUBLE, "drop")


def test_totals_never_count_unfinished_work_as_zero(sums):
    (sums.root / "roster.csv").write_text(
        "username,name,section\nada,=Ada Byron,L1\nzed,Zoë Zed,L2\n", encoding="utf-8"
    )
    sums.run("collect", "ps", "--roster", "roster.csv")
    override(sums, "ada", WHY, 0.5)
    rows = {student: list(row.values())[1:] for student, row in exported(sums).items()}
    assert rows["ada"] == ["'=Ada Byron", "L1", "5.5", "5.5", "6", ""]
    assert rows["zed"] == ["Zoë Zed", "L2", "", "", "", "ps: missing"]
    assert [rows[student][2:] for student in ("bea", "eli", "gus")] == [
        ["", "", "", "ps: needs review"],
        ["0", "0", "6", ""],
        ["", "", "", "ps: held"],
    ]


@pytest.mark.parametrize("fixture", ["sums", "plain", "shapes"])
def test_the_quick_scores_are_the_results(request, fixture):
    room, dice = request.getfixturevalue(fixture), random.Random(4)
    room.hand_in("new", b"{}")
    room.hand_in(min(room.results()), b"{}", "more.ipynb")
    (room.root / "deadlines.toml").write_text("percent_per_day = 10\n[ps.days_late]\ncai = 2\ns2 = 1\n")
    for _ in range(12):
        everyone = room.results()
        expected = {student: Score.of(each) for student, each in everyone.items() if each.status != "missing"}
        assert scores(room.course, room.assignment) == expected
        result = dice.choice([each for each in everyone.values() if each.marks])
        key, grade = dice.choice(list(result.marks.items()))
        if not grade.ruling and dice.random() < 0.4:
            override(room, result.student, key, dice.choice([0, 0.5, 1]))
        else:
            rule(room, key, dice.choice(["full", None] if room.assignment.dropped else ["full", "bonus", "drop"]))
