"""The line of text that goes into the LMS beside a grade."""

import html
from collections.abc import Iterable

from treegrade.grading.course.assignment import Assignment
from treegrade.grading.gradebook.results import Result
from treegrade.lms.export import figure

MAX_QUESTIONS = 5
MAX_TITLE = 60


def summarise(assignment: Assignment, result: Result, scaled: float, out_of: float | None) -> str:
    """The score and where marks were lost. It holds only the instructor's words, and never an answer."""
    score, points = result.score or 0, assignment.points
    total = f"Score for {assignment.name}: {figure(score, 2)} of {figure(points, 2)}"
    if out_of and (out_of != points or scaled != round(score, 2)):
        total += f", which is {figure(scaled, 2)} of {figure(out_of, 2)}"
    if result.override:
        return f"{total}. Your instructor set this mark: {' '.join(result.override.reason.split())}"
    counted = (grade for grade in result.marks.values() if grade.question.key not in assignment.dropped)
    lost = [
        f'"{_short(grade.question.title)}" ({figure(grade.score, 2)} of {figure(grade.question.points, 2)})'
        for grade in counted
        if (grade.score or 0) < grade.question.points
    ]
    if len(lost) > MAX_QUESTIONS:
        lost[MAX_QUESTIONS:] = [f"and {len(lost) - MAX_QUESTIONS} more"]
    sentences = [total]
    if result.late_penalty:
        sentences.append(f"That is after a late penalty of {figure(result.late_penalty, 2)}")
    sentences.append(f"Look again at {', '.join(lost)}" if lost else "Every question has full marks")
    return ". ".join(sentences) + "."


def _short(title: str) -> str:
    title = " ".join(title.replace("`", "").replace("*", "").split())
    return title if len(title) <= MAX_TITLE else f"{title[: MAX_TITLE - 3]}..."


def merge(comment: str, summary: str, earlier: Iterable[str], is_html: bool) -> str:
    """Merge the summary into a student's one comment.

    It replaces our `earlier` summaries, and keeps anyone else's words.
    """
    for text in sorted({summary, *earlier}, key=len, reverse=True):
        comment = comment.replace(as_html(text), "").replace(text, "")
    return " ".join(filter(None, [comment.strip(), as_html(summary) if is_html else summary]))


def as_html(summary: str) -> str:
    return f"<p>{html.escape(summary, quote=False)}</p>"
