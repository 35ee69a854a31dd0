"""Hand-in times and late penalties. Nothing here runs a notebook."""

import math
from collections import defaultdict
from datetime import UTC, datetime, timedelta
from functools import cached_property
from pathlib import Path
from typing import Any

from nbgrader.preprocessors import AssignLatePenalties
from sqlalchemy import Row, bindparam, func, select

from treegrade.errors import UserError
from treegrade.grading.course import database as tables
from treegrade.grading.course.assignment import Assignment
from treegrade.grading.course.deadlines import FILE, Deadline, read_deadline
from treegrade.grading.course.folder import Course, quiet
from treegrade.grading.gradebook.due import DAY, DueDates
from treegrade.grading.gradebook.mirror import mirror
from treegrade.grading.repair.receipt import Receipt, read_receipt, read_time, receipt_files, with_local_time
from treegrade.sandbox import folders

NAMED = 12


def settle(course: Course, assignment: Assignment, only: str | None = None) -> list[str]:
    """Bring the gradebook's times and penalties up to date. Returns what needs the instructor's attention."""
    mirror(course, assignment, only)
    try:
        deadline = read_deadline(course, assignment.name)
    except UserError as error:
        if only is None:
            raise
        return [f"No late penalty was worked out. {error}"]  # One student's marks must not fail for it.
    policy = _LatePolicy(course, assignment, deadline, everyone=only is None)
    times, penalties = [], []
    for notebooks in _submissions(course, assignment, only):
        first = notebooks[0]
        when, late = policy.assess(first)
        if when != first.timestamp:
            times.append({"own": first.submission, "timestamp": when})
        for notebook in notebooks:
            if (penalty := policy.penalty(notebook, late)) != notebook.late_submission_penalty:
                penalties.append({"own": notebook.id, "late_submission_penalty": penalty})
    if times or penalties:
        with course.db.begin() as db:
            for table, rows in ((tables.submissions, times), (tables.submitted_notebooks, penalties)):
                if rows:
                    db.execute(table.update().where(table.c.id == bindparam("own")), rows)
    return [
        f"{remark}: {', '.join(who[:NAMED])}{f' and {len(who) - NAMED} more' if who[NAMED:] else ''}."
        for remark, who in policy.remarks.items()
    ]


def _submissions(course: Course, assignment: Assignment, only: str | None) -> list[list[Row[Any]]]:
    """Each student's submitted notebooks."""
    own, submissions = tables.submitted_notebooks, tables.submissions
    handed = tables.assignments.join(submissions).join(own)
    query = (
        select(own.c.id, own.c.late_submission_penalty, tables.notebooks.c.name)
        .add_columns(submissions.c["student_id", "timestamp"], submissions.c.id.label("submission"))
        .select_from(handed.join(tables.notebooks, tables.notebooks.c.id == own.c.notebook_id))
        .where(tables.assignments.c.name == assignment.name)
        .order_by(submissions.c.student_id)
    )
    grouped = defaultdict(list)
    with course.read() as db:
        for row in db.execute(query if only is None else query.where(submissions.c.student_id == only)):
            grouped[row.student_id].append(row)
    return list(grouped.values())


class _LatePolicy:
    """Works out how late each submission is and what that costs, and notes what the instructor should know."""

    def __init__(self, course: Course, assignment: Assignment, deadline: Deadline, everyone: bool) -> None:
        self.course, self.assignment, self.deadline, self.everyone = course, assignment, deadline, everyone
        self.dates = DueDates(course, assignment.name, deadline)
        self.remarks: dict[str, list[str]] = defaultdict(list)
        for name in dict.fromkeys([*deadline.extensions, *deadline.days_late]) if everyone else ():
            if len(fits := self.dates.students_named(name)) != 1:
                cause = "fit more than one student" if fits else "fit no student so far"
                self.remarks[f"These names in {FILE} {cause}, and were not applied"].append(name)

    def assess(self, row: Row[Any]) -> tuple[datetime | None, timedelta]:
        """Returns the hand-in time for the gradebook, and the lateness that is penalised."""
        student, folder = row.student_id, self.course.submitted(self.assignment.name, row.student_id)
        receipt, status = read_receipt(folder), self.dates.statuses[student]
        self._follow_zone(folder, receipt)
        try:
            # With neither file, the time stays as it was entered in the gradebook.
            recorded = read_time(folder, as_nbgrader=True) or (None if receipt else row.timestamp)
            when, doubt = read_time(folder) or recorded, ""
        except ValueError:
            recorded, when, doubt = None, None, "timestamp.txt cannot be read, so no late penalty"
        late = self._lateness(student, when, receipt, doubt)
        if status.is_draft:
            self.remarks["Only a draft in Moodle, never submitted"].append(student)
        if status.is_penalised:
            own = "so ours is not added" if late or not self.dates.is_extended(student) else "despite the extension"
            self.remarks[f"Canvas takes its own late penalty, {own}"].append(student)
            return recorded, timedelta()
        if late:
            days = math.ceil(late / DAY)
            self.remarks["Late"].append(f"{student} ({days} day{'s' * (days > 1)})")
        return recorded, late

    def _lateness(self, student: str, when: datetime | None, receipt: Receipt, doubt: str) -> timedelta:
        due = self.dates.of(student)
        if student in self.dates.days_late:
            return max(self.dates.days_late[student] - self.dates.extra_days(student), 0) * DAY
        if when:
            return self.deadline.lateness(when.replace(tzinfo=UTC), due) if due else timedelta()
        if receipt.get("late"):
            if not self.dates.is_extended(student):
                self.remarks[f"Canvas marks these late, with no time; set any days_late in {FILE}"].append(student)
        # Canvas marks late work, so work that it leaves unmarked was on time.
        elif (doubt or due) and receipt.get("lms") != "Canvas":
            advice = " (collect with Moodle's worksheet as --roster)" if receipt.get("lms") == "Moodle" else ""
            self.remarks[(doubt or "No hand-in time, so no late penalty") + advice].append(student)
        return timedelta()

    def penalty(self, notebook: Row[Any], late: timedelta) -> float | None:
        if not late:
            return None
        if (percent := self.deadline.percent_per_day) is not None:
            counted = (each for each in self.assignment.questions if each.key not in self.assignment.dropped)
            points = sum(each.points for each in counted if each.notebook == notebook.name)
            return round(points * min(percent * math.ceil(late / DAY), 100) / 100, 4)
        score = self._scores.get(notebook.id) if self.everyone else self._read_scores(notebook.id).get(notebook.id)
        penalty = self._plugin.late_submission_penalty(notebook.student_id, score or 0, late.total_seconds())
        return None if penalty is None else min(max(penalty, 0), score or 0)

    def _follow_zone(self, folder: Path, receipt: Receipt) -> None:
        """An LMS's time is read again if the course's zone was set or changed after it was collected."""
        zone = self.deadline.zone
        if zone and "clock" in receipt and receipt.get("zone") != str(zone):
            folders.write(
                folder, receipt_files(*with_local_time(receipt, datetime.fromisoformat(receipt["clock"]), zone))
            )

    @cached_property
    def _plugin(self) -> Any:
        step = AssignLatePenalties(config=self.course.config, log=quiet)
        return step.plugin_class(parent=step, log=quiet)

    @cached_property
    def _scores(self) -> dict[str, float]:
        return self._read_scores()

    def _read_scores(self, only: str | None = None) -> dict[str, float]:
        """By submitted notebook, added up as nbgrader does."""
        grade = tables.grades.c
        score = func.sum(func.coalesce(grade.manual_score, grade.auto_score, 0) + func.coalesce(grade.extra_credit, 0))
        query = (
            select(grade.notebook_id, score)
            .select_from(tables.assignments.join(tables.notebooks).join(tables.cells).join(tables.grades))
            .where(tables.assignments.c.name == self.assignment.name, *([grade.notebook_id == only] if only else []))
            .group_by(grade.notebook_id)
        )
        with self.course.read() as db:
            return {notebook: total for notebook, total in db.execute(query)}  # noqa: C416
