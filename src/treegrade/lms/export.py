"""Grades as a plain CSV."""

from treegrade.grading.course.assignment import Assignment
from treegrade.grading.gradebook.results import Result
from treegrade.lms.table import Table, as_text


def plain_csv(assignment: Assignment, marked: list[Result]) -> bytes:
    questions, several = assignment.questions, len(assignment.masters) > 1
    titles = [as_text(f"{each.notebook}/{each.id}" if several else each.id) for each in questions]
    rows = [["student", "status", "score", "max_score", *titles]]
    for result in marked:
        marks = result.marks if result.score is not None else {}
        scores = [marks[each.key].score if each.key in marks else None for each in questions]
        rows.append([as_text(result.student), result.status, *map(figure, [result.score, assignment.points, *scores])])
    return spreadsheet(rows)


def spreadsheet(rows: list[list[str]]) -> bytes:
    content = Table([]).encode(rows)
    return content if content.isascii() else b"\xef\xbb\xbf" + content  # Without the mark, Excel garbles accents.


def figure(value: float | None, places: int = 4) -> str:
    return "" if value is None else f"{value:.{places}f}".rstrip("0").rstrip(".")
