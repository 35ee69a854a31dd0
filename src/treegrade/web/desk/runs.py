"""A notebook's two runs side by side: the one that the student saved, and ours."""

from dataclasses import dataclass
from typing import Any

from markupsafe import Markup

from treegrade.grading.course.master import grade_id, is_fixed
from treegrade.web.graded_notebook import CellView, GradedNotebook, plots, printed


@dataclass
class CellRuns:
    name: str
    source: str
    is_given: bool  # The instructor's own cell.
    saved: CellView | None  # None if the student's notebook has no such cell.
    ours: CellView

    @property
    def has_output(self) -> bool:
        return any(view and (view.printed or view.plots) for view in (self.saved, self.ours))


def both_runs(graded: GradedNotebook) -> list[CellRuns]:
    found = []
    for cell in (cell for cell in graded.notebook.cells if cell.cell_type == "code" and cell.source.strip()):
        saved = graded.saved_cell(cell)
        runs = CellRuns(grade_id(cell), cell.source, is_fixed(cell), saved and _outputs(saved), _outputs(cell))
        if runs.has_output or not runs.is_given:
            found.append(runs)
    return found


def _outputs(cell: Any) -> CellView:
    return CellView(Markup(), plots(cell), printed(cell))
