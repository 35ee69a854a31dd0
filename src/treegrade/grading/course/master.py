"""The instructor's copy of a notebook: what was released, with the hidden tests put back."""

import hashlib
import re
from dataclasses import dataclass
from functools import cached_property

from nbformat import NotebookNode
from nbgrader.utils import is_grade, is_locked, is_solution, is_task

NAME_CELL, SETUP_CELL = "name", "setup"
_HEADING = re.compile(r"^#{1,6}[ \t]+(.+)$", re.MULTILINE)
_POINTS = re.compile(r"\s*\([^()]*\b(points?|pts?|marks?)\b[^()]*\)\s*$", re.IGNORECASE)


def grade_id(cell: NotebookNode) -> str:
    return str(cell.metadata.get("nbgrader", {}).get("grade_id", ""))


def last_heading(cell: NotebookNode) -> str:
    """The last heading of a Markdown cell, without its points."""
    headings = _HEADING.findall(cell.source) if cell.cell_type == "markdown" else []
    return _POINTS.sub("", headings[-1]) if headings else ""


def tidy(source: str) -> str:
    """The text without the differences in spacing that editors make."""
    return "\n".join(line.rstrip() for line in source.strip().splitlines() if line.strip())


def text_digest(source: str) -> str:
    return hashlib.sha256(tidy(source).encode()).hexdigest()[:16]


def is_test(cell: NotebookNode) -> bool:
    return bool(is_grade(cell) and not is_solution(cell) and cell.cell_type == "code")


def is_fixed(cell: NotebookNode) -> bool:
    """Whether the instructor's text always replaces the student's in this cell."""
    return bool(is_locked(cell) or is_task(cell))


def is_drawing(cell: NotebookNode) -> bool:
    """Whether the instructor tagged this locked cell `plot`, to say that no mark depends on it."""
    return "plot" in cell.metadata.get("tags", []) and is_fixed(cell) and not is_grade(cell)


@dataclass(frozen=True)
class Question:
    notebook: str
    id: str
    points: float
    written: bool  # Marked by a person.
    title: str
    prompt: str  # Markdown.
    answer_cells: tuple[str, ...]

    @property
    def key(self) -> tuple[str, str]:
        return self.notebook, self.id


@dataclass
class Master:
    name: str
    released: NotebookNode
    sources: dict[str, str]  # By grade id, hidden tests included.
    checksums: dict[str, str]
    judged: dict[str, str]  # By grade id, the hidden parts that run in the judge.
    earlier_texts: frozenset[str] = frozenset()  # A `text_digest` for each cell of earlier releases.

    @property
    def cells(self) -> list[NotebookNode]:
        return list(self.released.cells)

    def released_source(self, name: str) -> str:
        """A cell as students have it, by its grade id."""
        return self._released_sources[name]

    @cached_property
    def _released_sources(self) -> dict[str, str]:
        return {grade_id(cell): cell.source for cell in self.cells}

    @property
    def kernel_name(self) -> str:
        return str(self.released.metadata.get("kernelspec", {}).get("name", ""))

    @cached_property
    def questions(self) -> list[Question]:
        found = []
        answers: list[str] = []
        heading, prose, asked = "", [], False
        for cell in self.cells:
            name = grade_id(cell)
            if cell.cell_type == "markdown" and not is_solution(cell):
                if headings := list(_HEADING.finditer(cell.source)):
                    heading, prose = _POINTS.sub("", headings[-1][1]), [cell.source[headings[-1].end() :]]
                else:
                    prose.append(cell.source)
            if is_solution(cell) and cell.cell_type == "code" and name != NAME_CELL:
                # Tests that follow one another share the answers before them.
                answers, asked = [*([] if asked else answers), name], False
            if is_grade(cell) or is_task(cell):
                tested = is_test(cell)
                asked = asked or tested
                points = float(cell.metadata.nbgrader.get("points", 0))
                text, own = "\n\n".join(prose).strip(), tuple(answers if tested else [name])
                found.append((name, points, not tested, heading, text, own))
        titles = [(heading, written) for _, _, written, heading, _, _ in found]

        def title(name: str, heading: str, written: bool) -> str:
            if not heading or titles.count((heading, written)) > 1:
                return f"{heading} ({name})" if heading else name
            return f"{heading} (written)" if written and (heading, False) in titles else heading

        return [
            Question(self.name, name, points, written, title(name, heading, written), text, own)
            for name, points, written, heading, text, own in found
        ]


def judged_part(source: str, begin: str, end: str) -> str | None:
    """The hidden lines of a test cell, if they are written for the judge."""
    lines, hidden = [], False
    for line in source.split("\n"):
        if begin in line or end in line:
            hidden = begin in line
        elif hidden:
            lines.append(line)
    text = "\n".join(lines)
    return text if re.search(r"^(from|import) +treegrade\b", text, re.MULTILINE) else None
