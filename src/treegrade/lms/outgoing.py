"""Which grades may go to the LMS, and on what scale. `export --into` and `send` both follow this."""

from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass

from treegrade.errors import UserError
from treegrade.grading.course.assignment import Assignment
from treegrade.grading.course.folder import Course
from treegrade.grading.gradebook.due import read_statuses
from treegrade.grading.gradebook.results import Result
from treegrade.lms.summary import summarise

_UNFINISHED = {"held": "held", "missing": "nothing handed in", "needs_review": "not yet reviewed"}


@dataclass(frozen=True)
class Scale:
    out_of: float | None  # None or 0 leaves scores as they are.
    is_capped: bool = False  # Moodle drops a grade above the maximum.


class Outgoing:
    def __init__(
        self, course: Course, assignment: Assignment, marked: list[Result], scale: Scale, with_drafts: bool
    ) -> None:
        if scale.out_of and not assignment.points:
            raise UserError(
                f"{assignment.name} is worth 0 points, so everyone would get 0 of {scale.out_of:g}. "
                "Give its questions points, or enter these grades in your LMS."
            )
        self.assignment, self.scale = assignment, scale
        self.results = {result.student: result for result in marked}
        statuses = {} if with_drafts else read_statuses(course, assignment.name)
        self.drafts = {student for student, status in statuses.items() if status.is_draft}
        self.untouched: dict[str, list[str]] = defaultdict(list)  # Names, by reason.

    def obstacle(self, student: str, resubmitted: Collection[str]) -> str:
        """Why this student's grade cannot go yet. Empty if it can."""
        result = self.results.get(student) or Result(student)
        if student in resubmitted:
            return "handed in again since you collected"
        if result.status != "graded":
            return _UNFINISHED[result.status]
        return "only a draft, never submitted (--drafts includes these)" if student in self.drafts else ""

    def grade(self, student: str) -> float:
        score, out_of = self.results[student].score or 0, self.scale.out_of
        if not out_of:
            return round(score, 2)
        scaled = round(score * out_of / self.assignment.points, 2)
        return min(scaled, out_of) if self.scale.is_capped else scaled

    def summary(self, student: str) -> str:
        return summarise(self.assignment, self.results[student], self.grade(student), self.scale.out_of)

    def note_absent(self, listed: Collection[str], reason: str) -> None:
        """Name those who have work here, but whom the LMS does not list."""
        for student, result in self.results.items():
            if result.status != "missing" and student not in listed:
                self.untouched[reason].append(student)

    @property
    def scale_in_words(self) -> str:
        points, out_of = self.assignment.points, self.scale.out_of
        return f"scaled from {points:g} points to {out_of:g}" if out_of and out_of != points else f"out of {points:g}"
