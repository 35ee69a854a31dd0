"""One assignment in a lesson: what was released, and what its solution shows about it."""

import contextlib
import copy
import time
from dataclasses import dataclass, replace

from treegrade.errors import UserError
from treegrade.grading.course.assignment import Assignment
from treegrade.grading.course.compile import load
from treegrade.grading.course.folder import Course
from treegrade.grading.course.master import Question
from treegrade.grading.gradebook.solution import record_solution
from treegrade.grading.marking import validation, workers
from treegrade.grading.marking.pipeline import Outcome, grade_work
from treegrade.grading.marking.signature import trusted
from treegrade.live import scores
from treegrade.live.forms.fields import Form, read_form
from treegrade.live.forms.preview import FormPreview

FIRST_SECONDS = 2.0  # The least that a notebook gets before it is called slow.
DEFAULT_CHECKS = 2


@dataclass(eq=False)
class Activity:
    """An assignment as it was released. It is immutable: a new release makes a new one."""

    assignment: Assignment
    stamp: int
    solution: Outcome
    failures: list[str]  # The tests that the instructor's own solution fails.
    ranked: Question | None
    form: Form | None
    preview: FormPreview | None
    first_seconds: float
    with_full_limits: bytes  # The assignment, as workers take it.
    with_short_limit: bytes

    @classmethod
    def load(cls, course: Course, name: str) -> "Activity":
        """Load an activity and run its solution.

        That shows whether it is a challenge, and loads the judge before the workers fork.
        """
        stamp, assignment = release_stamp(course, name), load(course, name)
        solved = validation.solved_work(course, assignment)
        for _ in range(2):  # The first run may have had to wait for libraries to load.
            began = time.monotonic()
            solution = grade_work(
                trusted(assignment), validation.INSTRUCTOR, solved or validation.blank_work(assignment)
            )
            if (seconds := max(FIRST_SECONDS, 3 * (time.monotonic() - began))) == FIRST_SECONDS:
                break
        if solved:
            record_solution(course, assignment, solution)
        form = read_form(assignment, solved)
        return cls(
            assignment=assignment,
            stamp=stamp,
            solution=solution,
            failures=validation.solution_failures(assignment, solution) if solved else [],
            ranked=scores.ranked_question(assignment, solution),
            form=form,
            preview=FormPreview(trusted(assignment), form) if form else None,
            first_seconds=seconds,
            with_full_limits=workers.pickled(assignment),
            with_short_limit=workers.pickled(_limited(assignment, seconds)),
        )

    @property
    def is_ticket(self) -> bool:
        return bool(self.form and not self.ranked)

    @property
    def takes_uploads(self) -> bool:
        """Whether notebooks are accepted.

        They are not if students' code must be confined and this machine cannot do that.
        """
        return trusted(self.assignment).policy.confine == self.assignment.policy.confine

    def check_is_still_challenge(self) -> None:
        """Stop if the challenge no longer records its leaderboard.

        As an ordinary assignment, it would have each team's best attempt replaced by its latest.
        """
        if not self.ranked and (failures := validation.solution_failures(self.assignment, self.solution)):
            self.close()
            raise UserError(
                f"The solution of {self.assignment.name} fails {failures[0]}. Correct it, then release again."
            )

    def close(self) -> None:
        if self.preview:
            self.preview.close()


def release_stamp(course: Course, name: str) -> int:
    """Changes when `release` swaps in a new folder, or a check is edited."""
    with contextlib.suppress(OSError):
        paths = [course.release(name), *sorted(course.checks(name).parent.rglob("*.py"))]
        return hash(tuple(path.stat().st_mtime_ns for path in paths))
    return 0


def _limited(assignment: Assignment, seconds: float) -> Assignment:
    config = copy.deepcopy(assignment.config)
    config.Sandbox.seconds = min(seconds, config.Sandbox.get("seconds", seconds))
    return replace(assignment, config=config)
