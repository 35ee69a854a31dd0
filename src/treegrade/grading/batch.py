"""Grades whatever is new or changed in one assignment."""

import contextlib
from collections import deque
from collections.abc import Callable, Generator
from concurrent.futures import FIRST_COMPLETED, Future, wait
from concurrent.futures.process import BrokenProcessPool

from treegrade.grading.course.assignment import Assignment
from treegrade.grading.course.folder import Course
from treegrade.grading.gradebook.store import Store
from treegrade.grading.marking.pipeline import Outcome, held
from treegrade.grading.marking.workers import Workers
from treegrade.grading.repair.submitted import Work, read_work

Start = Callable[[], contextlib.AbstractContextManager[Workers]]
DIED = "the process that graded it kept dying, perhaps for lack of memory; the next `grade` tries again"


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
        """Yields each student once their marks are safe."""
        queue = deque(self.pending)
        while queue:
            # A worker that dies takes the others' jobs with it. Run alone, only the cause fails again.
            for student in (yield from self._run_until_broken(start, queue)):
                if lost := (yield from self._run_until_broken(start, deque([student]))):
                    self._hold(student, lost[student])
                    yield student

    def _run_until_broken(self, start: Start, queue: deque[str]) -> Generator[str, None, dict[str, Work]]:
        """Returns the jobs that were lost, by student. Only a few submissions are in memory at a time."""
        taken: dict[str, Work] = {}
        running: dict[Future[Outcome], str] = {}
        with start() as workers, contextlib.suppress(BrokenProcessPool):
            while queue or running:
                while queue and len(running) < 2 * workers.count:
                    self.store.run_hook("pre", student := queue.popleft())
                    taken[student] = read_work(self.course, self.name, student)
                    running[workers.submit(student, taken[student])] = student
                for future in wait(running, return_when=FIRST_COMPLETED).done:
                    student = running.pop(future)
                    if isinstance(future.exception(), workers.gave_up):
                        self._hold(student, taken[student])
                    else:
                        self.store.save(student, taken[student], future.result())
                    del taken[student]
                    yield student
        return taken

    def _hold(self, student: str, work: Work) -> None:
        self.store.save(student, work, held(self.store.assignment, DIED), final=False)
