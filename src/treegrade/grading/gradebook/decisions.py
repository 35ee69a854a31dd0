"""Overriding a mark and ruling on a broken question, with all that must follow."""

from dataclasses import dataclass, replace

from treegrade.errors import UserError
from treegrade.grading.course.assignment import Assignment
from treegrade.grading.course.compile import load
from treegrade.grading.course.deadlines import read_deadline
from treegrade.grading.course.folder import Course
from treegrade.grading.course.master import Question
from treegrade.grading.gradebook import late
from treegrade.grading.gradebook.adjustments import Override, Remedy, Ruling, store_override, store_ruling
from treegrade.grading.gradebook.results import Grade, Result

MAX_REASON = 2000


def override(course: Course, assignment: Assignment, student: str, grade: Grade, marks: float, reason: str) -> None:
    question = grade.question
    given = _override(marks, question.points, reason, grade.auto_grade.answer_digest)
    if grade.ruling and grade.ruling.remedy == "drop":
        raise UserError("This question is dropped, so no mark for it counts. Undo that first.")
    store_override(course, assignment.name, student, question, given)
    late.settle(course, assignment, student)


def mark_missing(course: Course, assignment: Assignment, student: str, marks: float, reason: str) -> None:
    """One mark for the whole assignment. It counts only while the student has handed in nothing."""
    given = _override(marks, assignment.points, reason, "")
    store_override(course, assignment.name, student, None, given)


def _override(marks: float, points: float, reason: str, answer_digest: str) -> Override:
    if not 0 <= marks <= points:
        raise UserError(f"This mark must lie between 0 and {points:g}.")
    if not (reason := _checked(reason)):
        raise UserError("Give a reason. The student reads it in their feedback.")
    return Override(marks, points, reason, answer_digest)


def take_back(course: Course, assignment: Assignment, student: str, question: Question | None) -> None:
    """With no question, it undoes `mark_missing`."""
    store_override(course, assignment.name, student, question, None)
    late.settle(course, assignment, student)


def rule(course: Course, assignment: Assignment, question: Question, remedy: Remedy | None, reason: str = "") -> None:
    """Rule on a broken question, or undo the ruling with None. `assignment.points` is out of date afterwards."""
    if remedy in ("bonus", "drop") and not _maximum(assignment, question, remedy):
        raise UserError("No other question carries points, so this one cannot be dropped. Give full marks instead.")
    read_deadline(course, assignment.name)  # A mistake in deadlines.toml must stop this before it is half done.
    store_ruling(course, assignment.name, question, Ruling(remedy, _checked(reason)) if remedy else None)
    late.settle(course, load(course, assignment.name))


def _maximum(assignment: Assignment, question: Question, remedy: Remedy | None) -> float:
    others = sum(q.points for q in assignment.questions if q != question and q.key not in assignment.dropped)
    return others if remedy in ("bonus", "drop") else others + question.points


def _checked(reason: str) -> str:
    if len(reason) > MAX_REASON:
        raise UserError(f"A reason can have at most {MAX_REASON:,} characters.")
    return reason.strip().encode(errors="replace").decode()


@dataclass
class Change:
    """What a ruling would do to one student's marks, before any late penalty."""

    result: Result
    before: float
    after: float
    shift: float  # In percentage points, which is what counts once the maximum moves.


@dataclass
class Preview:
    points: float  # The assignment's new maximum.
    changes: list[Change]  # Those who lose most come first.

    @property
    def gains(self) -> list[Change]:
        return [change for change in reversed(self.changes) if change.shift > 0]

    @property
    def losses(self) -> list[Change]:
        return [change for change in self.changes if change.shift < 0]


def preview(assignment: Assignment, everyone: list[Result], question: Question, remedy: Remedy | None) -> Preview:
    """What `rule` would change for those whose work has a score."""
    points, ruling, changes = _maximum(assignment, question, remedy), Ruling(remedy) if remedy else None, []
    for result in (result for result in everyone if result.has_scored_work):
        grade, before = result.marks[question.key], sum(each.score or 0 for each in result.marks.values())
        after = before - (grade.score or 0) + (replace(grade, ruling=ruling).score or 0)
        shift = after / (points or 1) - before / (assignment.points or 1)
        changes.append(Change(result, before, after, round(100 * shift, 4)))
    return Preview(points, sorted(changes, key=lambda change: change.shift))
