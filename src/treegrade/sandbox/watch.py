"""Watches a kernel from outside: the limits that count across all its processes, and its clock."""

import contextlib
import os
import signal
import time
from collections.abc import Callable
from pathlib import Path

import psutil

from . import folders
from .policy import MB, Policy

LIBRARY_MEMORY = 400 * MB  # What a kernel holds before any cell has run.
MAX_THREADS_EACH = 8
LONGEST_TICK = 0.25  # A longer gap means that the grader or the machine was paused, so it is not counted.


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
    """Kill a kernel's processes, and wait until none is left to change its folder."""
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
        used = sum(status.st_size for _, status in folders.walk(scratch, policy.files, inside=f"{policy.work_folder}/"))
    except folders.FolderTooLarge as limit:
        return f"made {limit}"
    except OSError:
        return "made a folder that cannot be read"
    if used + _total(processes, _deleted_but_open) > policy.disk:
        return f"wrote more than {policy.disk // MB} MB"
    if _total(processes, psutil.Process.num_threads) > policy.processes * MAX_THREADS_EACH:
        return f"started more than {policy.processes * MAX_THREADS_EACH} threads"
    # The quick measure counts shared pages once for each process; the slow one shares them out.
    if all(_total(processes, measure) > policy.memory + LIBRARY_MEMORY for measure in (_resident, _own_share)):
        return f"used more than {policy.memory // MB} MB of memory"
    return None


def _total(processes: list[psutil.Process], measure: Callable[[psutil.Process], int]) -> int:
    total = 0
    for process in processes:
        with contextlib.suppress(OSError, psutil.Error):  # It has just ended.
            total += measure(process)
    return total


def _resident(process: psutil.Process) -> int:
    return int(process.memory_info().rss)


def _own_share(process: psutil.Process) -> int:
    try:
        full = process.memory_full_info()
    except psutil.AccessDenied:
        return _resident(process)
    return int(getattr(full, "pss", full.uss))


def _deleted_but_open(process: psutil.Process) -> int:
    sizes = {}
    for link in Path(f"/proc/{process.pid}/fd").iterdir():
        with contextlib.suppress(FileNotFoundError):
            if (status := link.stat()).st_nlink == 0:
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
        return min(self.elapsed, max(self.running, self.elapsed - self.queued))

    @property
    def has_ticked(self) -> bool:
        return self.threads is not None

    def tick(self, processes: list[psutil.Process]) -> None:
        now, threads = time.monotonic(), _schedules(processes)
        if self.threads is not None:  # The first tick is the baseline, so quick cells never pay for one.
            self.elapsed += min(now - self.last, LONGEST_TICK)
            earlier = {thread: self.threads.get(thread, (0, 0)) for thread in threads}
            self.running += sum(running - earlier[thread][0] for thread, (running, _) in threads.items())
            # Many threads can queue at once, and their waits must not add up to extra time for the kernel.
            self.queued += max((queued - earlier[thread][1] for thread, (_, queued) in threads.items()), default=0)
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
