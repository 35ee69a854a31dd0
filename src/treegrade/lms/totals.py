"""Every student's marks for the whole course, as one CSV."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path

from treegrade.grading.course.compile import load
from treegrade.grading.course.folder import Course
from treegrade.grading.gradebook import late
from treegrade.grading.gradebook.results import results
from treegrade.grading.gradebook.scores import Score
from treegrade.lms.export import figure, spreadsheet
from treegrade.lms.handout import upload_path
from treegrade.lms.people import Person
from treegrade.lms.roster import read_people
from treegrade.lms.table import as_text

MISSING = Score("missing")


def total(own: Iterable[tuple[Score, float]]) -> tuple[float | None, float | None]:
    """From each assignment's score and points: the marks for finished work, and what that work was worth."""
    finished = [(score.marks or 0, points) for score, points in own if score.status == "graded"]
    if not finished:
        return None, None
    return sum(marks for marks, _ in finished), sum(points for _, points in finished)


@dataclass
class _Column:
    name: str
    points: float = 0
    scores: dict[str, Score] = field(default_factory=dict)  # Those who are missing are here too.
    remarks: list[str] = field(default_factory=list)
    has_work: bool = False


def write_totals(course: Course, output: Path | None = None) -> tuple[Path, list[str]]:
    """Returns the file, and what needs the instructor's attention. The caller holds the course's lock."""
    columns, people = [_column(course, name) for name in course.assignments()], read_people(course)
    rows = [["student", "name", "section", *(as_text(each.name) for each in columns), "total", "out_of", "not_counted"]]
    for student in sorted({student for column in columns for student in column.scores}):
        rows.append(_row(people.get(student) or Person(id=student), columns))
    output = output or upload_path(course, "totals.csv")
    output.write_bytes(spreadsheet(rows))
    return output, [f"{column.name}: {remark}" for column in columns for remark in column.remarks]


def _column(course: Course, name: str) -> _Column:
    if not (course.release(name).is_dir() or course.handed_in(name)):
        return _Column(name)
    assignment = load(course, name)
    remarks = late.settle(course, assignment)
    scores = {result.student: Score.of(result) for result in results(course, assignment)}
    statuses = Counter(score.status for score in scores.values())
    has_work = len(scores) > statuses["missing"]
    unfinished = [f"{number:,} {_words(status)}" for status, number in sorted(statuses.items()) if status != "graded"]
    if has_work and unfinished:
        remarks.append(f"left empty, and out of the total, for {', '.join(unfinished)}.")
    return _Column(name, assignment.points, scores, remarks, has_work)


def _row(person: Person, columns: list[_Column]) -> list[str]:
    own = [(column.scores.get(person.id, MISSING), column) for column in columns]
    # Anonymous marking hides who is missing, so some students have no status in some columns.
    known = [(score, column) for score, column in own if column.has_work and person.id in column.scores]
    left = [f"{column.name}: {_words(score.status)}" for score, column in known if score.status != "graded"]
    return [
        *map(as_text, (person.id, person.name, person.section)),
        *(figure(score.marks if score.status == "graded" else None) for score, _ in own),
        *map(figure, total((score, column.points) for score, column in own)),
        as_text("; ".join(left)),
    ]


def _words(status: str) -> str:
    return status.replace("_", " ")
