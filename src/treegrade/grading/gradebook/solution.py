"""Tests that the instructor's own solution fails. Marks lost on them wait until the instructor accepts them."""

from typing import Any

from sqlalchemy import Connection, bindparam

from treegrade.grading.course import database as tables
from treegrade.grading.course.assignment import Assignment
from treegrade.grading.course.folder import Course
from treegrade.grading.course.master import Question, text_digest
from treegrade.grading.gradebook.mirror import unmirror
from treegrade.grading.gradebook.results import read_results, submitted_notebooks
from treegrade.grading.marking import validation
from treegrade.grading.marking.marks import STORED_GRADES, AutoGrade
from treegrade.grading.marking.pipeline import Outcome

SOLUTION_FAILS = "Your own solution fails this test. Correct it, or accept these marks with `treegrade grade --accept`."


def record_solution(course: Course, assignment: Assignment, outcome: Outcome) -> None:
    """Store which tests the solution fails, before the class is graded.

    A failure that the instructor accepted stays accepted until that test is edited.
    """
    failing = [
        _label(assignment, question) for question in assignment.questions if _fails(assignment, outcome, question)
    ]
    with course.db.begin() as db:
        tables.put_setting(db, f"solution/{assignment.name}", validation.solution_failures(assignment, outcome))
        tables.put_setting(db, f"failing/{assignment.name}", failing)


def _fails(assignment: Assignment, outcome: Outcome, question: Question) -> bool:
    """Whether the solution fails this test.

    An ordinary test may give even the solution a partial score, but a judged test takes marks off only for a mistake.
    """
    marks = outcome.records[question.notebook].auto_grades[question.id].marks
    is_judged = question.id in assignment.masters[question.notebook].judged
    return not question.written and marks != question.points and (is_judged or not marks)


def failures(course: Course, name: str) -> list[str]:
    """In words, from the last time that the solution ran."""
    with course.read() as db:
        return list(tables.setting(db, f"solution/{name}") or [])


def unaccepted(db: Connection, assignment: Assignment) -> set[tuple[str, str]]:
    """The keys of the questions on which lost marks wait."""
    failing, accepted = (set(tables.setting(db, f"{kind}/{assignment.name}") or []) for kind in ("failing", "accepted"))
    return {question.key for question in assignment.questions if _label(assignment, question) in failing - accepted}


def hold(question: Question, auto_grade: AutoGrade) -> None:
    if auto_grade.marks is not None and auto_grade.marks < question.points:
        auto_grade.review = SOLUTION_FAILS


def accept(course: Course, assignment: Assignment) -> int:
    """Accept the marks that these tests gave. Returns how many no longer wait."""
    with course.db.begin() as db:
        unmirror(db, assignment.name)
        tables.put_setting(db, f"accepted/{assignment.name}", tables.setting(db, f"failing/{assignment.name}") or [])
        grades = [grade for result in read_results(db, assignment).values() for grade in result.marks.values()]
        held = [grade for grade in grades if grade.auto_grade.review == SOLUTION_FAILS]
        freed = [{"own": grade.grade_id} for grade in held if grade.unmarked and not grade.auto_grade.earlier]
        if freed:
            db.execute(
                tables.grades.update().where(tables.grades.c.id == bindparam("own")).values(needs_manual_grade=False),
                freed,
            )
        _clear_reasons(db, assignment)
    return len(freed)


def _clear_reasons(db: Connection, assignment: Assignment) -> None:
    own = submitted_notebooks(assignment.name).add_columns(tables.records.c.record)
    changed: list[dict[str, Any]] = []
    for row in (row for row in db.execute(own) if row.record):
        if held := [each for each in row.record[STORED_GRADES].values() if each["review"] == SOLUTION_FAILS]:
            for each in held:
                each["review"] = ""
            changed.append({"own": row.id, "record": row.record})
    if changed:
        db.execute(tables.records.update().where(tables.records.c.id == bindparam("own")), changed)


def _label(assignment: Assignment, question: Question) -> str:
    return (
        f"{question.notebook}/{question.id}/{text_digest(assignment.masters[question.notebook].sources[question.id])}"
    )
