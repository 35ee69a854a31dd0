"""Keeps hidden tests and mark schemes out of what goes back to students."""

import builtins

from nbformat import NotebookNode, from_dict, v4
from nbgrader.utils import is_grade

from treegrade.grading.course.assignment import Assignment
from treegrade.grading.course.master import Master, grade_id, is_fixed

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


def hide(assignment: Assignment, title: str, notebook: NotebookNode) -> None:
    """Leave locked cells as they were released, and no output that could quote more."""
    master = assignment.masters[title]
    _restore_released(master, notebook)
    ours = "treegrade" in notebook.metadata
    exposed = first_exposed(assignment, title, notebook.cells, ours)
    for position, cell in enumerate(notebook.cells):
        if position >= exposed and cell.get("outputs") and not (ours and grade_id(cell) in master.judged):
            cell.outputs = [_in_place_of(cell.outputs)]


def _restore_released(master: Master, notebook: NotebookNode) -> None:
    released = {grade_id(cell): cell.source for cell in master.cells if grade_id(cell)}
    for cell in notebook.cells:
        name = grade_id(cell)
        # An answer cell that repair put back has the instructor's full text too.
        if name in released and (is_fixed(cell) or cell.source == master.sources.get(name)):
            cell.source = released[name]


def _in_place_of(outputs: list[NotebookNode]) -> NotebookNode:
    errors = (output.ename for output in outputs if output.output_type == "error")
    stopped = "".join(f"Stopped with {name if name in KNOWN_ERRORS else 'an error'}. " for name in list(errors)[:1])
    return v4.new_output("stream", name="stdout", text=f"{stopped}Output that could show a hidden test is left out.\n")


def without_hidden_tests(master: Master, notebook: NotebookNode, last: int) -> NotebookNode:
    """A copy that runs only what the student could run, as far as the cell at position `last`."""
    copy = from_dict(notebook)
    _restore_released(master, copy)
    for position, cell in enumerate(copy.cells):
        if cell.cell_type == "code":
            cell.outputs = []
        if position > last or grade_id(cell) in master.judged:
            cell.source = ""
    return copy
