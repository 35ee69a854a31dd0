"""Solves and marks one of our source notebooks without a kernel: quick enough to do for a whole pool.

It runs code in this process, so it is for our own notebooks and never for a student's.
"""

import contextlib
import io
import json
from collections.abc import Iterable, Iterator, Mapping
from itertools import count
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import nbformat

from treegrade.grading.course.standalone import make_standalone
from treegrade.judge.library import FOLDER, read_folder
from treegrade.judge.runner import Judge, Verdict
from treegrade.sandbox.answers import answer


class Rehearsal:
    def __init__(self, course: Path, assignment: str) -> None:
        self.folder = course / "source" / assignment
        self.checks = read_folder(course / FOLDER)
        notebook = nbformat.read(self.folder / f"{assignment}.ipynb", as_version=4)
        make_standalone(notebook, self.folder)
        self.steps: dict[str, str] = {}
        self.tests: dict[str, str] = {}
        self.points: dict[str, float] = {}
        for cell in notebook.cells:
            grading = cell.metadata.get("nbgrader", {})
            if cell.cell_type != "code" or cell.id == "name" or "plot" in cell.metadata.get("tags", []):
                continue
            if grading.get("grade"):
                self.tests[cell.id] = cell.source.partition("### BEGIN HIDDEN TESTS")[2]
                self.points[cell.id] = grading["points"]
            else:
                self.steps[cell.id] = cell.source

    def setup(self, name: str = "") -> SimpleNamespace:
        return SimpleNamespace(**run([self.steps["setup"]], {"NAME": name}))

    def names(self) -> Iterator[str]:
        """One name for each variant in the pool."""
        data = self.setup()
        waiting = set(data.POOL)
        for name in (f"Student {number}" for number in count()):
            if not waiting:
                return
            if (variant := data.pick_variant(name)) in waiting:
                waiting.remove(variant)
                yield name

    def solve(self, name: str) -> dict[str, Any]:
        """The variables that the instructor's solution leaves behind under this name."""
        return run(self.steps.values(), {"NAME": name})

    def judge(self, name: str, variables: dict[str, Any]) -> Judge:
        """A judge that reads `variables` as they are when each test is judged."""

        def ask(variable: str, call: Any) -> dict[str, Any]:
            return json.loads(json.dumps(answer(variables, variable, call)))  # As it would leave a kernel.

        judge = Judge(ask, lambda file: (self.folder / file).read_bytes(), self.steps["setup"], checks=self.checks)
        judge.name = name
        return judge

    def mark(self, name: str, variables: Mapping[str, Any], test: str) -> Verdict:
        return self.judge(name, dict(variables)).judge(self.tests[test])


def run(cells: Iterable[str], variables: dict[str, Any]) -> dict[str, Any]:
    variables["NBGRADER_EXECUTION"] = "autograde"  # As for the judge, an empty name does not stop the set-up.
    with contextlib.redirect_stdout(io.StringIO()):
        for source in cells:
            exec(source, variables)
    return variables
