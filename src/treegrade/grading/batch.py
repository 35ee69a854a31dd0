"""Grades whatever is new or changed in one assignment."""

from collections import deque
from collections.abc import Generator

from treegrade.grading.course.assignment import Assignment
from treegrade.grading.course.folder import Course
from treegrade.grading.gradebook.store import Store
from treegrade.grading.marking.pipeline import Outcome, held
from treegrade.grading.marking.queue import GradingJob, JobQueue, Start, WorkerDied
from treegrade.grading.repair.submitted import read_work


class Batch:
    def __init__(self, course: Course, assignment: Assignment, force: bool = False) -> None:
        self.course, self.name = course, assignment.name
        self.store = Store(course, assignment)
        self.pending: list[str] = []
        self.refused: dict[str, str] = {}  # Folders that cannot enter the gradebook, and why.
        for student in course.handed_in(self.name):
            if why := self.store.refusal(student):
                self.refused[student] = why
            elif force or not self.store.is_done(student, work := read_work(course, self.name, student)):
                self.pending.append(student)
            else:
                self.store.update_receipts(student, work)

    def run(self, start: Start) -> Generator[str]:
        """Yields each student once their marks are safe. Only a few submissions are in memory at a time."""
        waiting = deque(self.pending)
        with JobQueue[GradingJob](start) as queue:
            while waiting or queue.jobs:
                # A worker may have died for lack of memory, so lost jobs get the machine to themselves.
                while waiting and not queue.is_retrying and len(queue.jobs) < 2 * queue.count:
                    self.store.run_hook("pre", student := waiting.popleft())
                    queue.submit(GradingJob(student, read_work(self.course, self.name, student)))
                for job, result in queue.finished():
                    self._save(job, result)
                    yield job.student

    def _save(self, job: GradingJob, result: Outcome | BaseException) -> None:
        if isinstance(result, WorkerDied):
            self.store.save(job.student, job.work, held(self.store.assignment, result), final=False)
        elif isinstance(result, BaseException):
            raise result
        else:
            self.store.save(job.student, job.work, result)
