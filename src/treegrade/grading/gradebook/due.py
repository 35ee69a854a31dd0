"""When each student's work is due, going by deadlines.toml, the LMS and nbgrader's gradebook."""

import math
from collections import defaultdict
from dataclasses import asdict, dataclass
from datetime import UTC, datetime, timedelta
from functools import cached_property
from typing import TypeVar

from sqlalchemy import JSON, Column, String, select

from treegrade.errors import UserError
from treegrade.grading.course import database as tables
from treegrade.grading.course import deadlines
from treegrade.grading.course.deadlines import Deadline, Extension
from treegrade.grading.course.folder import Course

DAY = timedelta(days=1)
T = TypeVar("T")

_statuses = tables.define_table(
    "lms_status",
    *(Column(name, String(128), primary_key=True) for name in ("assignment", "student")),
    Column("status", JSON),
)


@dataclass
class LmsStatus:
    """What the LMS last said about one student's submission. Times are ISO 8601, and may lack a zone."""

    due: str = ""  # For the class.
    extension: str = ""  # For this student.
    is_draft: bool = False
    is_penalised: bool = False  # The LMS takes its own late penalty off the grade.


def read_statuses(course: Course, assignment: str) -> dict[str, LmsStatus]:
    with course.read() as db:
        rows = db.execute(select(_statuses).filter_by(assignment=assignment))
        return {row.student: LmsStatus(**row.status) for row in rows}


def save_statuses(course: Course, assignment: str, statuses: dict[str, LmsStatus]) -> None:
    """Students who are not mentioned keep what they had."""
    merged = read_statuses(course, assignment) | statuses
    rows = [{"assignment": assignment, "student": who, "status": asdict(status)} for who, status in merged.items()]
    with course.db.begin() as db:
        db.execute(_statuses.delete().filter_by(assignment=assignment))
        if rows:
            db.execute(_statuses.insert(), rows)


class DueDates:
    """One assignment's dates, by student id."""

    def __init__(self, course: Course, assignment: str, deadline: Deadline | None = None) -> None:
        self.course, self.assignment = course, assignment
        self.deadline = deadline or deadlines.read_deadline(course, assignment)
        self.statuses = defaultdict(LmsStatus, read_statuses(course, assignment))
        self.extensions = self._by_id(self.deadline.extensions)  # Those in deadlines.toml.
        self.days_late = self._by_id(self.deadline.days_late)
        submissions = tables.submissions
        extended = (
            select(submissions.c.student_id, submissions.c.extension)
            .select_from(tables.assignments.join(submissions))
            .where(tables.assignments.c.name == assignment, submissions.c.extension.is_not(None))
        )
        with course.read() as db:
            due = db.scalar(select(tables.assignments.c.duedate).filter_by(name=assignment))
            self._nbgrader_extensions = {row.student_id: row.extension for row in db.execute(extended)}
        self._nbgrader_due = due and due.replace(tzinfo=UTC)

    def original(self, student: str) -> datetime | None:
        """The student's due date before any extension."""
        return self.deadline.due or self._from_lms(self.statuses[student].due) or self._nbgrader_due

    def of(self, student: str) -> datetime | None:
        """The student's due date, with the latest of their extensions."""
        due, in_lms = self.original(student), self._from_lms(self.statuses[student].extension)
        extension = self.extensions.get(student, self._nbgrader_extensions.get(student, timedelta()))
        if isinstance(extension, datetime):
            return max(filter(None, [due, extension, in_lms]))
        return max(filter(None, [due and due + extension, in_lms]), default=None)

    def is_extended(self, student: str) -> bool:
        return student in self.extensions or self.of(student) != self.original(student)

    def extra_days(self, student: str) -> float:
        """How many days an extension adds. A part of a day counts whole, and a date with no due date covers all."""
        original, extended = self.original(student), self.of(student)
        if original and extended:
            zone = self.deadline.zone or UTC
            return math.ceil((extended.astimezone(zone) - original.astimezone(zone)) / DAY)
        extension = extended or self.extensions.get(student, self._nbgrader_extensions.get(student, timedelta()))
        return math.inf if isinstance(extension, datetime) else math.ceil(extension / DAY)

    def students_named(self, name: str) -> set[str]:
        """deadlines.toml may name a student by id, username, full name or e-mail address."""
        return self._students.get(name) or self._students.get(" ".join(name.casefold().split()), set())

    def _by_id(self, by_name: dict[str, T]) -> dict[str, T]:
        return {min(fits): value for name, value in by_name.items() if len(fits := self.students_named(name)) == 1}

    def _from_lms(self, text: str) -> datetime | None:
        if not text:
            return None
        moment = deadlines.to_end_of_minute(datetime.fromisoformat(text))
        if not moment.tzinfo:
            moment = moment.replace(tzinfo=self.deadline.zone)
        return moment.astimezone(self.deadline.zone or UTC)

    @cached_property
    def _students(self) -> dict[str, set[str]]:
        with self.course.read() as db:
            rows = db.execute(select(tables.students)).all()
        named = defaultdict(set)
        for row in rows:
            full_name = " ".join(filter(None, [row.first_name, row.last_name]))
            for name in filter(None, (row.id, row.email, row.lms_user_id, full_name)):
                named[name.casefold()].add(row.id)
        ids = [*(row.id for row in rows), *self.course.handed_in(self.assignment)]
        return named | {student: {student} for student in ids}


def set_extension(course: Course, assignment: str, student: str, extension: Extension | str | None) -> None:
    """Grant an extension in deadlines.toml or, given None, remove it. `late.settle` applies it to the marks.

    Text is a number of extra days, or a new due date such as "2031-03-07 17:00".
    """
    dates = DueDates(course, assignment)
    if dates.students_named(student) != {student}:
        raise UserError(f"{student} is not a student's id in this course. Choose one from the roster.")
    earlier = [name for name in dates.deadline.extensions if dates.students_named(name) == {student}]
    deadlines.write_extension(course, assignment, student, extension, replacing=earlier)
