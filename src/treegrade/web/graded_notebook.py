"""One student's graded notebook, as the pages show it. It may come from plain nbgrader, so nothing in it is trusted."""

import json
import re
import unicodedata
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import PurePosixPath
from typing import Any
from urllib.parse import unquote

from markupsafe import Markup, escape
from nbconvert.filters.ansi import strip_ansi
from nbformat import NotebookNode, v4
from nbgrader.utils import is_task

from treegrade.grading.course.assignment import Assignment
from treegrade.grading.course.folder import Course
from treegrade.grading.course.master import NAME_CELL, Question, grade_id
from treegrade.grading.gradebook.results import Grade, Result
from treegrade.grading.marking.marks import AutoGrade
from treegrade.grading.marking.sanitize import BASE64
from treegrade.grading.repair.choice import choose
from treegrade.grading.repair.saved import RASTERS
from treegrade.grading.repair.submitted import Work, read_work
from treegrade.web import prose

MAX_PRINTED = 3000
MAX_PICTURE_BYTES = 20 * 2**20  # For the files that one cell shows.
_PICTURE_LINK = re.compile(r"(?<=\]\()<?([^\n<>:\]]{1,300}?\.(png|jpe?g|gif|webp|svg))>?(?=[)\s])", re.IGNORECASE)
_UNSPOKEN = re.compile(r"""[\s"']""")


@dataclass
class CellView:
    """A cell, ready to show."""

    body: Markup
    plots: list[str] = field(default_factory=list)  # As data URLs.
    printed: str = ""


class NotebookLayout:
    """What a class's copies of one notebook have in common."""

    def __init__(self, course: Course, assignment: Assignment, title: str) -> None:
        self.course, self.assignment = course, assignment
        self.master = master = assignment.masters[title]
        self.tasks = {grade_id(cell) for cell in master.cells if is_task(cell)}
        self.markdown = {grade_id(cell) for cell in master.cells if cell.cell_type == "markdown"} - self.tasks
        self.given = {text.strip() for text in ("", *master.sources.values(), *(cell.source for cell in master.cells))}


class GradedNotebook:
    def __init__(self, layout: NotebookLayout, result: Result) -> None:
        self.layout, self.result, self.assignment, self.master = layout, result, layout.assignment, layout.master

    @cached_property
    def notebook(self) -> NotebookNode:
        """Empty if the file is gone. The gradebook still has the marks."""
        folder = self.layout.course.autograded(self.assignment.name, self.result.student)
        try:
            return v4.to_notebook(json.loads((folder / f"{self.master.name}.ipynb").read_bytes()))
        except (OSError, ValueError, AttributeError):
            return v4.new_notebook()

    @cached_property
    def work(self) -> Work:
        """What was handed in. Unlike the files in autograded/, the grading run cannot have written to it."""
        return read_work(self.layout.course, self.assignment.name, self.result.student)

    def saved_cell(self, cell: NotebookNode) -> Any:
        """The student's own copy of a code cell, with the outputs that they saved. None if they have none."""
        by_id = self._saved_cells.get(f"id {cell.get('id')}")
        if by_id and (grade_id(cell) or joined(by_id.get("source")).strip() == cell.source.strip()):
            return by_id
        return self._saved_cells.get(f"source {cell.source.strip()}")

    @cached_property
    def _saved_cells(self) -> dict[str, Any]:
        """By id and by source, from the notebook that was marked."""
        choice = choose(self.assignment.masters.values(), self.work.files, self.layout.course.sandbox.notebook_mb)
        match choice.get(self.master.name):
            case (str(name), _):
                cells = [c for c in json.loads(self.work.files[name], strict=False)["cells"] if isinstance(c, dict)]
                by_source = {f"source {joined(cell.get('source')).strip()}": cell for cell in cells}
                return by_source | {f"id {cell['id']}": cell for cell in cells if cell.get("id")}
        return {}

    @property
    def has_record(self) -> bool:
        return self.master.name in self.result.records

    def covers_notebook(self, question: Question) -> bool:
        """Whether the question is about the notebook as a whole."""
        return not question.answer_cells or question.id in self.layout.tasks

    def answer_cells(self, question: Question) -> list[NotebookNode]:
        """What the student wrote for the question."""
        if self.covers_notebook(question):
            names = {"", *(name for other in self.master.questions for name in other.answer_cells)} - self.layout.tasks
            cells = [cell for cell in self.notebook.cells if grade_id(cell) in names]
        else:
            cells = [cell for cell in self.notebook.cells if self.part_of(cell) in question.answer_cells]
        return [cell for cell in cells if cell.source.strip() not in self.layout.given]

    def part_of(self, cell: NotebookNode) -> str:
        """The id of the cell, or of the answer cell that it continues."""
        return grade_id(cell) or (cell.metadata.get("treegrade", {}).get("answers", "") if self.has_record else "")

    def answer(self, mark: Grade) -> str:
        """The answer as text, from the gradebook's copy if possible, so that the notebook need not be opened."""
        if self.has_record and not self.covers_notebook(mark.question):
            return mark.auto_grade.answer
        return "\n\n".join(cell.source.strip() for cell in self.answer_cells(mark.question))

    def is_prose(self, question: Question) -> bool:
        return not self.layout.markdown.isdisjoint(question.answer_cells)

    def as_cell(self, question: Question, answer: str) -> CellView:
        return CellView(prose.text(answer) if self.is_prose(question) else code(answer))

    def error(self, question: Question) -> tuple[str, str]:
        """The name and message of the error in a test cell. Either may quote the hidden test."""
        outputs = (out for cell in self.notebook.cells if grade_id(cell) == question.id for out in outputs_of(cell))
        error = next((output for output in outputs if output.get("output_type") == "error"), {})
        return str(error.get("ename", "")), strip_ansi(str(error.get("evalue", ""))).strip()

    def for_marker(self, cells: list[NotebookNode], mask: Callable[[str], str]) -> list[CellView]:
        """The cells with all their output, and with names masked."""
        return [
            CellView(self.body(cell, mask), plots(cell), mask(printed(cell)))
            for cell in cells
            if grade_id(cell) != NAME_CELL and cell.source.strip()
        ]

    def body(self, cell: NotebookNode, mask: Callable[[str], str] = str) -> Markup:
        """The cell's text, with the pictures that were handed in beside the notebook."""
        if cell.cell_type != "markdown":
            return code(mask(cell.source))
        pictures: dict[str, bytes] = {}
        links: dict[str, str] = {}

        def rename(link: re.Match[str]) -> str:
            """A file's name may hold the student's, and masking it would break the link."""
            content = self._file(link[1])
            if content is None or len(content) + sum(map(len, pictures.values())) > MAX_PICTURE_BYTES:
                return link[0]
            name = f"beside{len(pictures)}.{link[2].lower()}"
            pictures[name], links[name] = content, link[0]
            return name

        shown = prose.prose(mask(_PICTURE_LINK.sub(rename, cell.source)), cell.get("attachments"), pictures)
        # A name is left where the link was no picture after all, as in a block of code.
        return Markup(re.sub(r"beside\d+\.\w+", lambda left: escape(mask(links.get(left[0], left[0]))), shown))

    def _file(self, link: str) -> bytes | None:
        """Find a handed-in file by its name alone, since an LMS drops folders and a Mac ignores capitals."""
        files, path = self.assignment.files | self.work.files, PurePosixPath(unquote(link))
        alike = (content for name, content in files.items() if _folded(name) == _folded(path.name))
        return files.get(path.as_posix()) or next(alike, None)


def _folded(path: str) -> str:
    return unicodedata.normalize("NFC", path.rpartition("/")[2]).casefold()


def computed(auto_grade: AutoGrade) -> dict[str, str]:
    """The values that the judge read, without those that the answer simply spells out."""
    typed = _UNSPOKEN.sub("", auto_grade.answer)
    return {
        name: re.sub(r"(\.\d{6})\d+", r"\1…", value)
        for name, value in auto_grade.values.items()
        if _UNSPOKEN.sub("", f"{name}={value}") not in typed
    }


def code(source: str) -> Markup:
    return Markup("<pre><code>%s</code></pre>") % source.strip("\n")


def outputs_of(cell: Any) -> list[dict[str, Any]]:
    outputs = cell.get("outputs")
    return [output for output in outputs if isinstance(output, dict)] if isinstance(outputs, list) else []


def joined(value: Any) -> str:
    """Notebook files keep text as a string, or as a list of lines."""
    return "".join(map(str, value)) if isinstance(value, list) else str(value or "")


def plots(cell: Any) -> list[str]:
    return [url for output in outputs_of(cell) if (url := _plot(output.get("data")))]


def _plot(data: Any) -> str | None:
    if not isinstance(data, dict):
        return None
    for mime in RASTERS:
        if BASE64.fullmatch(encoded := joined(data.get(mime))):
            return f"data:{mime};base64,{''.join(encoded.split())}"
    # Nothing runs or loads in an SVG that is shown as a picture.
    drawing = joined(data.get("image/svg+xml"))
    return prose.data_url("image/svg+xml", drawing.encode(errors="replace")) if drawing else None


def printed(cell: NotebookNode) -> str:
    pieces = []
    for output in outputs_of(cell):
        if output.get("output_type") == "error":
            pieces.append(f"{output.get('ename')}: {output.get('evalue')}")
        elif not _plot(output.get("data")):
            data = output.get("data")
            pieces.append(joined(output.get("text") or isinstance(data, dict) and data.get("text/plain")).rstrip())
    text = strip_ansi("\n".join(pieces)).encode(errors="replace").decode()
    return text if len(text) <= MAX_PRINTED else f"{text[:MAX_PRINTED]}\n…"
