"""What the grader notes under `metadata.treegrade`, in a notebook and in its cells. None of it is the student's."""

from typing import Any, NotRequired, TypedDict, cast

from nbformat import NotebookNode


class CellRun(TypedDict):
    """What a code cell did, for the student or for us."""

    error: str  # The error's name, if it stopped with one.
    message: str
    text: str  # What it printed and displayed, without warnings.
    count: NotRequired[int]  # Its place in the order in which the student ran their cells.


class Failure(TypedDict):
    """An error in our run of a cell."""

    error: str
    message: str
    step: int  # Which of the cell's statements raised it.
    skipped: bool  # The statements after that one still ran.


class CellMetadata(TypedDict, total=False):
    added: bool  # The student added this cell.
    answers: str  # The id of the answer cell that an added cell is part of.
    blank: bool  # An answer cell that is as it was released.
    doubt: str  # Why a person must decide, if this cell's question loses marks.
    verdict: dict[str, Any]  # A judged test's `Verdict`.
    saved: CellRun  # Its run as the student saved it. Absent if they did not run it.
    pictures: list[dict[str, Any]]  # The plots in that run. Dropped after grading.
    ours: CellRun
    failures: list[Failure]
    asked: list[str]  # The variables that a judged test asked for.
    empty: list[str]  # Those that it found unset or empty.
    crashes: list[Failure]  # The errors in the functions that it called.
    files_digest: str  # Of the pictures beside the notebook that this cell shows.
    reason: str  # What a test printed about its partial credit, in a run with no hidden test.
    forged: str  # How the student's code could have fooled this test.
    random: bool  # It drew random numbers with no seed of its own.


class NotebookMetadata(TypedDict, total=False):
    held: str
    absent: bool
    notes: list[str]  # Repairs, in words for the student.
    name: str  # The NAME that it was judged under.
    greeted: list[str]  # The names that the saved set-up cell greeted. Dropped after grading.
    typed: list[str]  # The names that the code spells out. Dropped after grading.
    as_saved: list[NotebookNode]  # The cells in the student's order, if repair changed it. Dropped after grading.


def cell_metadata(cell: NotebookNode) -> CellMetadata:
    return cast(CellMetadata, _ours(cell))


def notebook_metadata(notebook: NotebookNode) -> NotebookMetadata:
    return cast(NotebookMetadata, _ours(notebook))


def _ours(node: NotebookNode) -> NotebookNode:
    if "treegrade" not in node.metadata:
        node.metadata["treegrade"] = NotebookNode()
    return node.metadata["treegrade"]
