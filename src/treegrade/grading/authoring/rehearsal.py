"""Solves and marks a source notebook without a kernel: quick enough to do for a whole pool of variants.

It runs code in this process, so it is for the instructor's own notebooks and never for a student's.
"""

import contextlib
import io
import json
import re
from collections.abc import Iterable, Iterator, Mapping
from itertools import count, islice
from pathlib import Path
from types import SimpleNamespace
from typing import Any

from treegrade.errors import UserError
from treegrade.grading.course.assignment import read_notebook
from treegrade.grading.course.master import NAME_CELL, SETUP_CELL, Master, grade_id, is_drawing, is_test, judged_part
from treegrade.grading.course.standalone import make_standalone
from treegrade.judge.library import FOLDER, read_folder
from treegrade.judge.runner import Judge, Verdict
from treegrade.sandbox.answers import answer

_MAGIC = re.compile(r"^[%!].*", re.MULTILINE)


class Rehearsal:
    def __init__(self, course: Path, assignment: str, source: str = "source") -> None:
        self.folder = course / source / assignment
        self.checks = read_folder(course / FOLDER)
        self.path, notebook = self._notebook_with_setup()
        make_standalone(notebook, self.folder)
        self.questions = [each for each in Master(assignment, notebook, {}, {}, {}).questions if not each.written]
        self.points = {question.id: question.points for question in self.questions}
        self.steps: dict[str, str] = {}
        self.tests: dict[str, str] = {}
        for at, cell in enumerate(notebook.cells):
            name = grade_id(cell) or cell.get("id", str(at))
            if is_test(cell) and (test := judged_part(cell.source, "BEGIN HIDDEN TESTS", "END HIDDEN TESTS")):
                self.tests[name] = test
            elif cell.cell_type == "code" and name != NAME_CELL and not is_test(cell) and not is_drawing(cell):
                self.steps[name] = _MAGIC.sub("", cell.source)

    def _notebook_with_setup(self) -> tuple[Path, Any]:
        for path in sorted(self.folder.glob("*.ipynb")):
            if SETUP_CELL in map(grade_id, (notebook := read_notebook(path)).cells):
                return path, notebook
        raise UserError(f"{self.folder} has no notebook with a cell whose id is `setup`. `treegrade add` shows one.")

    def setup(self, name: str = "") -> SimpleNamespace:
        return SimpleNamespace(**run([self.steps[SETUP_CELL]], {"NAME": name}))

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

    def some_names(self, most: int | None) -> list[str]:
        """One name for each variant, or a class's worth for a notebook that has no pool."""
        try:
            data = self.setup()
        except Exception as error:
            raise UserError(f"The set-up cell of {self.path} stops ({error!r:.200}). Correct it.") from error
        has_pool = hasattr(data, "POOL") and hasattr(data, "pick_variant")
        return list(islice(self.names() if has_pool else (f"Student {number}" for number in range(30)), most))

    def solve(self, name: str) -> dict[str, Any]:
        """The variables that the instructor's solution leaves behind under this name."""
        return run(self.steps.values(), {"NAME": name})

    def judge(self, name: str, variables: dict[str, Any]) -> Judge:
        """A judge that reads `variables` as they are when each test is judged."""

        def ask(variable: str, call: Any) -> dict[str, Any]:
            # Converted as if it had come from a kernel.
            return json.loads(json.dumps(answer(variables, variable, call)))

        def read(file: str) -> bytes:
            return (self.folder / file).read_bytes()

        judge = Judge(ask, read, self.steps[SETUP_CELL], checks=self.checks, student=name)
        judge.name = name
        return judge

    def mark(self, name: str, variables: Mapping[str, Any], test: str) -> Verdict:
        return self.judge(name, dict(variables)).judge(self.tests[test])


def run(cells: Iterable[str], variables: dict[str, Any]) -> dict[str, Any]:
    variables["NBGRADER_EXECUTION"] = "autograde"  # As for the judge, an empty name does not stop the set-up.
    variables.setdefault("display", print)
    with contextlib.redirect_stdout(io.StringIO()):
        for source in cells:
            exec(source, variables)
    return variables
