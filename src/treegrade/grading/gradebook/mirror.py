"""Shows overrides and rulings to Formgrader and `nbgrader export`, as the extra credit that makes the scores agree."""

from typing import Any

from sqlalchemy import Connection, bindparam, select

from treegrade.grading.course import database as tables
from treegrade.grading.course.assignment import Assignment
from treegrade.grading.course.folder import Course
from treegrade.grading.gradebook.adjustments import mirrored, read_overrides, read_rulings, unmirrored
from treegrade.grading.gradebook.results import Grade, read_results, submitted_notebooks


def mirror(course: Course, assignment: Assignment, student: str | None = None) -> None:
    """Update nbgrader's table to match the latest marks and adjustments, for one student or for all."""
    students = None if student is None else [student]
    with course.db.begin() as db:
        unmirror(db, assignment.name, student)
        if not read_rulings(db, assignment.name):
            overridden = {key[0] for key in read_overrides(db, assignment.name)}
            if not (students := [each for each in overridden if student in (None, each)]):
                return
        results = read_results(db, assignment, students).values()
        adjusted = [grade for result in results for grade in result.marks.values() if grade.is_decided]
        if adjusted:
            db.execute(mirrored.insert(), [_own_values(grade) for grade in adjusted])
            _update(db, {grade.grade_id: _shown_values(grade) for grade in adjusted})


def unmirror(db: Connection, assignment: str, student: str | None = None) -> None:
    """Leave nbgrader's table with only what tests and markers gave."""
    if not db.scalar(select(mirrored.c.grade_id).limit(1)):
        return
    own = submitted_notebooks(assignment, None if student is None else [student]).subquery()
    ids = select(tables.grades.c.id).where(tables.grades.c.notebook_id.in_(select(own.c.id)))
    before = {
        row["grade_id"]: row for row in db.execute(select(mirrored).where(mirrored.c.grade_id.in_(ids))).mappings()
    }
    now = db.execute(select(tables.grades).where(tables.grades.c.id.in_(before))).mappings()
    _update(db, {row["id"]: unmirrored(row, before[row["id"]]) for row in now})
    db.execute(mirrored.delete().where(mirrored.c.grade_id.in_(ids)))


def _own_values(grade: Grade) -> dict[str, Any]:
    values = {"auto_score": grade.auto, "extra_credit": grade.extra or None, "needs_manual_grade": grade.unmarked}
    return values | {"grade_id": grade.grade_id}


def _shown_values(grade: Grade) -> dict[str, Any]:
    """The values that make nbgrader show this score. It adds extra credit only to a grade that has a score."""
    auto = grade.auto or 0
    difference = (grade.score or 0) - (auto if grade.manual is None else grade.manual)
    return {"auto_score": auto, "extra_credit": round(difference, 4), "needs_manual_grade": False}


def _update(db: Connection, values: dict[str, dict[str, Any]]) -> None:
    if rows := [{"own": grade_id, **each} for grade_id, each in values.items()]:
        db.execute(tables.grades.update().where(tables.grades.c.id == bindparam("own")), rows)
