"""Makes a source notebook stand alone for a beginner, as a step of nbgrader's Generate that follows ClearSolutions.

A notebook asks for this by running a shared file of the course in its set-up cell. Any other is left as it is.
"""

import json
import re
from pathlib import Path
from typing import Any

from nbformat import NotebookNode
from nbgrader.preprocessors import ClearSolutions, NbGraderPreprocessor
from nbgrader.utils import is_solution

from treegrade.errors import UserError
from treegrade.grading.course.master import NAME_CELL, SETUP_CELL, grade_id, last_heading

TITLE = "# @title"  # Colab shows the rest of this line in place of a folded cell's code.
CLOSING_LIST = "list_empty_questions()"
# Nothing of ours exists before the set-up, and UsageError is the one error that IPython shows without a traceback.
GUARD = (
    'if "SET_UP_FOR" not in globals():  # Only a reminder: you can ignore these two lines.\n'
    '    raise __import__("IPython").core.error.UsageError("Run the name cell and the set-up cell at the top first.")'
)

_SHARED = {
    "code": re.compile(r"^%run -i (\.\./[\w-]+\.py)[ \t]*$", re.MULTILINE),
    "markdown": re.compile(r"^\[[^\]\n]*\]\((\.\./[\w-]+\.md)\)[ \t]*$", re.MULTILINE),
}
_PLACEHOLDER = re.compile(r'^(\w+) = (?:None|"")[ \t]*(?:#.*)?$', re.MULTILINE)
_FUNCTION = re.compile(r"^def (\w+)", re.MULTILINE)
_SOLUTION = re.compile("BEGIN SOLUTION.*?END SOLUTION", re.DOTALL)


class MakeStandalone(NbGraderPreprocessor):
    def preprocess(self, nb: NotebookNode, resources: Any) -> tuple[NotebookNode, Any]:
        stub = ClearSolutions(parent=self).code_stub.get("python", "")
        make_standalone(nb, Path(resources["metadata"]["path"]), stub)
        return nb, resources


def make_standalone(notebook: NotebookNode, folder: Path, stub: str = "") -> None:
    """`folder` holds the source notebook. Doing this twice changes nothing more."""
    code = [cell for cell in notebook.cells if cell.cell_type == "code"]
    setup = next((at for at, cell in enumerate(code) if grade_id(cell) == SETUP_CELL), None)
    if setup is None or not _SHARED["code"].search(code[setup].source):
        return
    for cell in notebook.cells:
        _paste_shared_files(cell, folder)
    guarded = code[setup + 1 :] if "SET_UP_FOR" in code[setup].source else []
    for cell in filter(is_solution, code):
        _leave_one_place_to_type(cell, stub)
    for cell in guarded:
        if not is_solution(cell):
            _guard(cell)
        if CLOSING_LIST in cell.source:
            cell.source = cell.source.replace(CLOSING_LIST, _closing_list(notebook))
    for cell in code:
        if cell.source.startswith(TITLE):
            cell.metadata.cellView = "form"
            cell.metadata.setdefault("jupyter", NotebookNode())["source_hidden"] = True


def _paste_shared_files(cell: NotebookNode, folder: Path) -> None:
    def text(line: re.Match[str]) -> str:
        path = (folder / line[1]).resolve()
        if not path.is_file():
            raise UserError(f"it needs {path}, which is missing: copy it from a course made by `treegrade new`")
        return path.read_text(encoding="utf-8-sig").strip() + "\n" * (cell.cell_type == "code")

    if pattern := _SHARED.get(cell.cell_type):
        cell.source = pattern.sub(text, cell.source)


def _leave_one_place_to_type(cell: NotebookNode, stub: str) -> None:
    """Beside `answer = None`, the stub that nbgrader puts for a solution would be a second place."""
    if stub and _PLACEHOLDER.search(cell.source):
        cell.source = cell.source.replace(f"\n{stub}", "")


def _guard(cell: NotebookNode) -> None:
    first, _, rest = cell.source.partition("\n")
    if first.startswith(TITLE):
        cell.source = f"{first}\n{GUARD}\n{rest}"
    elif cell.source.strip() and not first.startswith("%%"):  # A cell magic must stay on the first line.
        cell.source = f"{GUARD}\n\n{cell.source}"


def _closing_list(notebook: NotebookNode) -> str:
    variables: dict[str, list[str]] = {}
    title, written = "", []
    for cell in notebook.cells:
        if not is_solution(cell):
            title = last_heading(cell) or title
        elif cell.cell_type != "code":
            written.append(title)
        elif grade_id(cell) != NAME_CELL:
            given = _SOLUTION.sub("", cell.source)
            variables.setdefault(title, []).extend(_FUNCTION.findall(given) + _PLACEHOLDER.findall(given))
    arguments = (json.dumps(each, ensure_ascii=False) for each in (variables, [*dict.fromkeys(written)]))
    return f"list_empty_questions({', '.join(arguments)})"
