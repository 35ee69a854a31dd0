"""Compares our run with the one that the student saved.

Where they differ, the fault may be ours, so a person decides.
"""

import re
from collections.abc import Iterator

from nbformat import NotebookNode

from treegrade.grading.course.master import SETUP_CELL, Master, grade_id, is_test
from treegrade.grading.marking import causes, flow
from treegrade.grading.repair.metadata import CellRun, Failure, cell_metadata
from treegrade.grading.repair.saved import MAX_TEXT

# Addresses, timings, paths and the names of types differ between two runs that did the same.
_INCIDENTAL = re.compile(
    r"0x[0-9a-fA-F]+|^(CPU times|Wall time).*|(?<!\w)(/|[A-Z]:\\)[^\W\d].*|\bnp\.\w+|\bdtype[:=] ?\S+|<[\w.]+[^<>\n]*>",
    re.MULTILINE,
)
_TOKEN = re.compile(r"-?\d+\.?\d*(?:e[-+]?\d+)?|[^\W\d]\w*")
# Code whose printing is about the machine or the moment.
_VOLATILE = re.compile(
    r"^\s*(!|%(?!%?time\b|matplotlib))|\b(time|timeit|datetime|perf_counter|__version__|getcwd|listdir|id|hash)\b[.()]",
    re.MULTILINE,
)
_REMEDIES = {
    "CellTimeoutError": "more time: raise c.Execute.timeout",
    "MemoryError": "more memory: raise c.Sandbox.memory_mb",
    "ResourceLimitError": "more memory, disk or processes: raise that limit of c.Sandbox",
    "FileNotFoundError": "a file: put it beside the notebook in submitted/, or in c.Sandbox.readable",
    "PermissionError": "a file or the network: see c.Sandbox.readable and c.Sandbox.network",
    "ExecutableNotFound": "the program Graphviz: install it",
    **dict.fromkeys(("URLError", "ConnectionError", "gaierror"), "the network: set c.Sandbox.network = True"),
}


def got_through(saved: CellRun) -> bool:
    """Whether the student's run of the cell got past any error that only this machine would cause."""
    stops = ("KeyboardInterrupt", "ModuleNotFoundError", "ImportError", "ExecutableNotFound", *causes.SYNTAX_ERRORS)
    return saved["error"] not in stops and not re.search(
        "File|Permission|OS|Directory|URL|HTTP|Connection|Stdin", saved["error"]
    )


def differences(master: Master, cells: list[NotebookNode]) -> Iterator[tuple[NotebookNode, Failure | None]]:
    """The cells that bear on the test that ends `cells`, and that behaved otherwise for the student.

    Each comes with our failure in it, or with None if it only printed something else.
    """
    if not any("saved" in cell_metadata(cell) for cell in cells):
        return
    wanted = set(cell_metadata(cells[-1]).get("asked") or flow.used_by(cells[-1].source))
    _, statements = flow.needed(wanted, (cell.source for cell in cells[:-1]))
    makers = [cell for cell in cells[:-1] if not statements.isdisjoint(flow.statements(cell.source))]
    # Without a seed, no two runs print the same.
    is_repeatable = not any(cell_metadata(cell).get("random") for cell in makers if grade_id(cell) != SETUP_CELL)
    for cell in cells:
        saved, ours = cell_metadata(cell).get("saved"), cell_metadata(cell).get("ours")
        if not (saved and ours):
            continue
        failure = _failure_here_alone(master, cell, saved, statements, is_last=cell is cells[-1])
        if failure := failure or _same_crash(cell, saved, cells[-1], wanted):
            yield cell, failure
        elif is_repeatable and _shows(master, cell, makers, wanted) and _printed_otherwise(saved, ours):
            yield cell, None


def _failure_here_alone(
    master: Master, cell: NotebookNode, saved: CellRun, needed: set[flow.Statement], is_last: bool
) -> Failure | None:
    for failure in cell_metadata(cell).get("failures", []):
        if saved["error"] and not failure["skipped"]:
            continue
        lost = causes.unfinished(cell, failure)
        if is_test(cell) and grade_id(cell) not in master.judged:
            # The student's copy had no hidden part to fail.
            if lost[0] in flow.statements(master.released_source(grade_id(cell))) and (
                is_last or needed.intersection(lost)
            ):
                return failure
        elif is_last or needed.intersection(lost):
            return failure
    return None


def _same_crash(cell: NotebookNode, saved: CellRun, test: NotebookNode, wanted: set[str]) -> Failure | None:
    """The student tried the answer themselves, and did not get the error that it gives in our test."""
    if saved["error"] or is_test(cell):
        return None
    about = cell_metadata(test)
    # The judge is told only the start of a message.
    crashes = {(each["error"], each["message"][:100]) for each in about.get("crashes", about.get("failures", []))}
    for failure in cell_metadata(cell).get("failures", []):
        is_about_answer = not wanted.isdisjoint(causes.unfinished(cell, failure)[0].uses)
        if is_about_answer and (failure["error"], failure["message"][:100]) in crashes:
            return failure
    return None


def _shows(master: Master, cell: NotebookNode, makers: list[NotebookNode], wanted: set[str]) -> bool:
    """Whether what the cell prints can tell us about the answer."""
    name, about = grade_id(cell), cell_metadata(cell)
    has_hidden_part = is_test(cell) and name not in master.judged and master.released_source(name) != cell.source
    if (
        name == SETUP_CELL
        or has_hidden_part
        or about.get("random")
        or about.get("blank")
        or _VOLATILE.search(cell.source)
    ):
        return False
    return any(cell is maker for maker in makers) or not wanted.isdisjoint(flow.used_by(cell.source))


def _printed_otherwise(saved: CellRun, ours: CellRun) -> bool:
    texts = saved["text"], ours["text"]
    # Cleared or shortened output says nothing.
    if (
        saved["error"]
        or ours["error"]
        or not saved["text"].strip()
        or any("..." in text or len(text) >= MAX_TEXT for text in texts)
    ):
        return False
    return _tokens(texts[0]) != _tokens(texts[1])


def _tokens(text: str) -> list[str]:
    """The output's tokens, for comparing.

    They are sorted, because the order of a set differs from run to run, and numbers are rounded.
    """
    found = _TOKEN.findall(_INCIDENTAL.sub(" ", text))
    return sorted(
        f"{round(float(token), 9) + 0:.6g}" if token[0] in "-0123456789" else token.casefold() for token in found
    )


def both_runs(master: Master, cell: NotebookNode) -> dict[str, str]:
    """A cell's saved output and ours, as `AutoGrade.runs` stores them."""
    about, name = cell_metadata(cell), grade_id(cell)
    source = master.released_source(name) if is_test(cell) else cell.source
    runs = {"saved": _in_words(about["saved"]), "ours": _in_words(about["ours"])}
    return {"cell": name or about.get("answers") or "a cell that they added", "source": source[:MAX_TEXT], **runs}


def _in_words(run: CellRun) -> str:
    error = f"{run['error']}: {run['message']}" if run["error"] else ""
    return "\n".join(filter(None, (run["text"].strip(), error))) or "It ran, and printed nothing."


def remedy(failure: Failure) -> str:
    """What the instructor could install or allow."""
    if module := causes.missing_module(failure):
        return f"the library {module}: if you trust it, install it where treegrade is"
    return _REMEDIES.get(failure["error"], "")
