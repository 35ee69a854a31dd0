import re
from types import SimpleNamespace

import pytest

from treegrade.grading.course.master import Question
from treegrade.grading.gradebook.results import Grade
from treegrade.grading.marking.marks import AutoGrade
from treegrade.web.insight import Standing
from treegrade.web.report import write_report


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
    assert "2 NameError: name &#39;total&#39; is not defined" in text
    assert re.search(r"Under half marks 4 .*eli 0 / 6", text)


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
    cases = [
        (
            SimpleNamespace(result=SimpleNamespace(score=rank + (score or 0)), anonymous=str),
            Grade(question, AutoGrade(score, review=review * (score is None)), "", score, None, 0, score is None),
        )
        for rank, score in enumerate(scores)
    ]
    assert " ".join(Standing(question, cases, []).doubts()) == doubt
