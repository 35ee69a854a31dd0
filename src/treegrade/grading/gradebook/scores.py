"""Each student's status and score alone, quickly enough to show a whole course on one page.

The database adds up ordinary work. Whatever is unusual, such as held or overridden work, is left to `results`.
"""

import os
from collections import defaultdict
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

from sqlalchemy import Connection, Row, case, func, select

from treegrade.grading.course import database as tables
from treegrade.grading.course.assignment import Assignment
from treegrade.grading.course.folder import MARKER, Course
from treegrade.grading.gradebook.adjustments import mirrored, read_overrides, read_rulings
from treegrade.grading.gradebook.results import (
    CHANGED,
    NOT_GRADED,
    Result,
    Status,
    graded_digest,
    read_results,
    submitted_notebooks,
    work_digest,
)
from treegrade.grading.repair.submitted import read_work


@dataclass(frozen=True, slots=True)
class Score:
    status: Status
    marks: float | None = None  # As `Result.score`.
    waiting: int = 0  # How many answers wait for a person.
    reason: str = ""  # Why it is held.

    @classmethod
    def of(cls, result: Result) -> "Score":
        waiting = sum(grade.waiting for grade in result.marks.values()) if result.status == "needs_review" else 0
        return cls(result.status, result.score, waiting, result.reason)

    @property
    def needs_grading(self) -> bool:
        return self.reason in (NOT_GRADED, CHANGED)


def scores(course: Course, assignment: Assignment) -> dict[str, Score]:
    """By student, for those with work or a mark. It does not notice a file in submitted/ that was edited in place."""
    notebooks = defaultdict(list)
    with course.read() as db:
        for row in db.execute(submitted_notebooks(assignment.name)).all():
            notebooks[row.student_id].append(row)
        overridden = {student for student, _, _ in read_overrides(db, assignment.name)}
        found = _added_up(db, assignment, {each: own for each, own in notebooks.items() if each not in overridden})
        if unusual := (notebooks.keys() | overridden) - found.keys():
            read = read_results(db, assignment, unusual).values()
            found |= {each.student: Score.of(each) for each in read if each.status != "missing"}
    folders = _Folders(course, assignment)
    for student, rows in notebooks.items():
        if any(folders.has_changed(student, row.fingerprint) for row in rows if row.fingerprint):
            found[student] = Score("held", reason=CHANGED)
    found |= dict.fromkeys(course.handed_in(assignment.name, besides=notebooks), Score("held", reason=NOT_GRADED))
    excluded = course.directory.student_id_exclude.split(",")
    return {student: score for student, score in found.items() if student not in excluded}


def _added_up(db: Connection, assignment: Assignment, notebooks: dict[str, list[Row[Any]]]) -> dict[str, Score]:
    """The scores of the students whose work is ordinary."""
    counted, granted = _after_rulings(db, assignment)
    sums, found = _sums(db, assignment.name, counted), {}
    for student, rows in notebooks.items():
        grades, waiting, total = 0, 0, granted
        for notebook in rows:
            total -= notebook.late_submission_penalty or 0
            if (own := sums.get(notebook.id)) and _is_ordinary(notebook, own):
                grades, waiting, total = grades + own.grades, waiting + own.waiting, total + own.marks
        if grades == len(counted) > 0:
            found[student] = Score("needs_review" if waiting else "graded", round(max(total, 0), 4), waiting)
    return found


def _after_rulings(db: Connection, assignment: Assignment) -> tuple[set[tuple[str, str]], float]:
    """The keys of the questions whose own marks count, and the marks that everyone is given."""
    remedies = {key: ruling.remedy for key, ruling in read_rulings(db, assignment.name).items()}
    counted = {question.key for question in assignment.questions if remedies.get(question.key) in (None, "bonus")}
    return counted, sum(question.points for question in assignment.questions if remedies.get(question.key) == "full")


def _is_ordinary(notebook: Row[Any], sums: Row[Any]) -> bool:
    """Whether the database's sum is the score, so the work is not held.

    Held work has answers that wait, and either no automatic marks or no record.
    """
    return not sums.waiting or bool(notebook.fingerprint and sums.automatic)


def _sums(db: Connection, assignment: str, questions: set[tuple[str, str]]) -> dict[str, Row[Any]]:
    """By submitted notebook, apart from those with extra credit on an adjusted question."""
    grade = tables.grades.c
    cells = (
        select(tables.cells.c.id, tables.cells.c.name, tables.notebooks.c.name.label("notebook"))
        .select_from(tables.assignments.join(tables.notebooks).join(tables.cells))
        .where(tables.assignments.c.name == assignment)
    )
    given = func.coalesce(grade.manual_score, grade.auto_score)
    waits = grade.needs_manual_grade | given.is_(None)
    with_extra_credit = select(mirrored.c.grade_id).where(mirrored.c.extra_credit.is_not(None))
    query = (
        select(grade.notebook_id, func.count().label("grades"), func.count(grade.auto_score).label("automatic"))
        .add_columns(func.sum(case((waits, 1), else_=0)).label("waiting"))
        .add_columns(func.sum(case((waits, 0), else_=given + func.coalesce(grade.extra_credit, 0))).label("marks"))
        .where(grade.cell_id.in_([row.id for row in db.execute(cells) if (row.notebook, row.name) in questions]))
        .where(
            grade.notebook_id.not_in(select(grade.notebook_id).where(grade.id.in_(with_extra_credit)).correlate(None))
        )
        .group_by(grade.notebook_id)
    )
    return {row.notebook_id: row for row in db.execute(query).all()}


class _Folders:
    """Reads a student's files only if their folder is newer than its grading. Paths are text, which is faster."""

    def __init__(self, course: Course, assignment: Assignment) -> None:
        self.course, self.assignment = course, assignment
        self.submitted = str(course.submitted(assignment.name, "\0"))
        self.marker = str(course.autograded(assignment.name, "\0") / MARKER)

    def has_changed(self, student: str, fingerprint: str) -> bool:
        if not (changed_at := _modified(self.submitted.replace("\0", student))):
            return False  # The folder is gone, and the marks stand.
        if not (graded := graded_digest(self.assignment, fingerprint)):
            return True
        if changed_at < _modified(self.marker.replace("\0", student)):
            return False
        return graded != _work_digest(self.course, self.assignment.name, student, changed_at, fingerprint)


def _modified(path: str) -> int:
    try:
        return os.stat(path).st_mtime_ns  # noqa: PTH116
    except OSError:
        return 0


@lru_cache(maxsize=2**16)
def _work_digest(course: Course, assignment: str, student: str, *as_of: object) -> str:
    return work_digest(read_work(course, assignment, student))
