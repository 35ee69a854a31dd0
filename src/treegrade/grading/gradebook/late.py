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
from treegrade.grading.repair.receipt import Receipt, clocked, read_receipt, read_time, receipt_files
from treegrade.sandbox import folders

DAY = timedelta(days=1)
NAMED = 12


def settle(course: Course, assignment: Assignment, only: str | None = None) -> list[str]:
    """Bring the gradebook's times and penalties up to date. Returns what needs the instructor's attention."""
    try:
        deadline = read_deadline(course, assignment.name)
    except UserError as error:
        if only is None:
            raise
        return [f"No late penalty was worked out. {error}"]  # One student's marks must not fail for it.
    clerk = _Clerk(course, assignment, deadline, everyone=only is None)
    times, penalties = [], []
    for notebooks in _submissions(course, assignment, only):
        first = notebooks[0]
        when, late = clerk.assess(first)
        if when != first.timestamp:
            times.append({"own": first.submission, "timestamp": when})
        for notebook in notebooks:
            if (penalty := clerk.penalty(notebook, late)) != notebook.late_submission_penalty:
                penalties.append({"own": notebook.id, "late_submission_penalty": penalty})
    with course.db.begin() as db:
        for table, rows in ((tables.submissions, times), (tables.submitted_notebooks, penalties)):
            if rows:
                db.execute(table.update().where(table.c.id == bindparam("own")), rows)
    return [
        f"{remark}: {', '.join(who[:NAMED])}{f' and {len(who) - NAMED} more' if who[NAMED:] else ''}."
        for remark, who in clerk.remarks.items()
    ]


def _submissions(course: Course, assignment: Assignment, only: str | None) -> list[list[Row[Any]]]:
    """Each student's submitted notebooks."""
    own, submissions = tables.submitted_notebooks, tables.submissions
    handed = tables.assignments.join(submissions).join(own)
    query = (
        select(own.c.id, own.c.late_submission_penalty, tables.notebooks.c.name, tables.assignments.c.duedate)
        .add_columns(submissions.c["student_id", "timestamp", "extension"], submissions.c.id.label("submission"))
        .select_from(handed.join(tables.notebooks, tables.notebooks.c.id == own.c.notebook_id))
        .where(tables.assignments.c.name == assignment.name)
        .order_by(submissions.c.student_id)
    )
    grouped = defaultdict(list)
    with course.db.begin() as db:
        for row in db.execute(query if only is None else query.where(submissions.c.student_id == only)):
            grouped[row.student_id].append(row)
    return list(grouped.values())


class _Clerk:
    """Works out how late each submission is and what that costs, and notes what the instructor should know."""

    def __init__(self, course: Course, assignment: Assignment, deadline: Deadline, everyone: bool) -> None:
        self.course, self.assignment, self.deadline, self.everyone = course, assignment, deadline, everyone
        self.remarks: dict[str, list[str]] = defaultdict(list)
        self.extensions, self.days_late = self._by_id(deadline.extensions), self._by_id(deadline.days_late)

    def assess(self, row: Row[Any]) -> tuple[datetime | None, timedelta]:
        """The time for the gradebook, and how late it is."""
        student, folder = row.student_id, self.course.submitted(self.assignment.name, row.student_id)
        receipt, due = read_receipt(folder), self._due(row)
        self._follow_zone(folder, receipt)
        try:
            # With neither file, the time stays as it was entered in the gradebook.
            recorded = read_time(folder, as_nbgrader=True) or (None if receipt else row.timestamp)
            when = due and read_time(folder) or recorded
            doubt = "No hand-in time, so no late penalty" if due and not when else ""
        except ValueError:
            recorded, when, doubt = None, None, "timestamp.txt cannot be read, so no late penalty"
        late = timedelta()
        if student in self.days_late:
            late = self.days_late[student] * DAY
        elif receipt.get("late") and not when:
            if student not in self.extensions:
                self.remarks[f"Canvas marks these late, with no time; set any days_late in {FILE}"].append(student)
        elif doubt and receipt.get("lms") != "Canvas":  # Canvas vouches for what it does not mark.
            advice = " (collect with Moodle's worksheet as --roster)" if receipt.get("lms") == "Moodle" else ""
            self.remarks[doubt + advice].append(student)
        elif when and due:
            late = self.deadline.lateness(when.replace(tzinfo=UTC), due)
        if late:
            days = math.ceil(late / DAY)
            self.remarks["Late"].append(f"{student} ({days} day{'s' * (days > 1)})")
        return recorded, late

    def penalty(self, notebook: Row[Any], late: timedelta) -> float | None:
        if not late:
            return None
        if (percent := self.deadline.percent_per_day) is not None:
            points = sum(each.points for each in self.assignment.questions if each.notebook == notebook.name)
            return round(points * min(percent * math.ceil(late / DAY), 100) / 100, 4)
        score = self._scores.get(notebook.id) if self.everyone else self._read_scores(notebook.id).get(notebook.id)
        penalty = self._plugin.late_submission_penalty(notebook.student_id, score or 0, late.total_seconds())
        return None if penalty is None else min(max(penalty, 0), score or 0)

    def _due(self, row: Row[Any]) -> datetime | None:
        """Ours, or else nbgrader's. So too for the extension."""
        due = self.deadline.due or (row.duedate and row.duedate.replace(tzinfo=UTC))
        extension = self.extensions.get(row.student_id, row.extension or timedelta())
        return max(extension, due or extension) if isinstance(extension, datetime) else due and due + extension

    def _follow_zone(self, folder: Path, receipt: Receipt) -> None:
        """An LMS's time is read again if the course's zone was set or changed after it was collected."""
        zone = self.deadline.zone
        if zone and "clock" in receipt and receipt.get("zone") != str(zone):
            folders.write(folder, receipt_files(*clocked(receipt, datetime.fromisoformat(receipt["clock"]), zone)))

    def _by_id(self, granted: dict[str, Any]) -> dict[str, Any]:
        """The file may name a student by id, username, full name or e-mail address."""
        found = {}
        for name, value in granted.items():
            fits = self._students.get(name) or self._students.get(" ".join(name.casefold().split()), set())
            if len(fits) == 1:
                found[min(fits)] = value
            elif self.everyone:
                cause = "fit more than one student" if fits else "fit no student so far"
                self.remarks[f"These names in {FILE} {cause}, and were not applied"].append(name)
        return found

    @cached_property
    def _students(self) -> dict[str, set[str]]:
        with self.course.db.begin() as db:
            rows = db.execute(select(tables.students)).all()
        named = defaultdict(set)
        for row in rows:
            for name in (
                row.id,
                row.email or "",
                row.lms_user_id or "",
                f"{row.first_name or ''} {row.last_name or ''}".strip(),
            ):
                named[name.casefold()].add(row.id)
        return named | {row.id: {row.id} for row in rows}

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
        with self.course.db.begin() as db:
            return {notebook: total for notebook, total in db.execute(query)}  # noqa: C416
