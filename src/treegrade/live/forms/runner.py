"""A kernel that stays up for a whole lesson, and runs a form's cells for one name after another."""

import contextlib
import threading
from typing import Any

import psutil

from treegrade.errors import UserError
from treegrade.grading.course.assignment import Assignment
from treegrade.grading.course.environment import launcher_for
from treegrade.live.errors import NotAccepted
from treegrade.sandbox.kernel import Kernel, Stopped

Output = dict[str, Any]  # As in a notebook file.
Cells = dict[float, str]  # Sources by position.

CELL_SECONDS = 20
MAX_NAMES = 500  # The kernel holds each name's variables, so it starts afresh after this many.
MAX_OUTPUTS = 50
LOW_PRIORITY = getattr(psutil, "BELOW_NORMAL_PRIORITY_CLASS", 12)
SHOWN = ("stream", "display_data", "execute_result")

_PREPARE = "get_ipython().saved_variables = {None: dict(globals())}"
_SAVE = "get_ipython().saved_variables[{!r}] = dict(globals())"
_RESTORE = "(lambda now, saved: now.clear() or now.update(saved))(globals(), get_ipython().saved_variables[{!r}])"
_DRAW = "get_ipython().display_formatter.formatters['image/png'].enabled = {}"


class Runner:
    """It runs only the instructor's cells and literals, so students can share it."""

    def __init__(self, assignment: Assignment, is_urgent: bool = True) -> None:
        self.assignment, self.is_urgent = assignment, is_urgent
        self.lock = threading.Lock()
        self.kernel: Kernel | None = None
        self.openings: dict[str, dict[float, list[Output]]] = {}  # By name, what the opening cells put out.
        self.is_drawing, self.is_closed = True, False

    def run(self, name: str, opening: Cells, cells: Cells, shown: set[float]) -> dict[float, list[Output]]:
        """The outputs of the `shown` cells. The `opening` ones depend on the name alone, and run once for each."""
        with self.lock:
            try:
                return self._run(name, opening, cells, shown)
            except (Stopped, UserError):
                self._stop()
            try:  # The kernel may have been killed from outside.
                return self._run(name, opening, cells, shown)
            except (Stopped, UserError) as error:
                self._stop()
                raise NotAccepted(
                    f"That could not be run ({error}). Try again, or tell your instructor.", 500
                ) from None

    def _run(self, name: str, opening: Cells, cells: Cells, shown: set[float]) -> dict[float, list[Output]]:
        if len(self.openings) > MAX_NAMES:
            self._stop()
        if name in self.openings:
            self._execute(_RESTORE.format(name))
        else:
            self._execute(_RESTORE.format(None))
            outputs = {at: self._run_cell(source, draw=True) for at, source in opening.items()}
            self._execute(_SAVE.format(name))
            self.openings[name] = outputs
        outputs = self.openings[name] | {at: self._run_cell(source, at in shown) for at, source in cells.items()}
        return {at: outputs[at] for at in sorted(shown & outputs.keys())}

    def _run_cell(self, source: str, draw: bool) -> list[Output]:
        """Drawing is most of a picture's cost, so one that nobody will see is only built."""
        if draw != self.is_drawing:
            self._execute(_DRAW.format(draw))
            self.is_drawing = draw
        return self._execute(source)

    def _execute(self, source: str) -> list[Output]:
        outputs: list[Output] = []

        def receive(kind: str, content: dict[str, Any], size: int) -> None:
            if kind in SHOWN and content.get("name") != "stderr" and len(outputs) < MAX_OUTPUTS:
                outputs.append({"output_type": kind, **content})

        reply = self._started().request({"source": source, "role": "given", "stop": None}, CELL_SECONDS, receive)
        if "error" in reply:
            outputs.append({"output_type": "error", "ename": reply["error"], "evalue": reply.get("message", "")})
        return outputs

    def _started(self) -> Kernel:
        if self.is_closed:
            raise UserError("the activity was released again")
        if not self.kernel:
            launcher = launcher_for(*self.assignment.kernel_names)
            self.kernel, self.is_drawing = Kernel(launcher, self.assignment.policy, self.assignment.files), True
            if not self.is_urgent:
                with contextlib.suppress(psutil.Error):
                    psutil.Process(self.kernel.process.pid).nice(LOW_PRIORITY)
            self._execute(_PREPARE)
        return self.kernel

    def _stop(self) -> None:
        if self.kernel:
            self.kernel.close()
        self.kernel, self.openings = None, {}

    def close(self) -> None:
        with self.lock:
            self.is_closed = True
            self._stop()
