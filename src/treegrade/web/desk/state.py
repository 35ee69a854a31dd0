"""How far an assignment has come, and what to do next."""

import hashlib
from collections import Counter
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

from treegrade.errors import UserError
from treegrade.grading.course.database import setting
from treegrade.grading.course.folder import Course
from treegrade.grading.gradebook.results import submitted_notebooks
from treegrade.grading.gradebook.scores import Score, scores
from treegrade.web.marked import released
from treegrade.web.render import environment, plural


class Stage(NamedTuple):
    name: str
    tone: str  # A class of base.css.
    step: str  # The part of the assignment's page that comes next.
    next: str


@dataclass
class AssignmentState:
    name: str
    is_released: bool
    points: float | None = None  # Not read until there is work.
    scores: dict[str, Score] = field(default_factory=dict)
    prepared: dict[str, Any] | None = None  # What the desk last wrote to go back: see `returned.py`.
    sent: str | None = None  # The `digest` when grades were last sent to the LMS.
    problem: str = ""

    @cached_property
    def counts(self) -> Counter[str]:
        """Students by status, with "ungraded" apart from "held"."""
        return Counter("ungraded" if score.needs_grading else score.status for score in self.scores.values())

    @cached_property
    def waiting(self) -> int:
        return sum(score.waiting for score in self.scores.values())

    @property
    def mean(self) -> float | None:
        """The mean score. None during marking, when the finished work is mostly that with no written answers."""
        finished = [score.marks or 0 for score in self.scores.values() if score.status == "graded"]
        return sum(finished) / len(finished) if finished and not self.waiting else None

    @cached_property
    def digest(self) -> str:
        """Changes with any student's status or score."""
        listed = sorted((student, score.status, score.marks) for student, score in self.scores.items())
        return hashlib.sha256(ascii([self.points, listed]).encode()).hexdigest()

    @property
    def is_prepared(self) -> bool:
        return bool(self.prepared and self.prepared["scores"] == self.digest)

    @cached_property
    def stage(self) -> Stage:
        if self.problem or not (self.is_released or self.scores):
            name, tone = ("Needs repair", "bad") if self.problem else ("Not released", "plain")
            return Stage(name, tone, "release", "Release")
        if not self.scores:
            return Stage("No work yet", "plain", "collect", "Collect")
        if ungraded := self.counts["ungraded"]:
            return Stage("To grade", "warn", "grade", f"Grade {plural(ungraded, 'submission')}")
        if self.waiting:
            return Stage("Marking", "warn", "mark", f"Mark {plural(self.waiting, 'answer')}")
        return self._stage_once_marked()

    def _stage_once_marked(self) -> Stage:
        is_complete = bool(self.prepared and self.prepared.get("is_complete"))
        is_out = (self.is_prepared and is_complete) or self.sent == self.digest
        name = "Sent" if self.sent == self.digest else "Files ready"
        if (held := self.counts["held"]) and (is_out or not self.counts["graded"]):
            return Stage(name if is_out else "Held", "warn", "grade", f"See to {plural(held, 'held submission')}")
        if is_out:
            return Stage(name, "good", "report", "Read the report")
        if is_complete or self.sent:
            return Stage("Marks changed", "warn", "return", "Return grades again")
        return Stage("Marked", "", "return", "Return grades")


def read_state(course: Course, name: str) -> AssignmentState:
    state = AssignmentState(name, any(course.release(name).glob("*.ipynb")))
    if not has_work(course, name):
        return state
    try:
        assignment = released(course, name)
    except UserError as error:  # The other assignments must still show.
        state.problem = str(error)
        return state
    state.points, state.scores = assignment.points, scores(course, assignment)
    with course.read() as db:
        state.prepared, state.sent = setting(db, f"prepared/{name}"), setting(db, f"sent/{name}")
    return state


def has_work(course: Course, name: str) -> bool:
    with course.read() as db:
        is_graded = db.scalar(submitted_notebooks(name).limit(1))
    return bool(is_graded or course.handed_in(name))


def warm_up(course: Course) -> None:
    """Load what the first page needs."""
    for template in environment.list_templates(filter_func=lambda name: name.startswith("desk/")):
        environment.get_template(template)
    for name in course.assignments():
        read_state(course, name)
