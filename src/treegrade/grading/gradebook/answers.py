"""One question's answers as a marker needs them, read without loading the rest of the class's results."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

from sqlalchemy import Connection, Row, RowMapping, Select, select

from treegrade.grading.course import database as tables
from treegrade.grading.course.assignment import Assignment
from treegrade.grading.course.folder import Course
from treegrade.grading.course.master import Question
from treegrade.grading.gradebook import manual
from treegrade.grading.gradebook.adjustments import read_overrides, read_rulings
from treegrade.grading.gradebook.manual import CommentRow, ManualGrade, details
from treegrade.grading.gradebook.results import Grade, Result, read_results
from treegrade.grading.marking.marks import STORED_GRADES, AutoGrade

_grades, _own, _records = tables.grades, tables.submitted_notebooks, tables.records


@dataclass(eq=False)
class Answer:
    student: str
    grade: Grade
    manual: ManualGrade
    has_record: bool  # False if plain nbgrader graded it.
    digest: str  # Changes with the answer, its automatic mark and any override.
    comment_row: CommentRow

    @property
    def id(self) -> str:
        """The id of its row in nbgrader's `grade` table. It is random, so it says nothing about the student."""
        return self.grade.grade_id

    @cached_property
    def version(self) -> str:
        return self.manual.version(self.digest)

    @property
    def needs_a_mark(self) -> bool:
        """Whether nbgrader would have it wait, if it had no mark by hand."""
        return self.grade.auto is None or self.grade.auto_grade.earlier is not None


class AnswerSummary(NamedTuple):
    """An answer in brief, for counting."""

    id: str
    student: str
    waiting: bool
    flagged: bool


@dataclass
class Overview:
    questions: dict[Question, list[AnswerSummary]]  # Only answers to be marked by hand, without held work.
    held: set[str]  # Students. Held work may look blank when it is not, so it is not for marking.
    typed_names: set[str]

    @property
    def waiting(self) -> int:
        return sum(entry.waiting for entries in self.questions.values() for entry in entries)


def read_answers(
    db: Connection, course: Course, assignment: str, question: Question, ids: Collection[str] | None = None
) -> dict[str, Answer]:
    """The answers by id. Without `ids`, all that are written, waiting, flagged or marked by hand."""
    comments = tables.comments
    commented = _cell_ids(assignment, question.notebook, question.answer_cells[-1:])
    query = (
        _grade_rows(assignment, question)
        .outerjoin(comments, (comments.c.notebook_id == _own.c.id) & comments.c.cell_id.in_(commented))
        .outerjoin(_records, _records.c.id == _own.c.id)
        .add_columns(details, _grades.c.auto_score, _grades.c.manual_score, _grades.c.needs_manual_grade)
        .add_columns(comments.c.id.label("comment_id"), comments.c.manual_comment, _grades.c.notebook_id)
        .add_columns(_records.c.record[STORED_GRADES, question.id].label("auto_grade"))
    )
    query = _for_a_person(query, question) if ids is None else query.where(_grades.c.id.in_(ids))
    overrides, ruling = read_overrides(db, assignment), read_rulings(db, assignment).get(question.key)
    answers = {}
    rows = db.execute(query).mappings().all()
    shared = _other_reasons(db, [] if question.written else [row for row in rows if row["manual_comment"]])
    for row in rows:
        student = row["student_id"]
        by_hand, comment_row = manual.from_row(row, question.points, shared[row["notebook_id"]])
        auto_grade = AutoGrade(**row["auto_grade"] or {})
        grade = Grade(question, auto_grade, row["id"], row["auto_score"], by_hand.marks, 0, by_hand.waiting)
        grade.override, grade.ruling = overrides.get((student, *question.key)), ruling
        content = auto_grade.answer_digest or _graded_at(course, assignment, question, student)
        digest = f"{grade.auto} of {question.points} for {content}, {grade.is_decided}"
        answers[row["id"]] = Answer(student, grade, by_hand, bool(row["auto_grade"]), digest, comment_row)
    return answers


def _other_reasons(db: Connection, rows: list[RowMapping]) -> dict[str, list[str]]:
    """By submitted notebook, what the rubrics of its other questions say."""
    query = (
        select(_grades.c.notebook_id, details.c.reasons)
        .join(details, details.c.grade_id == _grades.c.id)
        .where(_grades.c.notebook_id.in_({row["notebook_id"] for row in rows}))
        .where(_grades.c.id.not_in({row["id"] for row in rows}))
    )
    found: dict[str, list[str]] = defaultdict(list)
    for row in db.execute(query):
        found[row.notebook_id] += row.reasons
    return found


def _graded_at(course: Course, assignment: str, question: Question, student: str) -> int:
    """When the graded notebook was written.

    Plain nbgrader keeps no record of the answer, but it rewrites the notebook.
    """
    path = course.autograded(assignment, student) / f"{question.notebook}.ipynb"
    return path.stat().st_mtime_ns if path.exists() else 0


def overview(course: Course, assignment: Assignment) -> Overview:
    """What there is to mark."""
    with course.read() as db:
        notebooks = db.execute(_notebook_rows(assignment.name)).all()
        entries = _entries(db, assignment)
    held = _held(notebooks, entries)
    left_out = held | set(course.directory.student_id_exclude.split(","))
    kept = {question: [e for e in own.values() if e.student not in left_out] for question, own in entries.items()}
    typed_names = {notebook.name for notebook in notebooks if notebook.name}
    return Overview({question: own for question, own in kept.items() if own}, held, typed_names)


def _held(notebooks: Sequence[Row[Any]], entries: dict[Question, dict[str, AnswerSummary]]) -> set[str]:
    """The students whose work is held.

    Work stays held while any of it waits. A test with no record holds it too, because `nbgrader autograde` did not
    finish.
    """
    recorded = {notebook.student_id for notebook in notebooks if notebook.held is not None}
    doubtful = {notebook.student_id for notebook in notebooks if notebook.held}
    held = set()
    for question, own in entries.items():
        waiting = {entry.student for entry in own.values() if entry.waiting}
        held |= waiting & doubtful if question.written else waiting - (recorded - doubtful)
    return held


def graded_assignments(course: Course) -> list[str]:
    query = select(tables.assignments.c.name).join(tables.submissions).distinct().order_by(tables.assignments.c.name)
    with course.read() as db:
        return list(db.scalars(query))


def _entries(db: Connection, assignment: Assignment) -> dict[Question, dict[str, AnswerSummary]]:
    """A summary of each answer by student, without the questions whose scores the instructor has fixed."""
    waiting = _grades.c.needs_manual_grade | (_grades.c.auto_score.is_(None) & _grades.c.manual_score.is_(None))
    decided = {key for key, ruling in read_rulings(db, assignment.name).items() if ruling.remedy != "bonus"}
    found: dict[Question, dict[str, AnswerSummary]] = {}
    for question in (question for question in assignment.questions if question.key not in decided):
        query = _grade_rows(assignment.name, question).add_columns(waiting.label("waiting"), details.c.flag)
        rows = db.execute(_for_a_person(query, question))
        found[question] = {
            row.student_id: AnswerSummary(row.id, row.student_id, row.waiting, bool(row.flag)) for row in rows
        }
    if overridden := {student for student, _, _ in read_overrides(db, assignment.name)}:
        _follow_overrides(found, read_results(db, assignment, overridden))
    return found


def _follow_overrides(found: dict[Question, dict[str, AnswerSummary]], results: dict[str, Result]) -> None:
    """An override leaves nothing to mark, unless the answer has changed since."""
    for student, result in results.items():
        for grade in (grade for grade in result.marks.values() if grade.override and grade.question in found):
            before = found[grade.question].pop(student, None)
            if not grade.is_decided and (before or grade.waiting):
                flagged = bool(before and before.flagged)
                found[grade.question][student] = AnswerSummary(grade.grade_id, student, grade.waiting, flagged)


def _notebook_rows(assignment: str) -> Select[Any]:
    record = _records.c.record
    return (
        select(tables.submissions.c.student_id)
        .add_columns(record["held"].as_string().label("held"), record["name"].as_string().label("name"))
        .select_from(tables.assignments.join(tables.submissions).join(_own))
        .outerjoin(_records, _records.c.id == _own.c.id)
        .where(tables.assignments.c.name == assignment)
    )


def _grade_rows(assignment: str, question: Question) -> Select[Any]:
    return (
        select(_grades.c.id, tables.submissions.c.student_id)
        .select_from(_grades)
        .join(_own, _own.c.id == _grades.c.notebook_id)
        .join(tables.submissions, tables.submissions.c.id == _own.c.assignment_id)
        .outerjoin(details, details.c.grade_id == _grades.c.id)
        .where(_grades.c.cell_id.in_(_cell_ids(assignment, question.notebook, [question.id])))
    )


def _for_a_person(query: Select[Any], question: Question) -> Select[Any]:
    by_hand = _grades.c.needs_manual_grade | _grades.c.auto_score.is_(None) | _grades.c.manual_score.is_not(None)
    return query if question.written else query.where(by_hand | (details.c.flag != ""))


def _cell_ids(assignment: str, notebook: str, names: Collection[str]) -> Select[Any]:
    return (
        select(tables.cells.c.id)
        .select_from(tables.assignments.join(tables.notebooks).join(tables.cells))
        .where(tables.assignments.c.name == assignment, tables.notebooks.c.name == notebook)
        .where(tables.cells.c.name.in_(names))
    )
