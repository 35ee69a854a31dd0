"""What the instructor decides over the marks: one student's override, or a ruling on a broken question.

Both are kept apart from the marks that tests and markers give, so regrading leaves them and taking one back is exact.
"""

from dataclasses import asdict, dataclass, field
from datetime import UTC, datetime
from typing import Any, Literal

from sqlalchemy import JSON, Boolean, Column, Connection, Float, RowMapping, String, select

from treegrade.grading.course import database as tables
from treegrade.grading.course.folder import Course
from treegrade.grading.course.master import Question

# "bonus" drops the question from the maximum, and lets students keep the marks that they earned on it.
Remedy = Literal["full", "bonus", "drop"]
WHOLE = ("", "")  # In place of a question's key, for the mark of a student who handed in nothing.

_overrides = tables.define_table(
    "override",
    *(Column(name, String(128), primary_key=True) for name in ("assignment", "student", "notebook", "question")),
    Column("override", JSON),
)
# The rows of nbgrader's `grade` table that `mirror.py` has changed, with what they held before.
mirrored = tables.define_table(
    "mirrored_grade",
    Column("grade_id", String(32), primary_key=True),
    Column("auto_score", Float),
    Column("extra_credit", Float),
    Column("needs_manual_grade", Boolean),
)


def unmirrored(now: RowMapping, before: RowMapping) -> dict[str, Any]:
    """A grade's values from before `mirror.py` changed them, unless nbgrader or Formgrader has marked it since."""
    return {
        "auto_score": None if before["auto_score"] is None and not now["auto_score"] else now["auto_score"],
        "extra_credit": before["extra_credit"],
        "needs_manual_grade": before["needs_manual_grade"] and now["manual_score"] is None,
    }


def _now() -> str:
    return datetime.now(UTC).isoformat(timespec="microseconds")


@dataclass(frozen=True)
class Override:
    marks: float
    points: float  # What the question was worth then. The marks follow a change in proportion.
    reason: str  # The student reads it.
    answer_digest: str  # Of the answer that it was given to. Empty for work that plain nbgrader graded.
    at: str = field(default_factory=_now)

    def out_of(self, points: float) -> float:
        return round(self.marks * points / self.points, 4) if self.points else self.marks


@dataclass(frozen=True)
class Ruling:
    remedy: Remedy
    reason: str = ""  # Students read it.
    at: str = field(default_factory=_now)


def read_overrides(db: Connection, assignment: str) -> dict[tuple[str, str, str], Override]:
    """By student, notebook and question."""
    rows = db.execute(select(_overrides).filter_by(assignment=assignment))
    return {(row.student, row.notebook, row.question): Override(**row.override) for row in rows}


def store_override(
    course: Course, assignment: str, student: str, question: Question | None, given: Override | None
) -> None:
    """With no question, it is for the whole assignment."""
    notebook, name = question.key if question else WHOLE
    key = {"assignment": assignment, "student": student, "notebook": notebook, "question": name}
    with course.db.begin() as db:
        db.execute(_overrides.delete().filter_by(**key))
        if given:
            db.execute(_overrides.insert().values(**key, override=asdict(given)))


def read_rulings(db: Connection, assignment: str) -> dict[tuple[str, str], Ruling]:
    """By `Question.key`."""
    stored = tables.setting(db, f"rulings/{assignment}") or []
    return {(row.pop("notebook"), row.pop("question")): Ruling(**row) for row in stored}


def store_ruling(course: Course, assignment: str, question: Question, ruling: Ruling | None) -> None:
    with course.db.begin() as db:
        rulings = read_rulings(db, assignment) | {question.key: ruling}
        stored = [{"notebook": key[0], "question": key[1], **asdict(each)} for key, each in rulings.items() if each]
        tables.put_setting(db, f"rulings/{assignment}", stored)
