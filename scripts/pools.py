"""Writes a vetted pool into an assignment's setup cell, for the `pool_<assignment>.py` scripts."""

import ast
import textwrap
from collections.abc import Iterable
from pathlib import Path

import nbformat

SOURCE = Path(__file__).resolve().parents[1] / "source"


def write_pool(assignment: str, values: Iterable[object]) -> None:
    """Replace `POOL = [...]` in the cell `setup`. Values are plain numbers, or tuples of them."""
    path = SOURCE / assignment / f"{assignment}.ipynb"
    notebook = nbformat.read(path, as_version=4)
    (setup,) = (cell for cell in notebook.cells if cell.metadata.get("nbgrader", {}).get("grade_id") == "setup")
    (old,) = (node for node in ast.parse(setup.source).body if ast.unparse(node).startswith("POOL = "))
    members = [str(value).replace(" ", "") + "," for value in values]
    rows = textwrap.wrap(" ".join(members), width=104, initial_indent="    ", subsequent_indent="    ")
    lines = setup.source.split("\n")
    lines[old.lineno - 1 : old.end_lineno] = ["POOL = [", *rows, "]"]
    setup.source = "\n".join(lines)
    nbformat.write(notebook, path)
    print(f"Wrote {len(members)} variants to {path.relative_to(SOURCE.parent)}")
