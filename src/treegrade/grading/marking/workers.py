"""Runs `grade_work` in other processes: on this machine, or on a Dask cluster."""

import contextlib
import logging
import multiprocessing
import os
import signal
import threading
from collections.abc import Iterator
from concurrent.futures import Executor, Future, ProcessPoolExecutor
from functools import lru_cache

import cloudpickle
import psutil

from treegrade.errors import UserError
from treegrade.grading.course.assignment import Assignment
from treegrade.grading.course.environment import launcher_for
from treegrade.grading.marking.pipeline import Outcome, grade_work
from treegrade.grading.repair.submitted import Work
from treegrade.sandbox.launcher import CAN_FORK


class Workers:
    def __init__(self, executor: Executor, count: int, assignment: Assignment, *gave_up: type[Exception]) -> None:
        self.executor, self.count = executor, count
        self.gave_up = gave_up  # What the executor raises for a job that has killed several workers.
        self.assignment = pickled(assignment)

    def submit(self, student: str, work: Work, assignment: bytes | None = None) -> "Future[Outcome]":
        """Start a job. `assignment`, from `pickled`, replaces the one for which the workers were started."""
        return self.executor.submit(_grade, assignment or self.assignment, student, work)


def pickled(assignment: Assignment) -> bytes:
    """The assignment as workers take it.

    cloudpickle also carries the classes that a course defines in its config file.
    """
    return bytes(cloudpickle.dumps(assignment))


def _grade(assignment: bytes, student: str, work: Work) -> Outcome:
    return grade_work(_unpickled(assignment), student, work)


_unpickled = lru_cache(maxsize=16)(cloudpickle.loads)


def default_count(assignment: Assignment) -> int:
    """How many workers to start.

    There are more than cores, since a kernel may sleep or hang, but no more than fit in memory.
    """
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return max(1, min(cores + 1, int(psutil.virtual_memory().total // assignment.policy.memory)))


@contextlib.contextmanager
def local(assignment: Assignment, count: int) -> Iterator[Workers]:
    """Workers fork at once, so enter this before starting threads. They share one warm template."""
    for kernels in map(launcher_for, assignment.kernel_names):
        if assignment.policy.warm:
            kernels.warm_up()
    launcher_for("")
    context = multiprocessing.get_context("fork" if CAN_FORK else "spawn")
    with ProcessPoolExecutor(count, context, initializer=_follow_parent) as executor:
        executor.submit(int).result()
        try:
            yield Workers(executor, count, assignment)
        except BaseException:
            for worker in list(executor._processes.values()):  # Python 3.14 has `kill_workers` for this.
                worker.kill()
            raise


def _follow_parent() -> None:
    """A worker ends with the grader, however the grader ends."""

    def follow() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=follow, daemon=True).start()


@contextlib.contextmanager
def cluster(assignment: Assignment, address: str) -> Iterator[Workers]:
    try:
        from distributed import Client, KilledWorker
    except ImportError:
        raise UserError("--scheduler needs Dask. Install treegrade with its `cluster` extra.") from None
    logging.getLogger("distributed.client").setLevel(logging.CRITICAL)  # It logs a traceback for each fault below.
    try:
        client = Client(address, timeout=10, set_as_default=False)
    except (OSError, ValueError):
        raise UserError(f"No Dask scheduler answers at {address}. Start one, or check the address.") from None
    with client:
        try:
            client.wait_for_workers(1, timeout=30)
        except TimeoutError:
            raise UserError(f"The scheduler at {address} has no workers. Start one with `dask worker`.") from None
        try:
            yield Workers(client.get_executor(pure=False), sum(client.nthreads().values()), assignment, KilledWorker)
        except Exception:
            if client.status == "running":
                raise
            raise UserError(
                f"The scheduler at {address} stopped answering. The marks so far are saved: start it, and grade again."
            ) from None
