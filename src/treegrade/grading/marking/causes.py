"""Traces a failed test back to the first error, so that a missing colon is not reported as a misspelt name."""

import ast
import re
import warnings
from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

from nbformat import NotebookNode

from treegrade.grading.course.master import grade_id, is_test
from treegrade.grading.marking import flow
from treegrade.grading.repair import names
from treegrade.grading.repair.metadata import Failure, cell_metadata
from treegrade.judge.crashes import crash
from treegrade.judge.verdict import NOT_ANSWERED

NEEDS_EARLIER = "Needs an earlier question"
SYNTAX_ERRORS = ("SyntaxError", "IndentationError", "TabError")
_UNDEFINED = re.compile(r"name '(\w+)' is not defined")
_MODULE = re.compile(r"No module named '(\w+)[\w.]*'")


@dataclass(frozen=True)
class Cause:
    cell: NotebookNode
    failure: Failure

    @property
    def id(self) -> str:
        return grade_id(self.cell) or cell_metadata(self.cell).get("answers") or self.cell.id


def unfinished(cell: NotebookNode, failure: Failure) -> tuple[flow.Statement, ...]:
    """The statements that a failure kept from running."""
    everything = flow.statements(cell.source)
    step = min(failure["step"], len(everything) - 1)
    return everything[step : step + 1] if failure["skipped"] else everything[step:]


def undefined(failure: Failure) -> set[str]:
    return set(_UNDEFINED.findall(failure["message"])[:1]) if failure["error"] == "NameError" else set()


def lacking(test: NotebookNode) -> set[str]:
    """The variables whose absence, or half-made state, could explain why a test failed."""
    about = cell_metadata(test)
    if "verdict" in about:
        return set(about.get("empty", [])).union(*map(undefined, about.get("crashes", [])))
    return next(filter(None, map(undefined, about.get("failures", []))), set(flow.used_by(test.source)))


def missing_module(failure: Failure) -> str:
    found = _MODULE.match(failure["message"]) if failure["error"] == "ModuleNotFoundError" else None
    return found[1][:60] if found else ""


def first_cause(earlier: list[NotebookNode], wanted: Collection[str]) -> Cause | None:
    """The first error in the chain that left one of the `wanted` variables unfinished."""
    cause = None
    for cell in reversed(earlier):
        failures = cell_metadata(cell).get("failures", [])
        hits = (f for f in failures if any(not (s.sets | s.changes).isdisjoint(wanted) for s in unfinished(cell, f)))
        if failure := next(hits, None):
            cause = Cause(cell, failure)
            wanted = lacking(cell) if is_test(cell) else undefined(failure)
        else:  # This cell set these variables, so no earlier error can be why they are unfinished.
            wanted = set(wanted) - flow.set_by(cell.source)
    return cause


def describe(cause: Cause, own_cells: Collection[str], seen: str) -> tuple[str, str]:
    """The mistake's name and hint.

    They quote only what is in `seen`, because an error's message could leak a hidden test.
    """
    error, is_own = cause.failure["error"], cause.id in own_cells
    subject = "Your answer cell" if is_own else f"An earlier cell that this needs{_label(cause.cell)}"
    if error == "NotImplementedError" or cell_metadata(cause.cell).get("blank") and is_own:
        return NOT_ANSWERED, "" if is_own else f"{subject} is not answered."
    if is_test(cause.cell):
        return NEEDS_EARLIER, f"{subject} is a test that failed. Put that one right first."
    mistake = crash(subject, error, cause.failure["message"], seen)
    return mistake.name, f"{mistake.hint} {_syntax(cause.cell.source) if error in SYNTAX_ERRORS else ''}".strip()


def _label(cell: NotebookNode) -> str:
    return f" (`{grade_id(cell)}`)" if grade_id(cell) else ""


def _syntax(source: str) -> str:
    """Python's own message for the syntax error, from parsing the cell in this process."""
    try:
        with warnings.catch_warnings(action="ignore"):
            ast.parse(names.without_magics(source[: names.MAX_SOURCE]))
    except SyntaxError as error:
        return f"Python says of line {error.lineno}: `{error.msg}`."
    except (ValueError, RecursionError, MemoryError):
        pass
    return ""


def failures_in(reply: dict[str, Any]) -> list[Failure]:
    """The errors in a kernel's reply, which is untrusted and may have any shape."""
    skipped = reply.get("skipped")
    found = [(each, True) for each in skipped[:20] if isinstance(each, dict)] if isinstance(skipped, list) else []
    return [
        Failure(
            error=str(each.get("error"))[:100],
            message=str(each.get("message"))[:1000],
            step=max(step, 0) if isinstance(step := each.get("step"), int) else 0,
            skipped=was_skipped,
        )
        for each, was_skipped in found + [(reply, False)] * ("error" in reply)
    ]
