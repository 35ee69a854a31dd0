"""Shows overrides and rulings to Formgrader and `nbgrader export`, as the extra credit that makes the scores agree."""

from sqlalchemy import Connection, bindparam, select

from treegrade.grading.course import database as tables
from treegrade.grading.course.assignment import Assignment
from treegrade.grading.course.folder import Course
from treegrade.grading.gradebook.adjustments import mirrored, read_overrides, read_rulings
from treegrade.grading.gradebook.results import Grade, read_results, submitted_notebooks


def mirror(course: Course, assignment: Assignment, student: str | None = None) -> None:
    """Follow the latest marks and adjustments, for one student or for all."""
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
            db.execute(
                mirrored.insert(), [{"grade_id": g.grade_id, "own_extra_credit": g.extra or None} for g in adjusted]
            )
            _set_extra_credit(db, {grade.grade_id: _difference(grade) for grade in adjusted})


def unmirror(db: Connection, assignment: str, student: str | None = None) -> None:
    """Put back the extra credit that the instructor gave in Formgrader, if any."""
    if not db.scalar(select(mirrored.c.grade_id).limit(1)):
        return
    own = submitted_notebooks(assignment, None if student is None else [student]).subquery()
    grades = select(tables.grades.c.id).where(tables.grades.c.notebook_id.in_(select(own.c.id)))
    rows = db.execute(select(mirrored).where(mirrored.c.grade_id.in_(grades)))
    _set_extra_credit(db, {row.grade_id: row.own_extra_credit for row in rows})
    db.execute(mirrored.delete().where(mirrored.c.grade_id.in_(grades)))


def _difference(grade: Grade) -> float:
    given = grade.auto if grade.manual is None else grade.manual
    return round((grade.score or 0) - (given or 0), 4)


def _set_extra_credit(db: Connection, amounts: dict[str, float | None]) -> None:
    if rows := [{"own": grade_id, "extra_credit": amount} for grade_id, amount in amounts.items()]:
        db.execute(tables.grades.update().where(tables.grades.c.id == bindparam("own")), rows)
