"""A kernel that stays up for a whole lesson, and runs a form's cells for one name after another."""

import contextlib
import threading
from collections.abc import Collection
from typing import Any

import psutil

from treegrade.errors import UserError
from treegrade.grading.course.assignment import Assignment
from treegrade.grading.course.environment import launcher_for
from treegrade.live.errors import NotAccepted
from treegrade.sandbox.kernel import Kernel, KernelStopped

Output = dict[str, Any]  # As in a notebook file.
Cells = dict[float, str]  # Sources by position.

CELL_SECONDS = 20
MAX_NAMES = 500  # The kernel holds each name's variables, so it starts afresh after this many.
MAX_OUTPUTS = 50
LOW_PRIORITY = getattr(psutil, "BELOW_NORMAL_PRIORITY_CLASS", 12)
SHOWN = ("stream", "display_data", "execute_result")

# Runs in the kernel. A cell that nobody sees is compiled once and never drawn, which saves most of its cost.
_PREPARE = """
class FormTools:
    def __init__(self, shell):
        import functools
        self.shell, self.saved = shell, {}
        shell.transform_cell = functools.lru_cache(256)(shell.transform_cell)
        self.compiled = functools.lru_cache(256)(lambda source: compile(shell.transform_cell(source), "cell", "exec"))

    def save(self, name):
        self.saved[name] = dict(globals())

    def restore(self, name):
        variables, saved = globals(), self.saved[name]
        variables.clear()
        variables.update(saved)

    def run_unseen(self, source):
        import contextlib, sys
        pictures = self.shell.display_formatter.formatters["image/png"]
        pictures.enabled = False
        with contextlib.suppress(Exception):
            exec(self.compiled(source), globals())
        if pyplot := sys.modules.get("matplotlib.pyplot"):
            pyplot.close("all")
        pictures.enabled = True

    def do(self, steps):
        for method, argument in steps:
            getattr(self, method)(argument)

get_ipython().form = FormTools(get_ipython())
get_ipython().form.save(None)
"""


class Runner:
    """Runs a form's cells in one kernel.

    They are only the instructor's cells and literals, so students can share it.
    """

    def __init__(self, assignment: Assignment, visible: Collection[float], is_urgent: bool = True) -> None:
        """`visible` are the cells whose output this runner may be asked for."""
        self.assignment, self.visible, self.is_urgent = assignment, visible, is_urgent
        self.lock = threading.Lock()
        self.kernel: Kernel | None = None
        self.openings: dict[str, dict[float, list[Output]]] = {}  # By name, what the opening cells put out.
        self.is_closed = False

    def run(self, name: str, opening: Cells, cells: Cells, shown: set[float]) -> dict[float, list[Output]]:
        """The outputs of the `shown` cells. The `opening` ones depend on the name alone, and run once for each."""
        with self.lock:
            try:
                return self._run(name, opening, cells, shown)
            except (KernelStopped, UserError):
                self._stop()
            try:  # The kernel may have been killed from outside.
                return self._run(name, opening, cells, shown)
            except (KernelStopped, UserError) as error:
                self._stop()
                raise NotAccepted(
                    f"That could not be run ({error}). Try again, or tell your instructor.", 500
                ) from None

    def _run(self, name: str, opening: Cells, cells: Cells, shown: set[float]) -> dict[float, list[Output]]:
        if len(self.openings) > MAX_NAMES:
            self._stop()
        if name not in self.openings:
            outputs = self._run_from(None, opening, self.visible)
            self._execute(f"get_ipython().form.save({name!r})")
            self.openings[name] = outputs
        outputs = self.openings[name] | self._run_from(name, cells, shown)
        return {at: outputs.get(at, []) for at in sorted(shown)}

    def _run_from(self, name: str | None, cells: Cells, shown: Collection[float]) -> dict[float, list[Output]]:
        """Start from the variables that were saved for a name. Unseen cells go to the kernel together."""
        outputs = {}
        steps: list[tuple[str, str | None]] = [("restore", name)]
        for at, source in cells.items():
            if at in shown:
                self._do(steps)
                outputs[at], steps = self._execute(source), []
            else:
                steps.append(("run_unseen", source))
        self._do(steps)
        return outputs

    def _do(self, steps: list[tuple[str, str | None]]) -> None:
        if steps:
            self._execute(f"get_ipython().form.do({steps!r})")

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
            self.kernel = Kernel(launcher, self.assignment.policy, self.assignment.files)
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
