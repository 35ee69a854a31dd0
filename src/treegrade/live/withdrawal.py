"""Takes back the marks of a student for whom no hand-in counts any more."""

from sqlalchemy import select

from treegrade.grading.course import database as tables
from treegrade.grading.course.folder import Course
from treegrade.grading.gradebook.mirror import unmirror
from treegrade.sandbox import folders


def withdraw(course: Course, assignment: str, student: str) -> None:
    """Afterwards the student shows as missing. Their attempts stay."""
    submissions, notebooks = tables.submissions, tables.submitted_notebooks
    assignment_ids = select(tables.assignments.c.id).filter_by(name=assignment)
    is_own = (submissions.c.student_id == student) & submissions.c.assignment_id.in_(assignment_ids)
    with course.db.begin() as db:
        unmirror(db, assignment, student)
        own = db.scalars(select(notebooks.c.id).select_from(notebooks.join(submissions)).where(is_own)).all()
        for column in (tables.grades.c.notebook_id, tables.comments.c.notebook_id, tables.records.c.id, notebooks.c.id):
            db.execute(column.table.delete().where(column.in_(own)))
        db.execute(submissions.delete().where(is_own))
    folders.remove(course.autograded(assignment, student))
    folders.remove(course.feedback(assignment, student))
