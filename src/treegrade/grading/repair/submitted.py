"""Reads what a student handed in, and finds the right notebook in it by its content."""

import json
from collections.abc import Collection
from dataclasses import dataclass, field
from pathlib import PurePosixPath
from typing import Any

from treegrade.errors import Held
from treegrade.grading.course.assignment import ignored
from treegrade.grading.course.folder import Course
from treegrade.grading.course.master import Master
from treegrade.grading.repair.matching import Cell, Match
from treegrade.sandbox import folders
from treegrade.sandbox.folders import Files
from treegrade.sandbox.policy import MB

TIMESTAMP = "timestamp.txt"
# These say when and how the work arrived. They are not part of it.
RECEIPTS = (TIMESTAMP, "submission_secret.txt", ".receipt.json")
CLUTTER = {".git", ".venv", "venv", "__MACOSX", ".DS_Store"}
MAX_CELLS = 2000
MAX_CODE_MB = 5
PICTURES = ("image/png", "image/jpeg", "image/gif")


@dataclass
class Work:
    files: Files = field(default_factory=dict)
    receipts: Files = field(default_factory=dict)
    problem: str = ""  # Why the folder could not be read.


def read_work(course: Course, assignment: str, student: str) -> Work:
    folder, limits = course.submitted(assignment, student), course.sandbox
    if folder.is_symlink():
        return Work(problem=f"{folder.name} is a link, and links are not followed")
    try:
        files = folders.read(folder, limits.disk_mb * MB, limits.files, lambda n: n in CLUTTER or ignored(course, n))
    except folders.TooMuch as limit:
        return Work(problem=f"the folder holds {limit}")
    except OSError as error:
        return Work(problem=f"the folder cannot be read ({error.strerror})")
    receipts = {name: files.pop(name) for name in RECEIPTS if name in files}
    return Work(files, receipts)


def parse(name: str, content: bytes, max_mb: int) -> list[Cell]:
    """A notebook's cells. All else in the file is left behind, so damage to it does not matter."""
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
            return found
    raise Held(f"{name} cannot be read: it has no cells")


def _cell(cell: dict[str, Any]) -> Cell:
    metadata = _mapping(cell.get("metadata"))
    kind = cell.get("cell_type")
    attachments = {
        name: {mime: _text(data) for mime, data in _mapping(bundle).items() if mime in PICTURES}
        for name, bundle in _mapping(cell.get("attachments")).items()
    }
    return Cell(
        kind=kind if kind in ("markdown", "raw") else "code",
        source=_text(cell.get("source")).replace("\r\n", "\n"),
        ids=(_text(cell.get("id")), _text(metadata.get("id"))),  # Colab keeps a copy in the metadata.
        grade_id=_text(_mapping(metadata.get("nbgrader")).get("grade_id")),
        attachments=attachments,
    )


def _mapping(value: Any) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}


def _text(value: Any) -> str:
    parts = value if isinstance(value, list) else [value]
    return "".join(part for part in parts if isinstance(part, str)).encode(errors="replace").decode()


def may_be_notebook(name: str) -> bool:
    """Browsers and mail programs add endings of their own."""
    path = PurePosixPath(name.lower())
    return not path.name.startswith("._") and (".ipynb" in path.name or path.suffix in (".json", ".txt", ""))


def choose(masters: Collection[Master], files: Files, max_mb: int) -> dict[str, tuple[str, Match] | Held]:
    """For each of the instructor's notebooks that was handed in: the file and its cells, or why it is held."""
    fitting: dict[str, dict[str, Match]] = {master.name: {} for master in masters}
    unreadable: dict[str, Held] = {}
    strays = []
    for name in filter(may_be_notebook, files):
        try:
            cells = parse(name, files[name], max_mb)
        except Held as reason:
            if name.lower().endswith(".ipynb"):
                unreadable[name] = reason
            continue
        matches = (Match(master, cells) for master in masters)
        best = max(matches, key=lambda match: (match.likeness, name == f"{match.master.name}.ipynb"))
        if best.likeness:
            fitting[best.master.name][name] = best
        else:
            strays.append(name)

    chosen: dict[str, tuple[str, Match] | Held] = {}
    for title, found in fitting.items():
        expected = f"{title}.ipynb"
        worked = {name: match for name, match in found.items() if match.attempted}
        if expected in unreadable:
            chosen[title] = unreadable[expected]
        elif expected in worked:
            chosen[title] = expected, worked[expected]
        elif len({match.text for match in worked.values()}) > 1:
            chosen[title] = Held(f"{' and '.join(list(worked)[:3])} could each be the one to mark")
        elif worked:
            chosen[title] = next(iter(worked.items()))
        # A blank or absent notebook is a zero only if no other file could be the work.
        elif unreadable:
            chosen[title] = next(iter(unreadable.values()))
        elif strays:
            chosen[title] = Held(f"{strays[0]} does not look like the notebook that was released")
        elif found:
            chosen[title] = next(iter(found.items()))
    return chosen
