"""A mark given by hand. nbgrader's tables hold the mark and the comment, and ours says how they came about."""

import hashlib
import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from typing import Any, NamedTuple

from sqlalchemy import (
    JSON,
    Boolean,
    Column,
    Connection,
    DateTime,
    Float,
    Row,
    RowMapping,
    String,
    Text,
    bindparam,
    select,
)

from treegrade.grading.course import database as tables
from treegrade.grading.course.folder import Course
from treegrade.grading.course.master import Question
from treegrade.grading.gradebook.rubric import Rubric, fallback_reason

# A row is valid only while nbgrader's table still has the same mark. So nothing here needs to change when a
# regrade sets the mark aside or brings it back, or when someone changes it in Formgrader.
details = tables.define_table(
    "manual_grade",
    Column("grade_id", String(32), primary_key=True),
    Column("share", Float),  # The mark, as a share of the question's points.
    Column("marker", String(255)),
    Column("given_at", DateTime),  # In UTC.
    Column("typed", Boolean),
    Column("lines", JSON),
    Column("reasons", JSON),  # The paragraphs of the comment that came from the rubric.
    Column("comment", Text),  # Only for a test with no answer cell, which has no comment in nbgrader's tables.
    Column("flag", Text),
    Column("flagged_by", String(255)),
)


@dataclass(frozen=True)
class ManualGrade:
    """The mark, rubric lines, comment and flag that markers have given one answer."""

    marks: float | None = None
    waiting: bool = True
    typed: bool = False  # The mark is a number that a marker chose, and does not follow the rubric.
    lines: tuple[int, ...] = ()  # Positions in the rubric.
    comment: str = ""  # The marker's own words, without the rubric's.
    marker: str = ""  # Empty if the mark was given elsewhere, as in Formgrader.
    given_at: datetime | None = None
    flag: str = ""  # A note for the instructor.
    flagged_by: str = ""

    def version(self, answer_digest: str) -> str:
        """Changes with the answer and with what a marker does, but not when a rubric line is edited."""
        chosen = self if self.typed or self.marks is None else replace(self, marks=0)
        return hashlib.sha256(ascii((answer_digest, *vars(chosen).values())).encode()).hexdigest()[:16]

    def following(self, rubric: Rubric) -> "ManualGrade":
        return self if self.typed or self.marks is None else replace(self, marks=rubric.marks(self.lines))

    def reasons(self, question: Question, rubric: Rubric) -> list[str]:
        """What the rubric tells the student. Lost marks always come with a reason."""
        lines = rubric.given(self.lines)
        texts = [line.text for line in lines]
        if self.marks is None or self.marks >= question.points or not self.marker or any(x.deduction for x in lines):
            return texts
        if rubric.reason:
            return [*texts, rubric.reason]
        return texts if texts or self.comment else [fallback_reason(question)]


class CommentRow(NamedTuple):
    """Where a question's comment is kept. A test has none of its own, and shares its answer cell's if it has one."""

    id: str | None
    others: tuple[str, ...] = ()  # The paragraphs in it that came from the rubrics of other tests of that cell.


def from_row(row: RowMapping, points: float, other_reasons: list[str]) -> tuple[ManualGrade, CommentRow]:
    """`row` has the columns of `details`, and nbgrader's for the grade and its comment."""
    marks = row["manual_score"]
    waiting = bool(row["needs_manual_grade"]) or (marks is None and row["auto_score"] is None)
    grade = ManualGrade(marks, waiting, marks is not None, flag=row["flag"] or "", flagged_by=row["flagged_by"] or "")
    comment, own_reasons = row["manual_comment"] or "", []
    if row["grade_id"] and is_same_mark(marks, row["share"], points):
        grade, comment = replace(grade, marker=row["marker"], given_at=row["given_at"]), comment or row["comment"] or ""
        if all(_has_paragraph(comment, reason) for reason in row["reasons"]):  # Unless edited in Formgrader.
            grade, own_reasons = replace(grade, typed=row["typed"], lines=tuple(row["lines"])), row["reasons"]
    others = tuple(reason for reason in other_reasons if _has_paragraph(comment, reason))
    return replace(grade, comment=_without(comment, [*own_reasons, *others])), CommentRow(row["comment_id"], others)


def is_same_mark(marks: float | None, share: float | None, points: float) -> bool:
    if marks is None or share is None:
        return marks is None and share is None
    return math.isclose(marks, share * points, abs_tol=1e-3)


def _padded(text: str) -> str:
    return "\n\n" + text.replace("\r\n", "\n").strip() + "\n\n"


def _has_paragraph(comment: str, paragraph: str) -> bool:
    return _padded(paragraph) in _padded(comment)


def _without(comment: str, paragraphs: list[str]) -> str:
    for paragraph in paragraphs:
        comment = _padded(comment).replace(_padded(paragraph), "\n\n", 1)
    return comment.strip()


def write(
    db: Connection,
    question: Question,
    rubric: Rubric,
    wanted: Mapping[str, ManualGrade],
    comment_rows: Mapping[str, CommentRow],
) -> None:
    """Both mappings are by the id of a row in nbgrader's `grade` table."""
    grades, comments, rows = [], [], []
    for grade_id, grade in wanted.items():
        reasons, place = grade.reasons(question, rubric), comment_rows[grade_id]
        whole = "\n\n".join(filter(None, [*dict.fromkeys([*place.others, *reasons]), grade.comment])) or None
        grades.append({"own": grade_id, "manual_score": grade.marks, "needs_manual_grade": grade.waiting})
        if place.id:
            comments.append({"own": place.id, "manual_comment": whole})
        kept = {name: getattr(grade, name) for name in ("marker", "given_at", "typed", "lines", "flag", "flagged_by")}
        share, comment = _share(grade.marks, question.points), None if place.id else whole
        rows.append(kept | {"grade_id": grade_id, "share": share, "reasons": reasons, "comment": comment})
    for table, changes in ((tables.grades, grades), (tables.comments, comments)):
        if changes:
            db.execute(table.update().where(table.c.id == bindparam("own")), changes)
    if rows:
        db.execute(details.delete().where(details.c.grade_id == bindparam("own")), [{"own": own} for own in wanted])
        db.execute(details.insert(), rows)


def _share(marks: float | None, points: float) -> float | None:
    return None if marks is None else marks / (points or 1)


def now() -> datetime:
    return datetime.now(UTC).replace(tzinfo=None)


@dataclass(frozen=True)
class HandMarked:
    """An answer that a named marker has marked or flagged."""

    assignment: str
    notebook: str
    question: str
    student: str
    grade_id: str
    flag: str
    flagged_by: str
    marker: str = ""  # Empty if it is only flagged.
    given_at: datetime | None = None
    lines: tuple[int, ...] = ()
    comment: str = ""  # Only for a test with no answer cell.


def given_by(course: Course, assignment: str | None = None, student: str | None = None) -> dict[str, HandMarked]:
    """Who gave each mark that stands, by grade id. A mark from Formgrader is not here."""
    wanted = [tables.assignments.c.name == assignment] if assignment else []
    wanted += [tables.submissions.c.student_id == student] if student else []
    return {each.grade_id: each for each in _hand_marked(course, *wanted) if each.marker}


def flags(course: Course, assignment: str | None = None) -> list[HandMarked]:
    """The answers that markers have flagged for the instructor."""
    wanted = [tables.assignments.c.name == assignment] if assignment else []
    return _hand_marked(course, details.c.flag != "", *wanted)


def _hand_marked(course: Course, *wanted: Any) -> list[HandMarked]:
    grades, cells, own = tables.grades, tables.cells, tables.submitted_notebooks
    graded, tasks = (cells.metadata.tables[name] for name in ("grade_cells", "task_cells"))
    query = (
        select(details, grades.c.manual_score, tables.submissions.c.student_id, cells.c.name.label("question"))
        .add_columns(tables.assignments.c.name.label("assignment"), tables.notebooks.c.name.label("notebook"))
        .add_columns(graded.c.max_score, tasks.c.max_score.label("task_score"))
        .select_from(tables.assignments.join(tables.notebooks).join(cells).join(grades))
        .join(details, details.c.grade_id == grades.c.id)
        .join(own, own.c.id == grades.c.notebook_id)
        .join(tables.submissions, tables.submissions.c.id == own.c.assignment_id)
        .outerjoin(graded, graded.c.id == cells.c.id)
        .outerjoin(tasks, tasks.c.id == cells.c.id)
        .where(*wanted)
    )
    with course.read() as db:
        return [_as_hand_marked(row) for row in db.execute(query)]


def _as_hand_marked(row: Row[Any]) -> HandMarked:
    stands = is_same_mark(row.manual_score, row.share, row.max_score or row.task_score or 0)
    place = row.assignment, row.notebook, row.question, row.student_id, row.grade_id
    found = HandMarked(*place, row.flag, row.flagged_by)
    if not stands:
        return found
    return replace(found, marker=row.marker, given_at=row.given_at, lines=tuple(row.lines), comment=row.comment or "")
