"""Marks and comments given by hand, kept where Formgrader keeps them."""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass, replace

from sqlalchemy import Connection, Select, bindparam, select

from treegrade.grading.course import database as tables
from treegrade.grading.course.folder import Course
from treegrade.grading.course.master import Question


class Stale(Exception):
    """The answer, or its mark, has changed since the marker saw it."""


@dataclass(frozen=True)
class ManualGrade:
    """One student's answer to one question, as far as a marker can change it."""

    marks: float | None
    waiting: bool
    comment: str
    comment_id: str | None  # A test has no comment of its own. It shares its answer cell's, if it has one.
    answer: str  # Changes when the answer does.

    @property
    def version(self) -> str:
        return hashlib.sha256(ascii(self).encode()).hexdigest()[:16]

    def given(self, marks: float | None, comment: str | None) -> "ManualGrade":
        """None leaves that part as it is."""
        marked = self if marks is None else replace(self, marks=float(marks), waiting=False)
        return marked if comment is None or not self.comment_id else replace(marked, comment=comment.strip())


class Marker:
    """Reads and writes one question's manual marks, by the id of their row in nbgrader's `grade` table."""

    def __init__(self, course: Course, assignment: str, question: Question) -> None:
        self.course, self.assignment, self.question = course, assignment, question

    def read(self) -> dict[str, ManualGrade]:
        with self.course.db.begin() as db:
            return self._read(db, self._query())

    def give(
        self, seen: Mapping[str, str], marks: float | None, comment: str | None
    ) -> tuple[dict[str, ManualGrade], dict[str, ManualGrade]]:
        """Mark all the answers, if each is still at the version `seen`, or none. Returns them before and after."""
        with self.course.db.begin() as db:
            before = self._unchanged(db, seen)
            after = {key: manual.given(marks, comment) for key, manual in before.items()}
            _write(db, after)
        return before, after

    def undo(self, before: dict[str, ManualGrade], after: dict[str, ManualGrade]) -> None:
        with self.course.db.begin() as db:
            self._unchanged(db, {key: manual.version for key, manual in after.items()})
            _write(db, before)

    def _unchanged(self, db: Connection, seen: Mapping[str, str]) -> dict[str, ManualGrade]:
        now = self._read(db, self._query().where(tables.grades.c.id.in_(seen)))
        if {key: manual.version for key, manual in now.items()} != seen:
            raise Stale
        return now

    def _read(self, db: Connection, query: Select) -> dict[str, ManualGrade]:
        return {
            key: ManualGrade(
                marks,
                bool(waiting) or (marks is None and auto is None),
                comment or "",
                comment_id,
                f"{auto} {digest or self._graded_at(student)}",
            )
            for key, marks, auto, waiting, comment_id, comment, digest, student in db.execute(query)
        }

    def _graded_at(self, student: str) -> int:
        """Plain nbgrader keeps no record of the answer, but it rewrites the notebook."""
        path = self.course.autograded(self.assignment, student) / f"{self.question.notebook}.ipynb"
        return path.stat().st_mtime_ns if path.exists() else 0

    def _query(self) -> Select:
        grades, comments, cells, own = tables.grades, tables.comments, tables.cells, tables.submitted_notebooks
        question = self.question
        in_notebook = (
            select(cells.c.id)
            .select_from(tables.assignments.join(tables.notebooks).join(cells))
            .where(tables.assignments.c.name == self.assignment, tables.notebooks.c.name == question.notebook)
        )
        graded = in_notebook.where(cells.c.name == question.id)
        commented = in_notebook.where(cells.c.name.in_(question.answer_cells[-1:]))
        rows = (
            grades.join(own, own.c.id == grades.c.notebook_id)
            .join(tables.submissions, tables.submissions.c.id == own.c.assignment_id)
            .outerjoin(comments, (comments.c.notebook_id == own.c.id) & comments.c.cell_id.in_(commented))
            .outerjoin(tables.records, tables.records.c.id == own.c.id)
        )
        digest = tables.records.c.record["findings", question.id, "answer_digest"].as_string()
        return (
            select(grades.c.id, grades.c.manual_score, grades.c.auto_score, grades.c.needs_manual_grade)
            .add_columns(comments.c.id, comments.c.manual_comment, digest, tables.submissions.c.student_id)
            .select_from(rows)
            .where(grades.c.cell_id.in_(graded))
        )


def _write(db: Connection, wanted: dict[str, ManualGrade]) -> None:
    grades = [{"own": key, "manual_score": m.marks, "needs_manual_grade": m.waiting} for key, m in wanted.items()]
    comments = [{"own": m.comment_id, "manual_comment": m.comment or None} for m in wanted.values() if m.comment_id]
    for table, rows in ((tables.grades, grades), (tables.comments, comments)):
        if rows:
            db.execute(table.update().where(table.c.id == bindparam("own")), rows)
