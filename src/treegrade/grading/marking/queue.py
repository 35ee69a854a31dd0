"""Gives jobs to workers, and recovers the jobs that are lost when a worker dies."""

import contextlib
from collections import deque
from collections.abc import Callable
from concurrent.futures import FIRST_COMPLETED, Future, wait
from concurrent.futures.process import BrokenProcessPool
from dataclasses import dataclass
from typing import Any, Generic, Self, TypeVar

from treegrade.grading.marking.pipeline import Outcome
from treegrade.grading.marking.workers import Workers
from treegrade.grading.repair.submitted import Work

Start = Callable[[], contextlib.AbstractContextManager[Workers]]


class WorkerDied(Exception):
    def __str__(self) -> str:
        return "the process that graded it kept dying, perhaps for lack of memory; the next `grade` tries again"


@dataclass(eq=False)
class GradingJob:
    student: str
    work: Work
    assignment: bytes | None = None  # As `Workers.submit` takes it.


J = TypeVar("J", bound=GradingJob)


class _Pool(Generic[J]):
    """Workers that start when they are first needed, and the jobs that they have."""

    def __init__(self, start: Start) -> None:
        self.start, self.stack = start, contextlib.ExitStack()
        self.workers: Workers | None = None
        self.running: dict[Future[Outcome], J] = {}

    def open(self) -> Workers:
        self.workers = self.workers or self.stack.enter_context(self.start())
        return self.workers

    def submit(self, job: J) -> None:
        try:
            future = self.open().submit(job.student, job.work, job.assignment)
        except BrokenProcessPool as error:
            future = Future()
            future.set_exception(error)
        self.running[future] = job

    def kill(self) -> list[J]:
        """Returns the jobs that were cut off."""
        jobs, self.running, self.workers = list(self.running.values()), {}, None
        # Leaving with an exception kills the workers instead of waiting for them.
        with contextlib.suppress(InterruptedError), self.stack:
            raise InterruptedError
        return jobs


class JobQueue(Generic[J]):
    """A worker that dies takes its whole pool's jobs with it.

    Those run again one at a time in a second pool, where only the cause can fail again, and new jobs need not wait.
    """

    def __init__(self, start: Start, on_restart: Callable[[], object] = lambda: None) -> None:
        self._main, self._retry = _Pool[J](start), _Pool[J](start)
        self._lost: deque[J] = deque()
        self._on_restart = on_restart

    def __enter__(self) -> Self:
        self.count = self._main.open().count
        return self

    def __exit__(self, *error: Any) -> None:
        self._retry.kill()
        self._main.stack.__exit__(*error)

    @property
    def jobs(self) -> list[J]:
        return [*self._main.running.values(), *self._retry.running.values(), *self._lost]

    @property
    def is_retrying(self) -> bool:
        return bool(self._lost or self._retry.running)

    def submit(self, job: J) -> None:
        self._main.submit(job)

    def cancel_all(self) -> None:
        """Cancel every job and kill the workers. The next job starts new ones."""
        self._main.kill()
        self._retry.kill()
        self._lost.clear()

    def finished(self, seconds: float | None = None) -> list[tuple[J, Outcome | BaseException]]:
        """Wait at most this long for a job to end. One that keeps killing its worker ends with `WorkerDied`."""
        if self._lost and not self._retry.running:
            self._retry.submit(self._lost.popleft())
        wait([*self._main.running, *self._retry.running], seconds, FIRST_COMPLETED)
        ended, lost = self._collect(self._main)
        retried, fatal = self._collect(self._retry)
        if lost:
            self._on_restart()
            self._lost.extend(lost)
        if not self.is_retrying:
            self._retry.kill()
        return [*ended, *retried, *((job, WorkerDied()) for job in fatal)]

    def _collect(self, pool: _Pool[J]) -> tuple[list[tuple[J, Outcome | BaseException]], list[J]]:
        """The jobs that have ended, and those that were lost."""
        ended: list[tuple[J, Outcome | BaseException]] = []
        is_broken = False
        for future in [future for future in pool.running if future.done()]:
            if isinstance(error := future.exception(), BrokenProcessPool):
                is_broken = True
            elif isinstance(error, pool.open().gave_up):
                ended.append((pool.running.pop(future), WorkerDied()))
            else:
                ended.append((pool.running.pop(future), error or future.result()))
        return ended, pool.kill() if is_broken else []
