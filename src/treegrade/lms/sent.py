"""What we have given the LMS for each student, so that it can be told from what someone entered there."""

from collections import defaultdict
from dataclasses import asdict, dataclass, field

from sqlalchemy import JSON, Column, String, bindparam, select

from treegrade.grading.course import database as tables
from treegrade.grading.course.folder import Course

_sent = tables.define_table(
    "sent",
    *(Column(name, String(128), primary_key=True) for name in ("assignment", "student")),
    Column("sent", JSON),
)


@dataclass
class Sent:
    grades: list[float] = field(default_factory=list)  # Any of these in the LMS is ours.
    summaries: list[str] = field(default_factory=list)
    feedback: str = ""  # A digest of the address, summary and pages that last arrived.

    def add(self, grade: float, summary: str) -> None:
        self.grades = list(dict.fromkeys([*self.grades, grade]))
        self.summaries = list(dict.fromkeys([*self.summaries, summary]))


def read_sent(course: Course, assignment: str) -> dict[str, Sent]:
    with course.read() as db:
        rows = db.execute(select(_sent).filter_by(assignment=assignment))
        return defaultdict(Sent, {row.student: Sent(**row.sent) for row in rows})


def save_sent(course: Course, assignment: str, sent: dict[str, Sent]) -> None:
    if not sent:
        return
    rows = [{"assignment": assignment, "student": student, "sent": asdict(each)} for student, each in sent.items()]
    earlier = _sent.delete().filter_by(assignment=assignment, student=bindparam("own"))
    with course.db.begin() as db:
        db.execute(earlier, [{"own": student} for student in sent])
        db.execute(_sent.insert(), rows)
