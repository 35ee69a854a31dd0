"""Works out from a released notebook whether it can be a form, and which field stands for each answer."""

import ast
import contextlib
import re
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal

import nbformat
from nbformat import NotebookNode
from nbgrader.utils import is_solution

from treegrade.errors import UserError
from treegrade.grading.course.assignment import Assignment
from treegrade.grading.course.master import NAME_CELL, SETUP_CELL, Master, grade_id, is_test
from treegrade.grading.repair import names
from treegrade.grading.repair.submitted import Work

Kind = Literal["written", "words", "number", "list", "choice", "ticks", "settings"]
Fields = dict[str, list[str]]  # What a browser sends, by the key of each input.

NOTEBOOK_ONLY, TRY, PLOT = "notebook-only", "try", "plot"  # Tags of cells.
_NOTEBOOK_ONLY_WORDS = re.compile(rf"<span class=[\"']{NOTEBOOK_ONLY}[\"']>.*?</span>", re.DOTALL)
_HEADING = re.compile(r"^#{1,6} ", re.MULTILINE)
# What a placeholder's comment says about its answer. The first that fits decides.
_COMMENTS: list[tuple[str, Kind | None]] = [
    (r"dict|array|data ?frame|series|table|function|model|tuple|pair|fitted", None),
    (r"list", "list"),
    (r"true or false|bool|boolean", "choice"),
    (r"letter|word|string|str|text", "words"),
    (r"int|integer|float|number", "number"),
]


@dataclass
class Field:
    key: str  # The name of its input: the cell's id and, in a code cell, the variable.
    kind: Kind
    label: str = ""
    variable: str = ""
    placeholder: str = "None"  # The Python that stands for no answer.
    # Given as values, or as Python to be run in the notebook. None takes the lettered lines above the field, if any.
    options: list[Any] | dict[str, str] | str | None = ""
    settings: dict[str, list[Any] | str] = field(default_factory=dict)  # Each has its values, or is "number".


@dataclass(eq=False)
class Form:
    master: Master
    fields: dict[int, list[Field]]  # By the position of their answer cell.
    solution: dict[str, Any]  # By key, the instructor's answers that are literals.
    solution_name: str

    @cached_property
    def cells(self) -> dict[int, NotebookNode]:
        """The cells that are part of the form, by position."""
        return {at: cell for at, cell in enumerate(self.master.cells) if NOTEBOOK_ONLY not in tags(cell)}

    @cached_property
    def keys(self) -> set[str]:
        every = [each for own in self.fields.values() for each in own]
        return {each.key for each in every} | {f"{each.key}.{name}" for each in every for name in each.settings}

    @cached_property
    def tries(self) -> dict[int, list[int]]:
        """For each answer cell with a Try button, the code cells that the button runs."""
        return {at: self._code_after(at) for at in self.fields if TRY in tags(self.master.cells[at])}

    @cached_property
    def lettered(self) -> dict[str, range]:
        """For each field that takes its options from lettered lines, the cells in which to look for them."""
        starts = [0, *(at + 1 for at in self.fields)]
        return {
            own[0].key: range(start, at)
            for start, (at, own) in zip(starts, self.fields.items(), strict=False)
            if len(own) == 1 and own[0].options is None
        }

    @cached_property
    def plots(self) -> set[int]:
        """The cells whose output is fetched after the rest. The one that prints a field's options cannot wait."""
        code = [at for at, cell in self.cells.items() if cell.cell_type == "code"]
        printers = {max((at for at in code if at in above), default=-1) for above in self.lettered.values()}
        return {at for at in code if PLOT in tags(self.cells[at])} - printers

    @cached_property
    def given(self) -> set[int]:
        """The code cells whose output is on the page from the start."""
        later = {*self.fields, *self.plots, *(at for cells in self.tries.values() for at in cells)}
        code = {at: cell for at, cell in self.cells.items() if cell.cell_type == "code" and not is_test(cell)}
        return {at for at, cell in code.items() if grade_id(cell) not in (NAME_CELL, SETUP_CELL)} - later

    @cached_property
    def prose(self) -> dict[int, str]:
        return {at: for_form(cell.source) for at, cell in self.cells.items() if cell.cell_type == "markdown"}

    def _code_after(self, start: int) -> list[int]:
        found = []
        for at, cell in ((at, cell) for at, cell in self.cells.items() if at > start):
            if is_solution(cell) or cell.cell_type == "markdown" and _HEADING.search(cell.source):
                break
            if cell.cell_type == "code":
                found.append(at)
        return found


def tags(cell: NotebookNode) -> list[str]:
    return list(cell.metadata.get("tags", []))


def for_form(markdown: str) -> str:
    """The text without the words that only make sense in a notebook."""
    return _NOTEBOOK_ONLY_WORDS.sub("", markdown)


def literals(source: str) -> dict[str, Any]:
    """The variables to which a cell gives a literal."""
    found = {}
    for statement in names.statements(source):
        with contextlib.suppress(ValueError, TypeError, RecursionError):
            if assigned := _assignment(statement):
                found[assigned[0]] = ast.literal_eval(assigned[1])
    return found


def read_form(assignment: Assignment, solved: Work | None) -> Form | None:
    """The notebook's form, or None if any answer needs code."""
    master, *others = assignment.masters.values()
    language = master.released.metadata.get("kernelspec", {}).get("language", "python")
    if others or master.released.metadata.get("form") is False or language.lower() != "python":
        return None
    solutions = nbformat.reads(solved.files[f"{master.name}.ipynb"].decode(), 4).cells if solved else []
    known = {grade_id(cell): literals(cell.source) for cell in solutions if is_solution(cell)}
    return _form(master, known)


def _form(master: Master, known: dict[str, dict[str, Any]]) -> Form | None:
    """`known` has the literals in each of the solution's cells."""
    form = Form(master, {}, {}, str(known.get(NAME_CELL, {}).get("NAME", "")))
    for at, cell in enumerate(master.cells):
        if not is_solution(cell) or grade_id(cell) == NAME_CELL:
            continue
        own = known.get(grade_id(cell), {})
        found = _code_fields(master, cell, own) if cell.cell_type == "code" else [Field(grade_id(cell), "written")]
        if not found or NOTEBOOK_ONLY in tags(cell):
            return None
        form.fields[at] = found
        form.solution |= {each.key: own[each.variable] for each in found if not _is_blank(own.get(each.variable))}
    return form if form.fields else None


def _code_fields(master: Master, cell: NotebookNode, solution: dict[str, Any]) -> list[Field] | None:
    placeholders, lines = literals(cell.source), cell.source.split("\n")
    code = [each for each in names.statements(cell.source) if not _is_stub(each)]
    if len(code) != len(placeholders):
        return None
    comments = [lines[(each.end_lineno or 1) - 1].encode()[each.end_col_offset :].decode().strip(" #") for each in code]
    # Plain nbgrader releases a cell with no variable in it, and the solution says which are wanted.
    wanted = placeholders or dict.fromkeys(solution)
    found = []
    for (variable, placeholder), comment in zip(wanted.items(), comments or [""] * len(wanted), strict=True):
        label = comment[:1].upper() + comment[1:]
        label = f"{variable}: {comment}".strip(": ") if len(wanted) > 1 else label
        made = Field(f"{grade_id(cell)}.{variable}", "words", label, variable, repr(placeholder))
        is_declared = _take_declared(made, cell.metadata.get("form", {}).get(variable, {}), master)
        if not is_declared and not _infer(made, comment, solution.get(variable), placeholder):
            return None
        found.append(made)
    return found


def _take_declared(made: Field, declared: Any, master: Master) -> bool:
    """Apply the cell's `form` metadata. True if that gives the kind."""
    made.label = str(declared.get("label", made.label)) if isinstance(declared, dict) else made.label
    match declared:
        case {"ticks": list() | dict() | str() as options}:
            made.kind, made.options = "ticks", options
        case {"choice": list() | dict() | str() as options}:
            made.kind, made.options = "choice", options
        case {"settings": dict(settings)} if all(v == "number" or isinstance(v, list) for v in settings.values()):
            made.kind, made.settings = "settings", settings
        case {"kind": "words" | "number" | "list" as kind}:
            made.kind = kind
        case dict() if set(declared) <= {"label"}:
            return False
        case _:
            raise UserError(
                f"The `form` metadata of `{made.variable}` in {master.name}.ipynb cannot be read. "
                "Give it `choice`, `ticks`, `settings` or `kind`, as docs/live.md shows, then release again."
            )
    return True


def _infer(made: Field, comment: str, solution: Any, placeholder: Any) -> bool:
    """Work out the field's kind from the solution, the placeholder or the comment. True if that succeeds."""
    example = placeholder if _is_blank(solution) else solution
    by_comment = (kind for pattern, kind in _COMMENTS if re.search(rf"\b({pattern})s?\b", comment, re.IGNORECASE))
    kind = next(by_comment, None) if example is None or example is ... else _kind_of(example)
    if not kind:
        return False
    made.kind = kind
    is_letter = bool(solution) and all(re.fullmatch("[A-Za-z]", each) for each in _as_texts(solution))
    if kind == "choice":
        made.options = [True, False]
    elif kind in ("words", "list") and (is_letter or re.search(r"\bletters?\b", comment, re.IGNORECASE)):
        made.options = None
    return True


def _kind_of(value: Any) -> Kind | None:
    match value:
        case bool():
            return "choice"
        case int() | float():
            return "number"
        case str():
            return "words"
        case list() if all(isinstance(each, str | int | float) for each in value):
            return "list"
    return None


def _as_texts(value: Any) -> list[str]:
    return [str(each) for each in (value if isinstance(value, list) else [value])]


def _is_blank(value: Any) -> bool:
    return value is None or value is ... or value in ("", [], {})


def _assignment(statement: ast.stmt) -> tuple[str, ast.expr] | None:
    match statement:
        case ast.Assign(targets=[ast.Name(id=variable)], value=value):
            return variable, value
    return None


def _is_stub(statement: ast.stmt) -> bool:
    is_constant = isinstance(statement, ast.Expr) and isinstance(statement.value, ast.Constant)
    return is_constant or isinstance(statement, ast.Raise | ast.Pass)
