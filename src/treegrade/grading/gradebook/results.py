"""The class's marks for one assignment, as every page and export sees them."""

import unicodedata
from collections import defaultdict
from dataclasses import dataclass, field
from datetime import datetime
from typing import Literal

from sqlalchemy import select

from treegrade.grading.course import database as tables
from treegrade.grading.course.assignment import Assignment, digest
from treegrade.grading.course.folder import Course
from treegrade.grading.course.master import Question
from treegrade.grading.marking.marks import AutoGrade, Record
from treegrade.grading.repair.receipt import read_receipt
from treegrade.grading.repair.submitted import Work, read_work

Status = Literal["graded", "needs_review", "held", "missing"]


@dataclass
class Grade:
    question: Question
    auto_grade: AutoGrade
    grade_id: str  # The row of nbgrader's `grade` table.
    auto: float | None
    manual: float | None
    extra: float
    waiting: bool  # For a person.
    comment: str = ""  # The instructor's.

    @property
    def score(self) -> float | None:
        given = self.auto if self.manual is None else self.manual
        return None if given is None or self.waiting else given + self.extra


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

    @property
    def score(self) -> float | None:
        """After any late penalty. Until review is over, it counts only the questions that are marked."""
        if self.status in ("held", "missing"):
            return None
        return round(max(sum(mark.score or 0 for mark in self.marks.values()) - self.late_penalty, 0), 4)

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


def fingerprint(assignment: Assignment, work: Work) -> str:
    """What was graded, against which tests, by which grader."""
    return f"{digest({**work.files, '': work.problem.encode()})} {assignment.tests_digest} {assignment.grader_digest}"


def results(course: Course, assignment: Assignment, check_files: bool = True) -> list[Result]:
    """Everyone whom the gradebook or submitted/ knows, by id.

    With `check_files`, work that changed after it was graded, or whose tests did, is held.
    """
    found: dict[str, Result] = {}
    prints: dict[str, set[str]] = defaultdict(set)
    questions = {question.key: question for question in assignment.questions}
    own, grades, comments, cells = tables.submitted_notebooks, tables.grades, tables.comments, tables.cells
    handed = (
        tables.assignments.join(tables.submissions)
        .join(own)
        .join(tables.notebooks, tables.notebooks.c.id == own.c.notebook_id)
    )
    notebooks_query = (
        select(own.c.id, tables.submissions.c.student_id, tables.submissions.c.timestamp, tables.notebooks.c.name)
        .add_columns(own.c.late_submission_penalty, tables.records.c.fingerprint, tables.records.c.record)
        .select_from(handed.outerjoin(tables.records, tables.records.c.id == own.c.id))
        .where(tables.assignments.c.name == assignment.name)
    )
    in_assignment = tables.assignments.join(tables.notebooks).join(cells)
    grades_query = select(cells.c.name, grades).select_from(in_assignment.join(grades))
    comments_query = (
        select(cells.c.name, comments.c.notebook_id, comments.c.manual_comment)
        .select_from(in_assignment.join(comments))
        .where(comments.c.manual_comment.is_not(None))
    )
    with course.db.begin() as db:
        for row in db.execute(select(tables.students)):
            found[row.id] = Result(row.id, " ".join(filter(None, [row.first_name, row.last_name])))
        notebooks = {row.id: row for row in db.execute(notebooks_query)}
        grade_rows = db.execute(grades_query.where(tables.assignments.c.name == assignment.name)).all()
        written = db.execute(comments_query.where(tables.assignments.c.name == assignment.name))
        remarks = {(notebook, name): text for name, notebook, text in written}

    for row in notebooks.values():
        result = found[row.student_id]
        result.status, result.timestamp = "graded", row.timestamp
        result.late_penalty += row.late_submission_penalty or 0
        if row.record:
            result.records[row.name] = Record.from_json(row.record)
            prints[row.student_id].add(row.fingerprint)
    for name, grade_id, own_id, _, auto, manual, extra, waiting in grade_rows:
        notebook = notebooks[own_id]
        result, question = found[notebook.student_id], questions[notebook.name, name]
        record = result.records.get(notebook.name)
        auto_grade = (record and record.auto_grades.get(name)) or AutoGrade(auto)
        about = dict.fromkeys((name, *question.answer_cells))
        comment = "\n\n".join(filter(None, (remarks.get((own_id, cell)) for cell in about)))
        waiting = bool(waiting) or (auto is None and manual is None)
        result.marks[question.key] = Grade(question, auto_grade, grade_id, auto, manual, extra or 0, waiting, comment)

    for result in found.values():
        result.marks = {key: result.marks[key] for key in questions if key in result.marks}
        _set_status(result, len(questions))
    for student in course.handed_in(assignment.name):
        result = found.setdefault(student, Result(student))
        if result.status == "missing":
            result.status, result.reason = "held", "it has not been graded yet"
        elif check_files and prints[student]:
            now = fingerprint(assignment, read_work(course, assignment.name, student)).split()[:2]
            if any(then.split()[:2] != now for then in prints[student]):
                result.status, result.reason = "held", "it or its tests changed after it was graded"
    excluded = course.directory.student_id_exclude.split(",")
    return [found[student] for student in sorted(found) if student not in excluded]


def _set_status(result: Result, questions: int) -> None:
    if result.status == "missing":
        return
    waiting = {mark.question.notebook for mark in result.marks.values() if mark.waiting}
    # Held work stays held until it is handed in again, or every question is marked by hand.
    reasons = [record.held for title, record in result.records.items() if record.held and title in waiting]
    if reasons or len(result.marks) < questions:
        result.status, result.reason = "held", next(iter(reasons), "its tests changed after it was graded")
    elif not result.records and any(
        m.auto is m.manual is None and not m.question.written for m in result.marks.values()
    ):
        result.status, result.reason = "held", "`nbgrader autograde` did not finish it"
    elif waiting:
        result.status = "needs_review"


def shared_names(course: Course, assignment: str, marked: list[Result]) -> dict[str, list[str]]:
    """Typed names that are on more than one submission, and so give the same data, with who typed them."""
    groups = defaultdict(list)
    for result in marked:
        groups["".join(unicodedata.normalize("NFKC", result.typed_name).casefold().split())].append(result)

    def sender(result: Result) -> str:
        """A team's members share one submission."""
        return str(read_receipt(course.submitted(assignment, result.student)).get("team") or result.student)

    return {
        group[0].typed_name: [result.student for result in group]
        for name, group in groups.items()
        if name and len(group) > 1 and len(set(map(sender, group))) > 1
    }
