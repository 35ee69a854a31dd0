"""Grades whatever is new or changed in one assignment."""

from collections.abc import Iterator
from concurrent.futures import FIRST_COMPLETED, Future, wait
from concurrent.futures.process import BrokenProcessPool
from itertools import islice

from treegrade.errors import UserError
from treegrade.grading.course.assignment import Assignment
from treegrade.grading.course.folder import Course
from treegrade.grading.gradebook.store import Store
from treegrade.grading.marking.pipeline import Outcome
from treegrade.grading.marking.workers import Workers
from treegrade.grading.repair.submitted import Work, read_work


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

    def run(self, workers: Workers) -> Iterator[str]:
        """Yields each student once their marks are safe. Only a few submissions are in memory at a time."""
        queue = iter(self.pending)
        running: dict[Future[Outcome], tuple[str, Work]] = {}
        try:
            while True:
                for student in islice(queue, 2 * workers.count - len(running)):
                    self.store.run_hook("pre", student)
                    work = read_work(self.course, self.name, student)
                    running[workers.submit(student, work)] = student, work
                if not running:
                    return
                for future in wait(running, return_when=FIRST_COMPLETED).done:
                    student, work = running.pop(future)
                    self.store.save(student, work, future.result())
                    yield student
        except BrokenProcessPool:
            raise UserError(
                "A grading process was killed, perhaps for lack of memory. The marks so far are saved: "
                "run `treegrade grade` again, with fewer --jobs if it recurs."
            ) from None
