"""Cells that a student added, and that did something else for them than they do when run from the top."""

from collections.abc import Iterator

from nbformat import NotebookNode
from nbgrader.utils import is_solution

from treegrade.grading.course.master import grade_id, is_test
from treegrade.grading.marking import flow
from treegrade.grading.repair.metadata import cell_metadata


def as_they_meant(cells: list[NotebookNode]) -> tuple[list[NotebookNode], list[NotebookNode]]:
    """The cells in another order, and the added cells that call for it. There may be none.

    A test follows a correction below it. A cell is left out if it spoils an answer only when run from the top.
    """
    code = [cell for cell in cells if cell.cell_type == "code"]
    added = [at for at, cell in enumerate(code) if cell_metadata(cell).get("added")]
    spoilers = {at for at in added if _spoils_an_answer(code, at)}
    moves = dict(_corrections(code, [at for at in added if at not in spoilers]))
    order = sorted(set(range(len(code))) - spoilers, key=lambda at: (moves.get(at, at), at in moves, at))
    reordered = [*(code[at] for at in order), *(cell for cell in cells if cell.cell_type != "code")]
    return reordered, [code[at] for at in sorted({*spoilers, *moves.values()})]


def _count(cell: NotebookNode) -> int:
    saved = cell_metadata(cell).get("saved")
    return saved.get("count", 0) if saved else 0


def _spoils_an_answer(code: list[NotebookNode], at: int) -> bool:
    """It replaces data that they had already used for an answer below, or an answer above that they gave later."""
    if not (count := _count(code[at])):
        return False
    sets = flow.set_by(code[at].source)
    above, below = ([cell for cell in part if is_solution(cell) and _count(cell)] for part in (code[:at], code[at:]))
    data = sets & {
        name for cell in code[:at] if not is_solution(cell) and grade_id(cell) for name in flow.set_by(cell.source)
    }
    return any(_count(cell) > count and sets & flow.set_by(cell.source) for cell in above) or any(
        _count(cell) < count and data & flow.used_by(cell.source) for cell in below
    )


def _corrections(code: list[NotebookNode], added: list[int]) -> Iterator[tuple[int, int]]:
    """The position of a test, and of the last added cell below it that sets its answer again."""
    answered: frozenset[str] = frozenset()
    for at, cell in enumerate(code[: max(added, default=0)]):
        if is_test(cell):
            wanted = answered.intersection(cell_metadata(cell).get("asked") or flow.used_by(cell.source))
            if again := [other for other in added if other > at and wanted & flow.set_by(code[other].source)]:
                yield at, again[-1]
        elif is_solution(cell):
            answered |= flow.set_by(cell.source)
