"""One question's answers as a marker needs them, read without loading the rest of the class's results."""

from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from sqlalchemy import Connection, Row, Select, select

from treegrade.grading.course import database as tables
from treegrade.grading.course.assignment import Assignment
from treegrade.grading.course.folder import Course
from treegrade.grading.course.master import Question
from treegrade.grading.gradebook import manual
from treegrade.grading.gradebook.manual import ManualGrade, details
from treegrade.grading.marking.marks import STORED_GRADES, AutoGrade

_grades, _own, _records = tables.grades, tables.submitted_notebooks, tables.records


@dataclass(eq=False)
class Answer:
    id: str  # Of its row in nbgrader's `grade` table. It is random, so it says nothing about the student.
    student: str
    auto_grade: AutoGrade
    has_record: bool  # False if plain nbgrader graded it.
    digest: str  # Changes when the answer or its automatic mark does.
    manual: ManualGrade
    comment_id: str | None  # A test has no comment of its own. It shares its answer cell's, if it has one.

    @cached_property
    def version(self) -> str:
        return self.manual.version(self.digest)

    @property
    def needs_a_mark(self) -> bool:
        """Whether it would wait, if it had no mark by hand."""
        return self.auto_grade.marks is None or self.auto_grade.earlier is not None


@dataclass(frozen=True)
class Entry:
    """An answer in brief, for counting."""

    id: str
    student: str
    waiting: bool
    flagged: bool


@dataclass
class Overview:
    questions: dict[Question, list[Entry]]  # Those that need a person, without held work.
    held: set[str]  # Students. Held work may look blank when it is not, so it is not for marking.
    typed_names: set[str]


def read_answers(
    db: Connection, course: Course, assignment: str, question: Question, ids: Collection[str] | None = None
) -> dict[str, Answer]:
    """By id. Without `ids`, all that are for a person: written, waiting, flagged or marked by hand."""
    comments = tables.comments
    commented = _cell_ids(assignment, question.notebook, question.answer_cells[-1:])
    query = (
        _grade_rows(assignment, question)
        .outerjoin(comments, (comments.c.notebook_id == _own.c.id) & comments.c.cell_id.in_(commented))
        .outerjoin(_records, _records.c.id == _own.c.id)
        .add_columns(details, _grades.c.auto_score, _grades.c.manual_score, _grades.c.needs_manual_grade)
        .add_columns(comments.c.id.label("comment_id"), comments.c.manual_comment)
        .add_columns(_records.c.record[STORED_GRADES, question.id].label("auto_grade"))
    )
    query = _for_a_person(query, question) if ids is None else query.where(_grades.c.id.in_(ids))
    return {row.id: _answer(row, course, assignment, question) for row in db.execute(query)}


def _answer(row: Row[Any], course: Course, assignment: str, question: Question) -> Answer:
    auto_grade = AutoGrade(**(row.auto_grade or {}) | {"marks": row.auto_score})
    digest: object = auto_grade.answer_digest
    if not digest:  # Plain nbgrader keeps no record of the answer, but it rewrites the notebook.
        path = course.autograded(assignment, row.student_id) / f"{question.notebook}.ipynb"
        digest = path.stat().st_mtime_ns if path.exists() else 0
    grade = manual.from_row(row, question.points)
    digest = f"{row.auto_score} of {question.points} for {digest}"
    return Answer(row.id, row.student_id, auto_grade, bool(row.auto_grade), digest, grade, row.comment_id)


def overview(course: Course, assignment: Assignment) -> Overview:
    """What there is to mark."""
    waiting = _grades.c.needs_manual_grade | (_grades.c.auto_score.is_(None) & _grades.c.manual_score.is_(None))
    with course.read() as db:
        notebooks = db.execute(_notebook_rows(assignment.name)).all()
        rows = {
            question: db.execute(
                _for_a_person(_grade_rows(assignment.name, question), question).add_columns(
                    waiting.label("waiting"), details.c.flag
                )
            ).all()
            for question in assignment.questions
        }
    recorded = {notebook.student_id for notebook in notebooks if notebook.held is not None}
    doubtful = {notebook.student_id for notebook in notebooks if notebook.held}
    # A test that waits and has no record is one that `nbgrader autograde` did not finish.
    held = {
        row.student_id
        for question, own in rows.items()
        for row in own
        if row.waiting and (row.student_id in doubtful or not (question.written or row.student_id in recorded))
    }
    left_out = held | set(course.directory.student_id_exclude.split(","))
    questions = {
        question: entries
        for question, own in rows.items()
        if (
            entries := [Entry(r.id, r.student_id, r.waiting, bool(r.flag)) for r in own if r.student_id not in left_out]
        )
    }
    return Overview(questions, held, {notebook.name for notebook in notebooks if notebook.name})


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
