"""Builds an assignment's pool of variants, and measures what honest work, guessing and copying earn on it."""

import ast
import contextlib
import textwrap
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from statistics import fmean
from types import SimpleNamespace
from typing import Any

import nbformat

from treegrade.errors import UserError
from treegrade.grading.authoring.rehearsal import Rehearsal, run
from treegrade.grading.authoring.samples import SampleAnswer
from treegrade.grading.authoring.snapshot import snapshot
from treegrade.grading.course.assignment import VARIANTS_FILE, read_notebook
from treegrade.grading.course.master import SETUP_CELL, grade_id
from treegrade.judge.library import FOLDER, Library, python_name
from treegrade.judge.runner import Judge

GUESSES = 20  # A guesser is given the best of so many variants' right answers.


@dataclass
class Fairness:
    """The share of one test's points that is earned on each variant."""

    solution: dict[str, float] = field(default_factory=dict)  # By name.
    samples: dict[str, list[float]] = field(default_factory=lambda: defaultdict(list))  # For each right sample.
    copied: list[float] = field(default_factory=list)
    guesses: dict[int, list[float]] = field(default_factory=lambda: defaultdict(list))

    @property
    def best_guess(self) -> float | None:
        return max(map(fmean, self.guesses.values()), default=None)


def choose_pool(rehearsal: Rehearsal) -> list[Any]:
    """The variants that the course's variants.py chooses."""
    name, library = rehearsal.folder.name, Library.of(rehearsal.checks)
    file = f"{FOLDER}/{name}/{VARIANTS_FILE}"
    if f"{name}/{VARIANTS_FILE}" not in rehearsal.checks:
        raise UserError(f"{file} is missing. Write one with a function `pool`, as `treegrade add` does.")
    try:
        module = library.module(f"{python_name(name)}.variants")
        seeds = [getattr(seed, "item", lambda seed=seed: seed)() for seed in module.pool(_solved(rehearsal))]
    except Exception as error:
        raise UserError(f"{file} could not choose a pool: {library.describe(error)}. Correct it.") from error
    if not seeds:
        raise UserError(f"{file} accepts no variant, so nothing was changed. Loosen its conditions.")
    return seeds


def _solved(rehearsal: Rehearsal) -> SimpleNamespace:
    return SimpleNamespace(**rehearsal.solve("Instructor"))


def write_pool(rehearsal: Rehearsal, seeds: Iterable[Any]) -> None:
    notebook = read_notebook(rehearsal.path)
    setup = next(cell for cell in notebook.cells if grade_id(cell) == SETUP_CELL)
    lines = setup.source.split("\n")
    plain = "\n".join("" if line.startswith(("%", "!")) else line for line in lines)
    old = next((node for node in ast.parse(plain).body if ast.unparse(node).startswith("POOL = ")), None)
    if old is None:
        raise UserError(f"The set-up cell of {rehearsal.path} has no line `POOL = [...]`. Add one.")
    members = " ".join(repr(seed).replace(", ", ",") + "," for seed in seeds)
    rows = textwrap.wrap(members, width=104, initial_indent="    ", subsequent_indent="    ")
    lines[old.lineno - 1 : old.end_lineno] = ["POOL = [", *rows, "]"]
    setup.source = "\n".join(lines)
    partial = rehearsal.path.with_name(f".{rehearsal.path.name}")
    nbformat.write(notebook, partial)
    partial.replace(rehearsal.path)


class Survey:
    """Marks one variant after another. It keeps only the answers of the first few, and of the last."""

    def __init__(self, rehearsal: Rehearsal, samples: dict[str, list[SampleAnswer]]) -> None:
        self.rehearsal, self.samples = rehearsal, samples
        self.questions = [question for question in rehearsal.questions if question.id in rehearsal.tests]
        self.found = {question.id: Fairness() for question in self.questions}
        self._others: list[dict[str, Any]] = []
        self._neighbour: dict[str, Any] = {}

    def add(self, name: str) -> None:
        variables: dict[str, Any] = {"NAME": name}
        judge = self.rehearsal.judge(name, variables)
        steps = list(self.rehearsal.steps.items())
        for at, (cell, source) in enumerate(steps):
            self._try_samples(judge, variables, steps[at:])
            try:
                run([source], variables)
            except Exception as error:
                cause = f"{type(error).__name__}: {error}"
                raise UserError(f'With NAME = "{name}", cell {cell} stops ({cause}). Correct it.') from error
        solution = dict(variables)
        for question in self.questions:
            verdict = judge.judge(self.rehearsal.tests[question.id])
            self.found[question.id].solution[name] = verdict.credit or 0
            # A test that reads no value calls a function, which suits every variant by design.
            if verdict.values:
                self._try_others(judge, variables, question.id, list(verdict.values))
                variables.update(solution)
        self._neighbour = solution
        self._others += [solution][: GUESSES - len(self._others)]

    def _credit(self, judge: Judge, test: str) -> float:
        return judge.judge(self.rehearsal.tests[test]).credit or 0

    def _try_samples(self, judge: Judge, variables: dict[str, Any], steps: list[tuple[str, str]]) -> None:
        cell = steps[0][0]
        questions = [question for question in self.questions if cell in question.answer_cells]
        right = {number: each for number, each in enumerate(self.samples.get(cell, []), 1) if each.is_right}
        if not (right and questions):
            return
        last = max(at for at, (name, _) in enumerate(steps) if any(name in each.answer_cells for each in questions))
        restore = snapshot(variables)
        for number, answer in right.items():
            with contextlib.suppress(Exception):  # If the answer raises, its test will fail it.
                run([answer.source, *(source for _, source in steps[1 : last + 1])], variables)
            for question in questions:
                self.found[question.id].samples[f"sample {number} for {cell}"].append(self._credit(judge, question.id))
            restore()

    def _try_others(self, judge: Judge, variables: dict[str, Any], test: str, read: Sequence[str]) -> None:
        def credit(other: dict[str, Any]) -> float:
            variables.update({name: other.get(name) for name in read})
            return self._credit(judge, test)

        if self._neighbour:
            self.found[test].copied.append(credit(self._neighbour))
        # Every guess is tried on the same variants, none of which is its own.
        for number, other in enumerate(self._others if len(self._others) == GUESSES else []):
            self.found[test].guesses[number].append(credit(other))
