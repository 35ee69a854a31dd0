"""Every student's marks for the whole course, as one CSV."""

from collections import Counter
from collections.abc import Iterable
from pathlib import Path

from treegrade.grading.course.compile import load
from treegrade.grading.course.folder import Course
from treegrade.grading.gradebook import late
from treegrade.grading.gradebook.results import results
from treegrade.grading.gradebook.scores import Score
from treegrade.lms.export import figure, spreadsheet
from treegrade.lms.handout import upload_path
from treegrade.lms.people import Person
from treegrade.lms.roster import Roster
from treegrade.lms.table import as_text

MISSING = Score("missing")


def total(own: Iterable[tuple[Score, float]]) -> tuple[float | None, float | None]:
    """From each assignment's score and points: the marks for finished work, and what that work was worth."""
    finished = [(score.marks or 0, points) for score, points in own if score.status == "graded"]
    if not finished:
        return None, None
    return sum(marks for marks, _ in finished), sum(points for _, points in finished)


def write_totals(course: Course, output: Path | None = None) -> tuple[Path, list[str]]:
    """Returns the file, and what needs the instructor's attention. The caller holds the course's lock."""
    names, remarks = course.assignments(), []
    everyone: dict[str, Person] = {}
    scores: dict[str, dict[str, Score]] = {name: {} for name in names}
    points = dict.fromkeys(names, 0.0)
    people = Roster.load(course).people
    for name in (name for name in names if course.release(name).is_dir() or course.handed_in(name)):
        assignment = load(course, name)
        remarks += [f"{name}: {remark}" for remark in late.settle(course, assignment)]
        marked, points[name] = results(course, assignment), assignment.points
        everyone |= {each.student: people.get(each.student) or Person(id=each.student) for each in marked}
        scores[name] = {each.student: Score.of(each) for each in marked if each.status != "missing"}
        unfinished = Counter(_words(each.status) for each in marked if each.status != "graded")
        if scores[name] and unfinished:
            tally = ", ".join(f"{number:,} {status}" for status, number in sorted(unfinished.items()))
            remarks.append(f"{name}: left empty, and out of the total, for {tally}.")
    rows = [["student", "name", "section", *map(as_text, names), "total", "out_of", "not_counted"]]
    rows += [_row(everyone[student], scores, points) for student in sorted(everyone)]
    output = output or upload_path(course, "totals.csv")
    output.write_bytes(spreadsheet(rows))
    return output, remarks


def _row(person: Person, scores: dict[str, dict[str, Score]], points: dict[str, float]) -> list[str]:
    own = {name: by_student.get(person.id, MISSING) for name, by_student in scores.items()}
    left = [
        f"{name}: {_words(score.status)}" for name, score in own.items() if score.status != "graded" and scores[name]
    ]
    return [
        *map(as_text, (person.id, person.name, person.section)),
        *(figure(score.marks if score.status == "graded" else None) for score in own.values()),
        *map(figure, total((score, points[name]) for name, score in own.items())),
        as_text("; ".join(left)),
    ]


def _words(status: str) -> str:
    return status.replace("_", " ")
