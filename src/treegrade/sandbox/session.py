"""A notebook's run. When a cell takes its kernel down, a new kernel catches up and carries on."""

import errno
from dataclasses import asdict, dataclass
from typing import Any

from treegrade.errors import Held

from .folders import Files
from .kernel import Kernel, KernelStopped, Listener
from .launcher import Launcher
from .policy import Policy
from .probe import prove

MAX_RESTARTS = 40
SECOND_CHANCES = 2  # A kernel may have been killed from outside, as when the machine is short of memory.


@dataclass
class _Cell:
    source: str
    role: str  # "student", "given" or "test"
    stop: int | None = None  # How many of its statements are safe to run again.
    saved: str | None = None  # What it printed for the student, if it ran cleanly there.


class Session:
    def __init__(self, launcher: Launcher, policy: Policy, files: Files, seconds: float) -> None:
        self.launcher, self.policy, self.given, self.seconds = launcher, policy, files, seconds
        self.spent = self.hung = self.replayed = 0.0
        self.restarts = 0
        self.cut_short = False  # Something was stopped before its usual time limit, so a failure may be unfair.
        self.history: list[tuple[_Cell, float]] = []
        self.kernel: Kernel | None = None

    def run(
        self, source: str, role: str, seconds: float | None, listener: Listener, saved: str | None = None
    ) -> dict[str, Any]:
        """Run a cell. If it failed, the reply has `error`, `message` and the statement at fault, `step`.

        With `saved`, a statement that lacks something on this machine is passed over, and listed in `skipped`.
        """
        cell = _Cell(source, role, saved=saved)
        reply, step = self._request(asdict(cell), seconds or self.seconds, listener)
        cell.stop = None if self.kernel else step
        self.history.append((cell, seconds or self.seconds))
        return {"step": step} | reply

    def ask(self, variable: str, call: Any, seconds: float | None) -> dict[str, Any]:
        return self._request({"variable": variable, "call": call}, seconds or self.seconds, None)[0]

    def _request(
        self, request: dict[str, Any], seconds: float, listener: Listener | None
    ) -> tuple[dict[str, Any], int]:
        """The reply, and the last statement that was begun."""
        kernel = self._ready()
        # One endless function, called by many tests, must leave time for the other questions.
        hurried = self.hung > self.seconds / 2
        try:
            reply = kernel.request(
                request, min(seconds / 10 if hurried else seconds, self.seconds - self.spent), listener
            )
            # Check now, so that the cell that passed a limit is blamed. The instructor's quick cells need no check.
            if request.get("role") == "student" or (request.get("role") and kernel.clock.has_ticked):
                kernel.check_limits()
            if reply.get("error") == "MemoryError":  # What filled the memory may still be holding it.
                self._discard()
        except KernelStopped as stop:
            reply = {"error": stop.error, "message": f"The code {stop}, and was stopped."}
            self._discard()
        self.spent += kernel.clock.seconds
        if self.spent > self.seconds:
            raise Held(f"it ran for more than {self.seconds:g} seconds in all")
        match reply:
            case {"error": "CellTimeoutError"}:
                self.hung, self.cut_short = self.hung + kernel.clock.seconds, self.cut_short or hurried
            case {"error": "OSError", "message": str(message)} if message.startswith(f"[Errno {errno.ENOSPC}]"):
                raise Held("the disk of temporary files was full; free some space, then grade with --force")
            case {"error": "DeadKernelError"} if self.kernel is None and self.restarts <= SECOND_CHANCES:
                if listener:
                    listener("clear_output", {}, 0)
                return self._request(request, seconds, listener)
        return reply, kernel.step

    def _ready(self) -> Kernel:
        """A kernel in which every earlier cell has run, up to the statement that stopped it."""
        while self.kernel is None:
            if self.restarts > MAX_RESTARTS or self.replayed > 2 * self.seconds:
                raise Held(f"it stopped the kernel {self.restarts} times")
            prove(self.launcher, self.policy)
            self.kernel = kernel = Kernel(self.launcher, self.policy, self.given)
            for cell, seconds in (past for past in self.history if past[0].stop != 0):
                try:
                    kernel.request(asdict(cell), 2 * seconds)
                    kernel.check_limits()
                except KernelStopped:
                    cell.stop = kernel.step if cell.stop is None else min(kernel.step, cell.stop - 1)
                    self._discard()
                    break
                finally:
                    self.replayed += kernel.clock.seconds
        return self.kernel

    def _discard(self) -> None:
        self.restarts += 1
        self.close()

    def new_files(self) -> Files:
        """End the run, and return the files that it wrote or changed."""
        left = self.kernel.files() if self.kernel else {}
        return {name: content for name, content in left.items() if self.given.get(name) != content}

    def close(self) -> None:
        if self.kernel:
            self.kernel.close()
            self.kernel = None
