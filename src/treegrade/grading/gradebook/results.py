"""The class's marks for one assignment, as every page and export sees them."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace
from datetime import datetime
from typing import Any, Literal

from sqlalchemy import Connection, Select, Table, select

from treegrade.grading.course import database as tables
from treegrade.grading.course.assignment import Assignment, digest
from treegrade.grading.course.folder import Course
from treegrade.grading.course.master import Question
from treegrade.grading.gradebook.adjustments import (
    WHOLE,
    Override,
    Ruling,
    mirrored,
    read_overrides,
    read_rulings,
    unmirrored,
)
from treegrade.grading.gradebook.manual import details, is_same_mark
from treegrade.grading.marking.marks import AutoGrade, Record
from treegrade.grading.repair.submitted import Work, read_work

Status = Literal["graded", "needs_review", "held", "missing"]
NOT_GRADED = "it has not been graded yet"
CHANGED = "it or its tests changed after it was graded"


@dataclass
class Grade:
    question: Question
    auto_grade: AutoGrade
    grade_id: str  # The row of nbgrader's `grade` table.
    auto: float | None
    manual: float | None
    extra: float
    unmarked: bool  # Neither a test nor a marker has settled it. See `waiting`.
    comment: str = ""  # The marker's.
    override: Override | None = None
    ruling: Ruling | None = None

    @property
    def earned(self) -> float | None:
        """What the test or the marker gave, before any override or ruling."""
        given = self.auto if self.manual is None else self.manual
        return None if given is None or self.unmarked else given + self.extra

    @property
    def score(self) -> float | None:
        """What counts towards the total. None while it waits for a person."""
        override, ruling, points = self.override, self.ruling, self.question.points
        if ruling and ruling.remedy == "drop":
            return 0
        if override and self.is_overridden:
            return override.out_of(points)
        if ruling and ruling.remedy == "full":
            return points + self.extra
        # The answer has changed since it was overridden, so someone must look before it loses marks.
        if override and self.manual is None and self.auto != points:
            return None
        return self.earned

    @property
    def waiting(self) -> bool:
        return self.score is None

    @property
    def is_overridden(self) -> bool:
        """An override stands while the answer is the same, unless a later ruling or a dropped question replaces it."""
        override, ruling = self.override, self.ruling
        if not override or override.answer_digest not in ("", self.auto_grade.answer_digest):
            return False
        return not ruling or ruling.remedy == "bonus" or (ruling.remedy == "full" and override.at > ruling.at)

    @property
    def is_decided(self) -> bool:
        """Whether the instructor has fixed the score, so that a marker's mark would not count."""
        return self.is_overridden or bool(self.ruling and self.ruling.remedy != "bonus")


@dataclass
class Result:
    student: str
    full_name: str = ""  # From the roster.
    status: Status = "missing"
    reason: str = ""  # Why it is held.
    marks: dict[tuple[str, str], Grade] = field(default_factory=dict)  # By `Question.key`.
    records: dict[str, Record] = field(default_factory=dict)  # By notebook; none if plain nbgrader graded it.
    timestamp: datetime | None = None  # In UTC, without a zone, as nbgrader keeps it.
    late_penalty: float = 0
    fingerprints: set[str] = field(default_factory=set)  # Of the submissions, tests and grader that gave these marks.
    override: Override | None = None  # For a student who handed in nothing, and so has no `marks`.

    @property
    def score(self) -> float | None:
        """After any late penalty. Until review is over, it counts only the questions that are marked."""
        if self.status in ("held", "missing"):
            return None
        if self.override:
            return self.override.marks
        return round(max(sum(mark.score or 0 for mark in self.marks.values()) - self.late_penalty, 0), 4)

    @property
    def has_scored_work(self) -> bool:
        return self.status in ("graded", "needs_review") and not self.override

    @property
    def automatic(self) -> float | None:
        """The sum of what the tests gave, if they gave anything."""
        # A record still has the marks of tests that were removed since.
        recorded = [auto_grade.marks for record in self.records.values() for auto_grade in record.auto_grades.values()]
        given = [marks for marks in recorded or [mark.auto for mark in self.marks.values()] if marks is not None]
        return round(sum(given), 4) if given else None

    @property
    def typed_name(self) -> str:
        return next((record.name for record in self.records.values() if record.name), "")

    @property
    def notes(self) -> list[str]:
        return [note for record in self.records.values() for note in record.notes]


def work_digest(work: Work) -> str:
    return digest({**work.files, "": work.problem.encode()})


def fingerprint(assignment: Assignment, work: Work) -> str:
    """What was graded, against which tests, by which grader."""
    return f"{work_digest(work)} {assignment.tests_digest} {assignment.grader_digest}"


def graded_digest(assignment: Assignment, stored_fingerprint: str) -> str | None:
    """The `work_digest` of what was graded, or None if the tests have changed since."""
    parts = stored_fingerprint.split()
    return parts[0] if parts[1:2] == [assignment.tests_digest] else None


def _has_changed(course: Course, assignment: Assignment, result: Result) -> bool:
    graded = {graded_digest(assignment, stored) for stored in result.fingerprints}
    return bool(graded) and graded != {work_digest(read_work(course, assignment.name, result.student))}


def results(
    course: Course, assignment: Assignment, check_files: bool = True, students: Collection[str] | None = None
) -> list[Result]:
    """The results of everyone whom the gradebook or submitted/ knows, or of `students`, by id.

    With `check_files`, work that changed after it was graded, or whose tests did, is held.
    """
    with course.read() as db:
        found = read_results(db, assignment, students)
        stand_ins = set(tables.setting(db, "anonymous") or [])
    for student in _handed_in(course, assignment.name, students):
        result = found.setdefault(student, Result(student))
        if result.status == "missing" or result.override:
            result.status, result.reason, result.override = "held", NOT_GRADED, None
        elif check_files and _has_changed(course, assignment, result):
            result.status, result.reason = "held", CHANGED
    excluded = set(course.directory.student_id_exclude.split(","))
    if students is None:
        # An anonymous id stands for a student in one assignment only, and there it hides who is missing.
        missing = {student for student, result in found.items() if result.status == "missing"}
        excluded |= missing if stand_ins & (found.keys() - missing) else missing & stand_ins
    return [found[student] for student in sorted(found) if student not in excluded]


def read_results(db: Connection, assignment: Assignment, students: Collection[str] | None = None) -> dict[str, Result]:
    """What the gradebook alone says, by student."""
    found = _read_students(db, students)
    notebooks = _read_notebooks(db, assignment, found, students)
    overrides = read_overrides(db, assignment.name)
    _read_grades(db, assignment, found, notebooks, students, overrides)
    keys = [question.key for question in assignment.questions]
    for result in (found[student] for student in {student for student, _ in notebooks.values()}):
        result.marks = {key: result.marks[key] for key in keys if key in result.marks}
        result.status, result.reason = _status(result, len(keys))
    for result in (result for result in found.values() if result.status == "missing"):
        if given := overrides.get((result.student, *WHOLE)):
            result.status = "graded"
            result.override = replace(given, marks=given.out_of(assignment.points), points=assignment.points)
    return found


def _handed_in(course: Course, name: str, students: Collection[str] | None) -> list[str]:
    if students is None:
        return course.handed_in(name)
    return [student for student in students if course.submitted(name, student).is_dir()]


def _read_students(db: Connection, students: Collection[str] | None) -> dict[str, Result]:
    query = select(tables.students)
    rows = db.execute(query if students is None else query.where(tables.students.c.id.in_(students)))
    return {row.id: Result(row.id, " ".join(filter(None, [row.first_name, row.last_name]))) for row in rows}


def submitted_notebooks(assignment: str, students: Collection[str] | None = None) -> Select:
    """A query for each submitted notebook's `id`, `student_id`, `name`, time, penalty and fingerprint."""
    own, submissions = tables.submitted_notebooks, tables.submissions
    rows = (
        tables.assignments.join(submissions)
        .join(own)
        .join(tables.notebooks, tables.notebooks.c.id == own.c.notebook_id)
        .outerjoin(tables.records, tables.records.c.id == own.c.id)
    )
    query = (
        select(own.c.id, submissions.c.student_id, tables.notebooks.c.name, submissions.c.timestamp)
        .add_columns(own.c.late_submission_penalty, tables.records.c.fingerprint)
        .select_from(rows)
        .where(tables.assignments.c.name == assignment)
    )
    return query if students is None else query.where(submissions.c.student_id.in_(students))


def _read_notebooks(
    db: Connection, assignment: Assignment, found: dict[str, Result], students: Collection[str] | None
) -> dict[str, tuple[str, str]]:
    """Adds times, penalties and records to `found`. Returns each submitted notebook's student and title, by id."""
    notebooks = {}
    for row in db.execute(submitted_notebooks(assignment.name, students).add_columns(tables.records.c.record)):
        notebooks[row.id], result = (row.student_id, row.name), found[row.student_id]
        result.timestamp = row.timestamp
        result.late_penalty += row.late_submission_penalty or 0
        if row.record:
            result.records[row.name] = Record.from_json(row.record)
            result.fingerprints.add(row.fingerprint)
    return notebooks


def _read_grades(
    db: Connection,
    assignment: Assignment,
    found: dict[str, Result],
    notebooks: dict[str, tuple[str, str]],
    students: Collection[str] | None,
    overrides: dict[tuple[str, str, str], Override],
) -> None:
    questions = {question.key: question for question in assignment.questions}
    only = None if students is None else list(notebooks)
    rulings = read_rulings(db, assignment.name)
    before_mirroring = {row["grade_id"]: row for row in db.execute(select(mirrored)).mappings()}
    written = _cell_rows(tables.comments, assignment, only).where(tables.comments.c.manual_comment.is_not(None))
    comments = {(row.notebook_id, row.name): row.manual_comment for row in db.execute(written)}
    reasons = {row.grade_id: row for row in db.execute(select(details).where(details.c.comment != ""))}
    commented = {notebook_id for notebook_id, _ in comments}
    for row in db.execute(_cell_rows(tables.grades, assignment, only)).mappings().all():
        notebook_id, name = row["notebook_id"], row["name"]
        student, title = notebooks[notebook_id]
        result, question = found[student], questions[title, name]
        own = {**row, **unmirrored(row, before)} if (before := before_mirroring.get(row["id"])) else row
        grade = result.marks[title, name] = _grade(own, question, result.records.get(title))
        grade.override, grade.ruling = overrides.get((student, title, name)), rulings.get((title, name))
        if (reason := reasons.get(grade.grade_id)) and is_same_mark(grade.manual, reason.share, question.points):
            grade.comment = reason.comment  # A test with no answer cell has no comment in nbgrader's tables.
        elif notebook_id in commented:
            cells = dict.fromkeys((name, *question.answer_cells))
            grade.comment = "\n\n".join(filter(None, (comments.get((notebook_id, cell)) for cell in cells)))


def _cell_rows(table: Table, assignment: Assignment, notebook_ids: list[str] | None) -> Select:
    """A query for the rows of nbgrader's `grade` or `comment` table, each with its cell's `name`."""
    cells = select(tables.cells.c.name).select_from(tables.assignments.join(tables.notebooks).join(tables.cells))
    cells = cells.where(tables.assignments.c.name == assignment.name)
    query = cells.join(table).add_columns(table)
    if notebook_ids is None:
        return query
    # nbgrader's only index here starts with the cell, and SQLite uses it only if the cells are listed.
    cell_ids = cells.with_only_columns(tables.cells.c.id).correlate(None)
    return query.where(table.c.cell_id.in_(cell_ids), table.c.notebook_id.in_(notebook_ids))


def _grade(row: Mapping[Any, Any], question: Question, record: Record | None) -> Grade:
    auto, manual = row["auto_score"], row["manual_score"]
    auto_grade = (record and record.auto_grades.get(question.id)) or AutoGrade(auto)
    unmarked = bool(row["needs_manual_grade"]) or (auto is None and manual is None)
    return Grade(question, auto_grade, row["id"], auto, manual, row["extra_credit"] or 0, unmarked)


def _status(result: Result, questions: int) -> tuple[Status, str]:
    """The status of work that is in the gradebook, with the reason if it is held."""
    waiting = [mark for mark in result.marks.values() if mark.waiting]
    # Held work stays held until it is handed in again, or every question is marked by hand.
    for title in dict.fromkeys(mark.question.notebook for mark in waiting):
        if (record := result.records.get(title)) and record.held:
            return "held", record.held
    if len(result.marks) < questions:
        return "held", "its tests changed after it was graded"
    if not result.records and any(m.auto is m.manual is None and not m.question.written for m in waiting):
        return "held", "`nbgrader autograde` did not finish it"
    return "needs_review" if waiting else "graded", ""
