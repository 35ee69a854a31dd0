"""Makes a source notebook stand alone for a beginner, as a step of nbgrader's Generate that follows ClearSolutions.

A notebook asks for this by running a shared file of the course in its set-up cell. Any other is left as it is.
"""

import ast
import contextlib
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
# Our helpers do not exist before the set-up cell runs. UsageError is the one error that IPython shows without a
# traceback.
GUARD = (
    'if "SET_UP_FOR" not in globals():  # Only a reminder: you can ignore these two lines.\n'
    '    raise __import__("IPython").core.error.UsageError("Run the name cell and the set-up cell first.")'
)

_SHARED = {
    "code": re.compile(r"^%run -i (\.\./[\w-]+\.py)[ \t]*$", re.MULTILINE),
    "markdown": re.compile(r"^\[[^\]\n]*\]\((\.\./[\w-]+\.md)\)[ \t]*$", re.MULTILINE),
}
_QUOTED_CONSTANT = re.compile(r"\{\{([A-Z][A-Z0-9_]+)(?:\[(-?\d+)\])?(?::([^{}]*))?\}\}")
_PLACEHOLDER = re.compile(r'^(\w+) = (?:None|""|\{(?=\n[^}]*: None))[ \t]*(?:#.*)?$', re.MULTILINE)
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
    _quote_constants(notebook, code[setup].source)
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


def _quote_constants(notebook: NotebookNode, setup: str) -> None:
    """In Markdown, `{{LIMIT}}`, `{{LIMIT:.0%}}` or `{{SIZES[-1]}}` quotes a constant of the set-up cell."""

    def words(quote: re.Match[str]) -> str:
        try:
            value = _constants(setup)[quote[1]]
            return _in_words(value[int(quote[2])] if quote[2] else value, quote[3] or "")
        except (LookupError, SyntaxError, TypeError, ValueError):
            advice = f"needs a line `{quote[1]} = ...` in the set-up cell, with a plain value that suits it"
            raise UserError(f"{quote[0]} {advice}") from None

    for cell in notebook.cells:
        if cell.cell_type == "markdown":
            cell.source = _QUOTED_CONSTANT.sub(words, cell.source)


def _constants(source: str) -> dict[str, Any]:
    found = {}
    for statement in ast.parse(source).body:
        match statement:
            case ast.Assign([ast.Name(name)], value):
                with contextlib.suppress(ValueError):
                    found[name] = ast.literal_eval(value)
    return found


def _in_words(value: Any, style: str) -> str:
    match value:
        case dict():
            labels = (f"{key}." if str(key).isdigit() else f"- `{key}`:" for key in value)
            return "\n".join(f"{label} {text}" for label, text in zip(labels, value.values(), strict=True))
        case [*most, last] if most:
            return f"{', '.join(_in_words(each, style) for each in most)} and {_in_words(last, style)}"
        case [only]:
            return _in_words(only, style)
    return str(value) if value is None else format(value, style)


def _leave_one_place_to_type(cell: NotebookNode, stub: str) -> None:
    """Remove nbgrader's solution stub where the cell has `answer = None`, so that students have one place to type."""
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
