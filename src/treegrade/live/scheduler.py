"""Shares the workers among a lesson's hand-ins, so that no notebook holds up another.

Each hand-in first gets a few seconds. One that needs more runs again with the course's full limits, on a part of
the workers only, and at a low priority. A sender has one worker at a time.
"""

import contextlib
import multiprocessing
import os
import signal
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import cache
from subprocess import Popen

import psutil

from treegrade.errors import UserError
from treegrade.grading.course.environment import launcher_for
from treegrade.grading.marking import workers
from treegrade.grading.marking.pipeline import Outcome
from treegrade.grading.marking.queue import GradingJob, JobQueue
from treegrade.live.grader import Grader
from treegrade.live.records import HandIn
from treegrade.sandbox.launcher import launcher

SPARE_WORKERS = 5  # For jobs that have stalled.
STALLED = 0.75  # Seconds after which a job no longer keeps the next one from starting.
DEMOTE_EVERY = 0.2
LOWEST_PRIORITY = getattr(psutil, "IDLE_PRIORITY_CLASS", 19)
RESTARTED = "A grading process stopped, and was started again. Nothing is lost."


@dataclass(eq=False, kw_only=True)
class LiveJob(GradingJob):
    grader: Grader
    hand_in: HandIn
    is_slow: bool
    started: float = field(default_factory=time.monotonic)


class Scheduler:
    def __init__(self, graders: list[Grader], warn: Callable[[str], object]) -> None:
        self.graders, self.warn = graders, warn
        self.usual = workers.default_count(graders[0].assignment)
        self.queue = JobQueue[LiveJob](self._start_workers, lambda: warn(RESTARTED))
        self.next_demotion = 0.0

    @contextlib.contextmanager
    def _start_workers(self) -> Iterator[workers.Workers]:
        _keep_the_server_from_forks()
        with workers.local(self.graders[0].assignment, self.usual + SPARE_WORKERS) as started:
            yield started

    def step(self, seconds: float) -> None:
        """Start what there is room for, and wait at most this long for a job to end."""
        self._replace_dead_templates()
        self._start_jobs()
        if not self.queue.jobs:
            time.sleep(seconds)
        self._demote_greedy_kernels()
        for job, result in self.queue.finished(seconds):
            if isinstance(result, Outcome) and not job.is_slow and any(r.held for r in result.records.values()):
                job.grader.slow.add(job.hand_in.number)
            else:
                with job.grader.surviving():
                    job.grader.record(job.hand_in, result)

    def _start_jobs(self) -> None:
        waiting = [(each.number in g.slow, each, g) for g in self.graders for each in g.runnable()]
        for is_slow, hand_in, grader in sorted(waiting, key=lambda item: (item[0], item[1].time)):
            jobs, now = self.queue.jobs, time.monotonic()
            if len(jobs) >= self.queue.count or sum(now - job.started < STALLED for job in jobs) >= self.usual:
                return
            if self._may_start(hand_in, is_slow):
                self._submit(grader, hand_in, is_slow)

    def _may_start(self, hand_in: HandIn, is_slow: bool) -> bool:
        """Whether this job may start now.

        A sender's own slow hand-in must not hold up the corrected one that follows it.
        """
        alike = [job.hand_in for job in self.queue.jobs if job.is_slow == is_slow]
        if is_slow and len(alike) >= self.usual:
            return False
        return not any(other.team == hand_in.team or other.sender and other.sender == hand_in.sender for other in alike)

    def _submit(self, grader: Grader, hand_in: HandIn, is_slow: bool) -> None:
        assignment = grader.activity.with_full_limits if is_slow else grader.activity.with_short_limit
        try:
            work = grader.journal.work(hand_in)
            job = LiveJob(hand_in.students[0], work, assignment, grader=grader, hand_in=hand_in, is_slow=is_slow)
            self.queue.submit(job)
        except (OSError, UserError) as error:
            grader.record(hand_in, error)

    def _replace_dead_templates(self) -> None:
        """Workers keep the template that they forked with, so they are replaced too. Their jobs wait again."""
        if any(template.poll() is not None for template in self._templates()):
            self.warn(RESTARTED)
            self.queue.cancel_all()
            launcher_for.cache_clear()
            launcher.cache_clear()

    def _templates(self) -> list[Popen[bytes]]:
        launchers = {launcher_for(name) for grader in self.graders for name in grader.assignment.kernel_names}
        return [each.template for each in launchers if each.template]

    def _demote_greedy_kernels(self) -> None:
        """Lower the priority of slow kernels, so that they get only spare processor time.

        Time limits do not count the wait.
        """
        now = time.monotonic()
        if now < self.next_demotion or all(now - job.started < STALLED for job in self.queue.jobs):
            return
        self.next_demotion = now + DEMOTE_EVERY
        parents = {each.pid for each in self._templates()} | {each.pid for each in multiprocessing.active_children()}
        for_forms = {pid for g in self.graders if g.activity.preview for pid in g.activity.preview.pids}
        allowance = max(grader.activity.first_seconds for grader in self.graders) / 4
        for process in psutil.Process().children(recursive=True):
            with contextlib.suppress(psutil.Error):
                is_kernel = process.ppid() in parents and process.pid not in for_forms
                if is_kernel and sum(process.cpu_times()[:2]) > allowance:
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
