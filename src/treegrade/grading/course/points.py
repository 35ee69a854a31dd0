"""Keeps the points that a notebook states, in its headings and opening line, equal to those of its cells."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from nbformat import NotebookNode
from nbgrader.preprocessors import NbGraderPreprocessor
from nbgrader.utils import is_grade, is_solution, is_task

_AMOUNT = r"(?P<number>\d+(?:\.\d+)?) (?P<unit>point|mark|pt)s?"
_IN_HEADING = re.compile(rf"\({_AMOUNT}\)[ \t]*$", re.IGNORECASE)
_IN_OPENING = re.compile(rf"^\*\*(?:[^*\n]*[·,|] )?{_AMOUNT}\*\*[ \t]*$", re.IGNORECASE | re.MULTILINE)
_HEADING = re.compile(r"^```.*?^```|^(?P<hashes>#{1,6})[ \t][^\n]*", re.MULTILINE | re.DOTALL)


@dataclass
class _Heading:
    at: int  # Its cell's place in the notebook.
    level: int
    stated: re.Match[str] | None


class StatePoints(NbGraderPreprocessor):
    def preprocess(self, nb: NotebookNode, resources: Any) -> tuple[NotebookNode, Any]:
        state_points(nb)
        return nb, resources


def state_points(notebook: NotebookNode) -> None:
    cells = notebook.cells
    graded = {at: _points(cell) for at, cell in enumerate(cells) if is_grade(cell) or is_task(cell)}
    headings = list(_headings(cells))
    for place, heading in reversed(list(enumerate(headings))):  # Backwards, so that an edit moves no earlier match.
        if heading.stated:
            peers = [later for later in headings[place + 1 :] if later.level <= heading.level]
            # Its section ends at the next heading of its rank. Some authors mean the next one that states points.
            strict = _section(graded, heading, peers)
            loose = _section(graded, heading, [peer for peer in peers if peer.stated])
            if strict and float(heading.stated["number"]) != round(sum(loose), 4):
                _correct(cells[heading.at], heading.stated, sum(strict))
    if graded:
        _state_total(cells[0], sum(graded.values()))


def _points(cell: NotebookNode) -> float:
    return float(cell.metadata.nbgrader.get("points", 0))


def _section(graded: dict[int, float], heading: _Heading, ends: list[_Heading]) -> list[float]:
    return [points for at, points in graded.items() if at >= heading.at and (not ends or at < ends[0].at)]


def _state_total(opening: NotebookNode, total: float) -> None:
    if opening.cell_type == "markdown" and (stated := _IN_OPENING.search(opening.source)):
        _correct(opening, stated, total)


def _headings(cells: list[NotebookNode]) -> Iterator[_Heading]:
    for at, cell in enumerate(cells):
        if cell.cell_type == "markdown" and not is_solution(cell):
            for line in _HEADING.finditer(cell.source):
                if line["hashes"]:
                    yield _Heading(at, len(line["hashes"]), _IN_HEADING.search(cell.source, *line.span()))


def _correct(cell: NotebookNode, stated: re.Match[str], points: float) -> None:
    if float(stated["number"]) != round(points, 4):
        before, after = cell.source[: stated.start("number")], cell.source[stated.end("unit") :].removeprefix("s")
        cell.source = f"{before}{points:g} {stated['unit']}{'s' * (points != 1)}{after}"
