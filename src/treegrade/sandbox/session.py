"""A notebook's run. When a cell takes its kernel down, a new kernel catches up and carries on."""

import math
from dataclasses import asdict, dataclass
from typing import Any

from treegrade.errors import Held

from .folders import Files
from .kernel import Kernel, Listener, Stopped
from .launcher import Launcher
from .policy import Policy

MAX_RESTARTS = 40


@dataclass
class _Cell:
    source: str
    role: str  # "student", "given" or "test"
    stop: int | None = None  # How many of its statements are safe to run again.


class Session:
    def __init__(self, launcher: Launcher, policy: Policy, files: Files, seconds: float) -> None:
        self.launcher, self.policy, self.given, self.seconds = launcher, policy, files, seconds
        self.spent = 0.0
        self.restarts = 0
        self.history: list[tuple[_Cell, float]] = []
        self.kernel: Kernel | None = None

    def run(self, source: str, role: str, seconds: float | None, listener: Listener) -> dict[str, Any]:
        """Run a cell. The reply has `error` and `message` if it failed."""
        kernel, cell = self._ready(), _Cell(source, role)
        self.history.append((cell, seconds or math.inf))
        reply = self._request(kernel, asdict(cell), seconds, listener)
        if self.kernel is None:
            cell.stop = kernel.step
        return reply

    def ask(self, variable: str, call: Any, seconds: float | None) -> dict[str, Any]:
        return self._request(self._ready(), {"variable": variable, "call": call}, seconds, None)

    def _request(
        self, kernel: Kernel, request: dict[str, Any], seconds: float | None, listener: Listener | None
    ) -> dict[str, Any]:
        left = self.seconds - self.spent
        try:
            reply = kernel.request(request, min(seconds or math.inf, left), listener)
            if "source" in request:
                kernel.check_limits()
            if reply.get("error") == "MemoryError":  # What filled the memory may still be holding it.
                self._discard()
        except Stopped as stop:
            reply = {"error": stop.error, "message": f"The code {stop}, and was stopped."}
            self._discard()
        self.spent += kernel.clock.seconds
        if self.spent > self.seconds:
            raise Held(f"it ran for more than {self.seconds:g} seconds in all")
        return reply

    def _ready(self) -> Kernel:
        """A kernel in which every earlier cell has run, up to the statement that stopped it."""
        while self.kernel is None:
            if self.restarts > MAX_RESTARTS:
                raise Held(f"it stopped the kernel more than {MAX_RESTARTS} times")
            self.kernel = kernel = Kernel(self.launcher, self.policy, self.given)
            for cell, seconds in self.history:
                try:
                    if cell.stop != 0:
                        kernel.request(asdict(cell), min(2 * seconds, self.seconds))
                        kernel.check_limits()
                except Stopped:
                    self.spent += kernel.clock.seconds
                    cell.stop = kernel.step if cell.stop is None else min(kernel.step, cell.stop - 1)
                    self._discard()
                    break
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
