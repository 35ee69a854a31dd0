"""Shares the workers out, so that no notebook holds up another.

Each hand-in first gets a few seconds. One that needs more runs again with the course's full limits, in a part of
the lanes only, and at a low priority. A sender has one lane at a time.
"""

import contextlib
import copy
import multiprocessing
import os
import signal
import time
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, Future, wait
from concurrent.futures.process import BrokenProcessPool
from dataclasses import dataclass, replace
from functools import cache
from subprocess import Popen

import psutil

from treegrade.errors import UserError
from treegrade.grading.course.assignment import Assignment
from treegrade.grading.marking import workers
from treegrade.grading.marking.execute import launcher_for
from treegrade.grading.marking.pipeline import Outcome
from treegrade.grading.repair.submitted import Work
from treegrade.live.journal import HandIn
from treegrade.sandbox.launcher import launcher

SPARE_LANES = 5  # For jobs that have stalled.
STALLED = 0.75  # Seconds after which a job no longer keeps the next one from starting.
MAX_FAILURES = 3
DEMOTE_EVERY = 0.2
LOWEST_PRIORITY = getattr(psutil, "IDLE_PRIORITY_CLASS", 19)


@dataclass
class Job:
    hand_in: HandIn
    started: float


class Lanes:
    def __init__(self, assignment: Assignment, first_seconds: float, warn: Callable[[str], object]) -> None:
        self.assignment, self.first_seconds, self.warn = assignment, first_seconds, warn
        self.usual = workers.default_count(assignment)
        self.count = self.usual + SPARE_LANES
        self.running: dict[Future[Outcome], Job] = {}
        self.slow: set[int] = set()  # Hand-ins, by number.
        self.failures: Counter[int] = Counter()
        self.next_demotion = 0.0
        self.pool = contextlib.ExitStack()
        self._open()

    def start(self, waiting: Iterable[HandIn], read: Callable[[HandIn], Work]) -> None:
        """Start as many as there is room for, in order."""
        if not self.is_open:
            self._open()
        for hand_in in sorted(waiting, key=lambda hand_in: hand_in.number in self.slow):
            jobs, now = list(self.running.values()), time.monotonic()
            fresh = sum(now - job.started < STALLED for job in jobs)
            if len(jobs) >= self.count or fresh >= self.usual:
                return
            if self._may_join(hand_in, [job.hand_in for job in jobs]):
                team = self.patient if hand_in.number in self.slow else self.quick
                try:
                    self.running[team.submit(hand_in.students[0], read(hand_in))] = Job(hand_in, now)
                except BrokenProcessPool:
                    self._discard()
                    return
                except (OSError, UserError) as error:
                    self._failed(hand_in, error)

    def finished(self, seconds: float) -> Iterator[tuple[HandIn, Outcome]]:
        """Wait at most this long for a job to end."""
        if not self.running:
            time.sleep(seconds)
        self._demote_greedy_kernels()
        broken = False
        for future in wait(self.running, seconds, FIRST_COMPLETED).done:
            hand_in = self.running.pop(future).hand_in
            if error := future.exception():
                broken = True
                self._failed(hand_in, error)
            elif hand_in.number in self.slow or not any(record.held for record in future.result().records.values()):
                yield hand_in, future.result()
            else:
                self.slow.add(hand_in.number)
        if broken:
            self._discard()

    def gave_up(self, hand_in: HandIn) -> bool:
        return self.failures[hand_in.number] >= MAX_FAILURES

    def close(self) -> None:
        # Left with an exception, the pool kills its workers instead of waiting for them.
        with contextlib.suppress(InterruptedError), self.pool:
            raise InterruptedError
        self.running.clear()
        self.is_open = False

    def _failed(self, hand_in: HandIn, error: BaseException) -> None:
        self.failures[hand_in.number] += 1
        if self.gave_up(hand_in):
            self.warn(f"The work of {hand_in.students[0]} could not be graded: {error}")

    def _may_join(self, hand_in: HandIn, others: list[HandIn]) -> bool:
        """A sender's own slow hand-in must not hold up the mended one that follows it."""
        is_slow = hand_in.number in self.slow
        alike = [other for other in others if (other.number in self.slow) == is_slow]
        if self.gave_up(hand_in) or is_slow and len(alike) >= self.usual:
            return False
        # Those that were running when a worker died go one by one, so that only the cause fails again.
        if self.failures[hand_in.number] and any(self.failures[other.number] for other in alike):
            return False
        return not any(other.team == hand_in.team or other.sender and other.sender == hand_in.sender for other in alike)

    def _open(self) -> None:
        _keep_the_server_from_forks()
        self.patient = self.pool.enter_context(workers.local(self.assignment, self.count))
        config = copy.deepcopy(self.assignment.config)
        config.Sandbox.seconds = min(self.first_seconds, config.Sandbox.get("seconds", self.first_seconds))
        self.quick = workers.Workers(self.patient.executor, self.count, replace(self.assignment, config=config))
        self.is_open = True

    def _discard(self) -> None:
        """The next start makes new workers, and a new kernel template if that is what died. Jobs wait again."""
        self.warn("A grading process stopped, and was started again. Nothing is lost.")
        self.close()
        if any(template.poll() is not None for template in self._templates()):
            launcher_for.cache_clear()
            launcher.cache_clear()

    def _templates(self) -> list[Popen[bytes]]:
        chosen = self.assignment.config.Execute.get("kernel_name")
        launchers = (launcher_for(chosen or master.kernel_name) for master in self.assignment.masters.values())
        return [each.template for each in launchers if each.template]

    def _demote_greedy_kernels(self) -> None:
        """They get only the processor time that others leave. Time limits do not count the wait."""
        now = time.monotonic()
        if now < self.next_demotion or all(now - job.started < STALLED for job in self.running.values()):
            return
        self.next_demotion = now + DEMOTE_EVERY
        parents = {each.pid for each in self._templates()} | {each.pid for each in multiprocessing.active_children()}
        for process in psutil.Process().children(recursive=True):
            with contextlib.suppress(psutil.Error):
                if process.ppid() in parents and sum(process.cpu_times()[:2]) > self.first_seconds / 4:
                    process.nice(LOWEST_PRIORITY)


@cache
def _keep_the_server_from_forks() -> None:
    """Workers that fork during the lesson would hold students' connections open, and ignore the signal to end."""

    def let_go() -> None:
        signal.signal(signal.SIGTERM, signal.SIG_DFL)
        with contextlib.suppress(psutil.Error), open(os.devnull) as nothing:  # noqa: PTH123
            for connection in psutil.Process().net_connections("tcp"):
                os.dup2(nothing.fileno(), connection.fd)

    if hasattr(os, "register_at_fork"):
        os.register_at_fork(after_in_child=let_go)
