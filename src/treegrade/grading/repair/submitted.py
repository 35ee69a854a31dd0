"""Reads what a student handed in."""

import json
from dataclasses import dataclass, field
from functools import partial
from pathlib import PurePosixPath
from typing import Any

from treegrade.errors import Held
from treegrade.grading.course.assignment import ignored
from treegrade.grading.course.folder import Course
from treegrade.grading.repair import names
from treegrade.grading.repair.matching import Cell
from treegrade.grading.repair.saved import RASTERS, mapping, saved_pictures, saved_run, summary, text_of
from treegrade.sandbox import folders
from treegrade.sandbox.folders import Files
from treegrade.sandbox.policy import MB

TIMESTAMP = "timestamp.txt"
# These say when and how the work arrived. They are not part of it.
RECEIPTS = (TIMESTAMP, "submission_secret.txt", ".receipt.json")
CLUTTER = {".git", ".venv", "venv", "__MACOSX", ".DS_Store"}
MAX_CELLS = 2000
MAX_CODE_MB = 5


@dataclass
class Work:
    files: Files = field(default_factory=dict)
    receipts: Files = field(default_factory=dict)
    problem: str = ""  # Why the folder could not be read.


def size_limits(course: Course, assignment: str) -> tuple[int, int]:
    """The most bytes and files in a submission. What students were given does not count against them."""
    given = [path.lstat().st_size for path in course.release(assignment).rglob("*")]
    return course.sandbox.disk_mb * MB + sum(given), course.sandbox.files + len(given)


def read_work(course: Course, assignment: str, student: str) -> Work:
    folder, limits = course.submitted(assignment, student), course.sandbox
    if folder.is_symlink():
        return Work(problem=f"{folder.name} is a link, and links are not followed")
    read = partial(folders.read, folder, skip=lambda name: name in CLUTTER or ignored(course, name))
    try:
        try:
            files = read(limits.disk_mb * MB, limits.files)
        except folders.FolderTooLarge:  # The release is measured only now, as few submissions come near the limits.
            files = read(*size_limits(course, assignment))
    except folders.FolderTooLarge as limit:
        return Work(problem=f"the folder holds {limit}")
    except OSError as error:
        return Work(problem=f"the folder cannot be read ({error.strerror})")
    receipts = {name: files.pop(name) for name in RECEIPTS if name in files}
    return Work(files, receipts)


def parse(name: str, content: bytes, max_mb: int) -> list[Cell]:
    """Read a notebook's cells. The rest of the file is ignored, so damage to it does not matter."""
    if len(content) > max_mb * MB:
        raise Held(f"{name} is larger than {max_mb} MB")
    try:
        notebook = json.loads(content, strict=False)
    except (ValueError, RecursionError):
        cause = "it is cut off, or is not a notebook" if content.strip() else "it is empty"
        raise Held(f"{name} cannot be read: {cause}") from None
    return cells_of(name, notebook)


def cells_of(name: str, notebook: Any) -> list[Cell]:
    match notebook:
        case {"cells": list(cells)} if len(cells) > MAX_CELLS:
            raise Held(f"{name} has more than {MAX_CELLS:,} cells")
        case {"cells": list(cells)}:
            found = [_cell(cell) for cell in cells if isinstance(cell, dict)]
            if sum(len(cell.source) for cell in found if cell.kind == "code") > MAX_CODE_MB * MB:
                raise Held(f"{name} has more than {MAX_CODE_MB} MB of code")
            if not any(mapping(cell).get("execution_count") for cell in cells):
                _infer_silent_runs(found)
            return found
    raise Held(f"{name} cannot be read: it has no cells")


def _infer_silent_runs(cells: list[Cell]) -> None:
    """Colab may keep no trace of a cell that printed nothing. It ran, if a later cell got by on what it sets."""
    used: set[str] = set()
    for cell in (cell for cell in reversed(cells) if cell.kind == "code"):
        if used and not cell.saved and not used.isdisjoint(names.sets(cell.source)):
            cell.saved = summary([])
        if cell.saved and not cell.saved["error"]:
            used = (used - names.sets(cell.source)) | names.uses(cell.source)
        elif used:
            used -= names.sets(cell.source)


def _cell(cell: dict[str, Any]) -> Cell:
    metadata = mapping(cell.get("metadata"))
    kind = cell.get("cell_type")
    attachments = {
        name: {mime: text_of(data) for mime, data in mapping(bundle).items() if mime in RASTERS}
        for name, bundle in mapping(cell.get("attachments")).items()
    }
    return Cell(
        kind=kind if kind in ("markdown", "raw") else "code",
        source=text_of(cell.get("source")).replace("\r\n", "\n"),
        ids=(text_of(cell.get("id")), text_of(metadata.get("id"))),  # Colab keeps a copy in the metadata.
        grade_id=text_of(mapping(metadata.get("nbgrader")).get("grade_id")),
        attachments=attachments,
        saved=saved_run(cell),
        pictures=saved_pictures(cell),
    )


def may_be_notebook(name: str) -> bool:
    """Whether the name could be a notebook's. Browsers and mail programs add endings of their own."""
    path = PurePosixPath(name.lower())
    return not path.name.startswith("._") and (".ipynb" in path.name or path.suffix in (".json", ".txt", ""))
