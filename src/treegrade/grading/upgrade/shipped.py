"""The course that comes with treegrade, and the digests by which an instructor's edits are later told from ours."""

import hashlib
import json
import re
from pathlib import Path
from typing import Any

import nbformat
from nbformat import NotebookNode

from treegrade.grading.course.folder import CHECKS, CONFIG
from treegrade.grading.course.starter import STARTER
from treegrade.grading.upgrade import lines
from treegrade.judge.library import read_folder
from treegrade.sandbox.folders import Files

SETTINGS = (CONFIG, "deadlines.toml")
_HIDDEN = re.compile(r"^(?=.*BEGIN HIDDEN TESTS)", re.MULTILINE)


def files(root: Path = STARTER) -> Files:
    """What `upgrade` keeps up to date, by its path in a course."""
    parts = ("source", CHECKS)
    found = {f"{part}/{name}": content for part in parts for name, content in read_folder(root / part).items()}
    return found | {name: (root / name).read_bytes() for name in SETTINGS}


def format_1() -> dict[str, Any]:
    """What is known about courses of format 1, which kept no digests.

    `files` has their digests. For their own hidden tests, `moved` says where each module went, and `calls` has a
    pattern and a replacement for each check whose arguments changed.
    """
    return dict(json.loads((STARTER / "upgrades" / "format-1.json").read_bytes()))


def describe(path: str, content: bytes) -> Any:
    """A notebook's cells by id, a text file's lines, or any other file as a whole: digests, and never the text."""
    if path.endswith(".ipynb"):
        return {cell.id: describe_cell(cell) for cell in nbformat.reads(content.decode(), as_version=4).cells}
    if is_text(path):
        return lines.digests(text_of(content))
    return hashlib.sha256(content.replace(b"\r\n", b"\n")).hexdigest()[:16]


def is_text(path: str) -> bool:
    return path.endswith((".py", ".md", ".toml"))


def text_of(content: bytes) -> str:
    return content.decode("utf-8-sig", errors="surrogateescape")


def describe_cell(cell: NotebookNode) -> dict[str, Any]:
    return fields(cell) | {name: lines.digests(text) for name, text in parts(cell).items()}


def parts(cell: NotebookNode) -> dict[str, str]:
    """What students see and the hidden test are merged apart, so that an edit of one does not hold back the other."""
    visible, *hidden = _HIDDEN.split(cell.source, maxsplit=1)
    return {"visible": visible, "hidden": "".join(hidden)}


def fields(cell: NotebookNode) -> dict[str, Any]:
    """The cell's type and metadata.

    Flags that are off are left out, because editors differ on whether they save them.
    """
    found = {
        "cell_type": cell.cell_type,
        "tags": cell.metadata.get("tags") or False,
        **cell.metadata.get("nbgrader", {}),
    }
    return {name: value for name, value in found.items() if value is not False and name not in ("checksum",)}
