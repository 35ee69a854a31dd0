import re

import pytest
from browser import signed_in_client
from marking import MarkingTab
from playwright.sync_api import expect
from support import Classroom, answer, cell, check

from treegrade.grading.course import database
from treegrade.grading.course.master import Question
from treegrade.grading.gradebook.adjustments import Ruling, store_ruling
from treegrade.grading.gradebook.results import Grade
from treegrade.grading.marking.marks import AutoGrade
from treegrade.lms.people import person
from treegrade.lms.roster import Roster
from treegrade.web.app import create_app, running
from treegrade.web.report import write_report
from treegrade.web.report.insight import GradedAnswer, QuestionSummary


def report(room, **options):
    path, lessons = write_report(room.course, room.assignment, **options)
    html = re.sub(r"<style>.*?</style>|<[^<>]*>", " ", path.read_text(encoding="utf-8"), flags=re.DOTALL)
    return " ".join(html.split()), lessons


@pytest.mark.parametrize("course", ["sums", "plain"])
def test_ordinary_failures_are_grouped_by_error(course, request):
    text, lessons = report(request.getfixturevalue(course))
    assert len(lessons) == 3
    assert re.search(r"AssertionError 2 of 6 students Doubling A real answer .*? x \* x What to say", text)
    assert re.search(r"Doubling 33% 2 of 6 2 AssertionError .*? 1 Not answered", text)
    assert "name &#39;total&#39; is not defined" not in text
    assert re.search(r"Under half marks 4 .*eli 0 / 6", text)


def test_one_broken_cell_is_one_thing_to_reteach(tmp_path):
    cells = [cell("### Base", "markdown", "ask"), answer("base", "base = 2"), check("base_test", 1, "assert base == 2")]
    for name in ("twice", "thrice"):
        cells += [cell(f"### {name}", "markdown", f"ask-{name}"), answer(name, f"{name} = base + 1")]
        cells += [check(f"{name}_test", 2, f"assert {name} == 3")]
    room = Classroom(tmp_path / "course").create(cells, files={})
    for student in ("ann", "bob"):
        work = room.blank().set("twice", "twice = base + 1").set("thrice", "thrice = twice")
        room.hand_in(student, work.set("base", "base = (2"))
    room.grade()
    for _ in ("with our records", "as plain nbgrader leaves it"):
        text, [mistake] = report(room)
        assert "SyntaxError" in mistake.name and "NameError" not in text and "base = (2" in text
        assert (mistake.students, mistake.source_question.id, len(mistake.questions)) == (2, "base_test", 3)
        with room.course.db.begin() as db:
            db.execute(database.records.delete())


def test_a_broken_question_is_labelled_and_not_retaught(sums):
    store_ruling(sums.course, "ps", sums.assignment.questions[0], Ruling("full"))
    text, mistakes = report(sums)
    assert "Doubling full marks for all 33%" in text
    assert "double_test" not in {question.id for mistake in mistakes for question in mistake.questions}


def test_rubric_lines_are_retaught_and_comments_are_not(sums, page):
    with running(sums.course, 0) as server:
        tab = MarkingTab(server.app)
        for card in tab.cards():
            tab.give(card, marks=0.5, comment="Good start!")
        page.goto(server.link("/report/ps"))
        expect(page.locator(".by-question")).to_contain_text("Marked down, with no rubric line")
        assert not re.search("Good start|Marked down|Lost marks", " ".join(page.locator(".lesson").all_inner_texts()))
        tab.give("2 students", add_line=0), tab.give("No idea", marks=0)
        page.reload()
        assert max(bar.bounding_box()["height"] for bar in page.locator(".histogram svg").all()) > 50
        expect(page.locator(".lesson").first).to_contain_text(re.compile(r"Missing: says so\s+3 of 6 students"))


def test_no_classmate_is_named_while_names_are_hidden_even_after_a_reload(sums, page):
    roster = Roster.load(sums.course)
    roster.enrol([person("Beatriz Ruiz", login="bea"), person("Zoë Quill", login="zq")])
    roster.save(sums.course)
    for student in ("bea", "cai"):
        sums.hand_in(student, sums.solved().set("double", "def double(x):\n    return x * x  # beatriz, with Zoe"))
    sums.grade()
    tab = MarkingTab(create_app(sums.course))
    tab.post("rubric", text="As I told Ruiz, say more.", deduction=1)
    tab.give("same answer", add_line=1, comment="Ask Quill.")
    names = re.compile(r"Beatriz|Ruiz|Zo[eë]|Quill|\b(ada|bea|cai|dev|eli|fay|gus)\b", re.IGNORECASE)
    sums.run("report", "ps", "--hide-names", "-o", "hidden.html")
    downloaded = signed_in_client(create_app(sums.course)).get("/report/ps/download?hide-names").text
    for hidden in ((sums.root / "hidden.html").read_text(encoding="utf-8"), downloaded):
        assert "# [name], with [name]" in hidden and "As I told [name]" in hidden and not names.search(hidden)

    path, _ = write_report(sums.course, sums.assignment)
    with running(sums.course, 0) as server:
        for address in (path.as_uri(), server.link("/report/ps")):
            page.goto(address)
            expect(page.locator("main")).to_contain_text("Zoë Quill")
            page.get_by_label("Hide names").press("Space")
            page.reload()
            expect(page.get_by_label("Hide names")).to_be_checked()
            assert not names.search(page.locator("main").inner_text())


def test_a_named_mistake_comes_with_what_to_say_and_a_nameless_example(shapes):
    text, _ = report(shapes)
    assert re.search(
        r"1 Says flat 1 of 3 students .*? word = &#39;flat&#39; # \[name\] What to say Show them a globe", text
    )
    assert "“Ida Wren” s1, s2" in text


def test_hidden_names_are_not_in_the_file(shapes):
    shapes.run("report", "ps", "--hide-names", "-o", "slides/class.html")
    page = (shapes.root / "slides/class.html").read_text(encoding="utf-8")
    assert "The same name on several notebooks" in page
    assert not re.search(r"\bs[123]\b|Wren|Moss", page, re.IGNORECASE)


def test_another_kind_of_file_is_not_overwritten(sums):
    before = (sums.root / "gradebook.db").read_bytes()
    assert "is not a web page" in sums.run("report", "ps", "-o", "gradebook.db", fails=True)
    assert (sums.root / "gradebook.db").read_bytes() == before


@pytest.mark.parametrize(
    ("scores", "review", "doubt"),
    [
        ([0] * 10 + [1] * 10, "", ""),
        ([0] * 3, "", ""),
        ([0] * 8, "", "Of the 8 who tried it, none earned full marks."),
        ([1] * 10 + [0] * 10, "", "Students who did well on the other questions did worse on this one."),
        ([None, 1, 1], "The test itself failed: KeyError", "The test itself failed: KeyError (1 of 3 submissions)."),
        ([None] * 6 + [1], "Unknown word", "The grader could not decide on 6 of 7 answers."),
    ],
)
def test_questions_that_look_broken(scores, review, doubt):
    """The students are in order of their other marks, weakest first."""
    question = Question("hw", "q", 1, False, "Q", "", ())
    attempts = []
    for rank, score in enumerate(scores):
        grade = Grade(question, AutoGrade(score, review=review * (score is None)), "", score, None, 0, score is None)
        attempts.append(GradedAnswer(None, grade, score, rank + (score or 0)))
    assert " ".join(QuestionSummary(question, attempts).doubts(str)) == doubt
