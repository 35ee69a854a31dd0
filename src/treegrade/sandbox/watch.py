"""Watches a kernel from outside: the limits that count across all its processes, and its clock."""

import contextlib
import os
import signal
import time
from pathlib import Path

import psutil

from . import folders
from .policy import MB, Policy

LIBRARY_MEMORY = 400 * MB  # What a kernel holds before any cell has run.
MAX_THREADS_EACH = 8


def members(leader: int) -> list[psutil.Process]:
    """The live processes of a kernel."""
    found = []
    if os.name == "posix":
        for pid in psutil.pids():
            try:
                if os.getpgid(pid) == leader:
                    found.append(psutil.Process(pid))
            except (OSError, psutil.Error):
                continue
    else:
        with contextlib.suppress(psutil.Error):
            found = [psutil.Process(leader), *psutil.Process(leader).children(recursive=True)]
    return [process for process in found if _alive(process)]


def _alive(process: psutil.Process) -> bool:
    try:
        # A process whose first thread has ended looks dead while the others run on.
        return bool(process.status() != psutil.STATUS_ZOMBIE or process.num_threads() > 1)
    except psutil.Error:
        return False


def kill(leader: int) -> None:
    """Returns when nothing of the kernel runs, so that its folder holds still."""
    if os.name == "posix":
        with contextlib.suppress(OSError):
            os.killpg(leader, signal.SIGKILL)
    while left := members(leader):
        for process in left:
            with contextlib.suppress(psutil.Error):
                process.kill()
        time.sleep(0.005)


def excess(processes: list[psutil.Process], scratch: Path, policy: Policy) -> str | None:
    """The limit that the kernel is past, if any."""
    if len(processes) > policy.processes:
        return f"started more than {policy.processes} processes"
    try:
        used = sum(status.st_size for _, status in folders.walk(scratch, policy.files))
        if used + sum(map(_deleted_but_open, processes)) > policy.disk:
            return f"wrote more than {policy.disk // MB} MB"
        if sum(process.num_threads() for process in processes) > policy.processes * MAX_THREADS_EACH:
            return f"started more than {policy.processes * MAX_THREADS_EACH} threads"
        allowed = policy.memory + LIBRARY_MEMORY
        # The quick measure counts shared pages once for each process; the slow one shares them out.
        if sum(p.memory_info().rss for p in processes) > allowed and sum(map(_memory, processes)) > allowed:
            return f"used more than {policy.memory // MB} MB of memory"
    except folders.TooMuch as limit:
        return f"made {limit}"
    except PermissionError:
        return "made a folder that cannot be read"
    except (OSError, psutil.Error):
        pass  # Something ended while it was being counted. The next look will tell.
    return None


def _memory(process: psutil.Process) -> int:
    try:
        full = process.memory_full_info()
        return int(getattr(full, "pss", full.uss))
    except psutil.AccessDenied:
        return int(process.memory_info().rss)
    except psutil.Error:
        return 0


def _deleted_but_open(process: psutil.Process) -> int:
    sizes = {}
    with contextlib.suppress(OSError), os.scandir(f"/proc/{process.pid}/fd") as entries:
        for entry in entries:
            if (status := entry.stat()).st_nlink == 0:
                sizes[status.st_ino] = status.st_size
    return sum(sizes.values())


class Clock:
    """Time as an idle machine would have counted it: waiting for a free core is left out."""

    def __init__(self) -> None:
        self.last = time.monotonic()
        self.elapsed = self.running = self.queued = 0.0
        self.threads: dict[str, tuple[float, float]] | None = None

    @property
    def seconds(self) -> float:
        # Many threads queue at once, and must not buy their owner time by it.
        return min(self.elapsed, max(self.running, self.elapsed - self.queued))

    def tick(self, processes: list[psutil.Process]) -> None:
        now, threads = time.monotonic(), _schedules(processes)
        if self.threads is not None:  # The first tick is the baseline, so quick cells never pay for one.
            self.elapsed += now - self.last
            for thread, (running, queued) in threads.items():
                ran, waited = self.threads.get(thread, (0, 0))
                self.running += running - ran
                self.queued += queued - waited
        self.last, self.threads = now, (self.threads or {}) | threads


def _schedules(processes: list[psutil.Process]) -> dict[str, tuple[float, float]]:
    """Seconds that each thread has run and has queued. Empty where Linux's /proc is not there to say."""
    found = {}
    for process in processes:
        with contextlib.suppress(OSError, ValueError):
            for thread in Path(f"/proc/{process.pid}/task").iterdir():
                running, queued, _ = (thread / "schedstat").read_text().split()
                found[thread.name] = int(running) / 1e9, int(queued) / 1e9
    return found
