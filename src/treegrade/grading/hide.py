"""Keeps hidden tests and mark schemes out of what goes back to students."""

import builtins
from typing import Any

from nbconvert.preprocessors import Preprocessor
from nbformat import NotebookNode, v4
from nbgrader.utils import is_grade
from traitlets import Bool
from traitlets.config import Config

from treegrade.grading.assignment import Assignment
from treegrade.grading.compile import load
from treegrade.grading.course import Course
from treegrade.grading.disarm import disarm
from treegrade.grading.master import Master, grade_id, is_fixed

# A student's code can make up an error, and spell the hidden test in its name.
KNOWN_ERRORS = {name for name, value in vars(builtins).items() if isinstance(value, type) and name.endswith("Error")}
KNOWN_ERRORS |= {"CellTimeoutError", "DeadKernelError", "KeyboardInterrupt", "NotFittedError", "StopIteration"}


def hidden_in_kernel(master: Master) -> set[str]:
    """The cells whose hidden part runs among the student's code, and not in the judge."""
    tests = {grade_id(cell): cell.source for cell in master.cells if is_grade(cell) and cell.cell_type == "code"}
    return {name for name, shown in tests.items() if name not in master.judged and master.sources[name] != shown}


def first_exposed(assignment: Assignment, title: str, cells: list[NotebookNode], ours: bool) -> int:
    """The position from which a graded notebook's outputs, plots included, could quote a hidden test or a solution.

    A kernel remembers every cell that it ran, and can leave files for the notebooks after it. Code that was not
    confined, as when the run was not `ours`, could read source/ from the start.
    """
    earlier = (master for other, master in assignment.masters.items() if other < title)
    if not ours or not assignment.policy.confine or any(map(hidden_in_kernel, earlier)):
        return 0
    hidden = hidden_in_kernel(assignment.masters[title])
    return next((position for position, cell in enumerate(cells) if grade_id(cell) in hidden), len(cells))


class Hide(Preprocessor):
    """For `c.GenerateFeedback.preprocessors`: locked cells as released, and no output that could quote more."""

    enabled = Bool(True)

    def preprocess(self, nb: NotebookNode, resources: Any) -> tuple[NotebookNode, Any]:
        names = resources["nbgrader"]
        # The exporter adds options of its own, about which nbgrader's steps would warn.
        config = Config({section: options for section, options in self.config.items() if section != "NbConvertBase"})
        assignment = load(Course(config), names["assignment"])
        master = assignment.masters[names["notebook"]]
        released = {grade_id(cell): cell.source for cell in master.cells if grade_id(cell)}
        ours = "treegrade" in nb.metadata
        exposed = first_exposed(assignment, master.name, nb.cells, ours)
        for position, cell in enumerate(nb.cells):
            name = grade_id(cell)
            # An answer cell that repair put back has the instructor's full text too.
            if name in released and (is_fixed(cell) or cell.source == master.sources.get(name)):
                cell.source = released[name]
            if position >= exposed and cell.get("outputs") and not (ours and name in master.judged):
                cell.outputs = [_in_place_of(cell.outputs)]
        disarm(nb, master)
        return nb, resources


def _in_place_of(outputs: list[NotebookNode]) -> NotebookNode:
    errors = (output.ename for output in outputs if output.output_type == "error")
    stopped = "".join(f"Stopped with {name if name in KNOWN_ERRORS else 'an error'}. " for name in list(errors)[:1])
    return v4.new_output("stream", name="stdout", text=f"{stopped}Output that could show a hidden test is left out.\n")
