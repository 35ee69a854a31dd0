"""Grades the instructor's solution with a change in it: another name, or a sample answer."""

import contextlib
import inspect
import math
from collections.abc import Iterator
from dataclasses import dataclass

import nbformat
from nbformat import NotebookNode

from treegrade.errors import Held
from treegrade.grading.authoring import snapshot
from treegrade.grading.authoring.samples import SampleAnswer
from treegrade.grading.course.assignment import Assignment
from treegrade.grading.course.environment import launcher_for
from treegrade.grading.course.master import NAME_CELL, SETUP_CELL, Master, Question, grade_id, is_drawing, is_test
from treegrade.grading.course.settings import Sandbox
from treegrade.grading.marking.marks import AutoGrade
from treegrade.grading.marking.pipeline import Outcome, grade_work
from treegrade.grading.marking.validation import INSTRUCTOR
from treegrade.grading.repair.submitted import Work
from treegrade.judge.crashes import NEVER_FINISHES, crash
from treegrade.judge.runner import SECONDS, TEST_FAILED, Judge
from treegrade.judge.verdict import NOT_ANSWERED
from treegrade.sandbox.session import Session

NAMES = ["Ada Lovelace", "José Álvarez", "李明"]
_SAVE = (
    f"_tools = {{}}; exec({inspect.getsource(snapshot)!r}, _tools)\n_restore_snapshot = _tools['snapshot'](globals())"
)


@dataclass(frozen=True)
class Sample:
    """A sample answer, paired with a test that must judge it."""

    cell: str
    number: int
    answer: SampleAnswer
    question: Question

    def fits(self, found: AutoGrade) -> bool:
        if self.answer.review or found.marks is None:
            return self.answer.review and found.marks is None and not found.review.startswith(TEST_FAILED)
        credit, points = (1 if self.answer.is_right else self.answer.credit), self.question.points
        return found.mistake == self.answer.mistake and math.isclose(found.marks, credit * points, abs_tol=points / 100)

    def passes_wrongly(self, found: AutoGrade) -> bool:
        return bool(self.answer.mistake) and not found.mistake and found.marks == self.question.points

    def describe(self, found: AutoGrade) -> str:
        expected = f'"{self.answer.mistake}" and {self.answer.credit:.0%}' if self.answer.mistake else "full marks"
        if found.marks is None:
            got = f"waits for you ({found.review})"
        else:
            got = f'gets "{found.mistake}" and {found.marks:g} of {self.question.points:g}'
            got = got if found.mistake else "gets full marks"
        should = "wait for you" if self.answer.review else f"get {expected}"
        return f"sample {self.number} for {self.cell} should {should}, but in {self.question.id} it {got}"


def samples_to_try(assignment: Assignment, answers: dict[str, list[SampleAnswer]]) -> list[Sample]:
    """Pair answers with tests. A right answer must pass every test of its cell, and a wrong one is for one test."""
    found = []
    for cell, own in answers.items():
        tests = [each for each in assignment.questions if not each.written and cell in each.answer_cells]
        for number, answer in enumerate(own, 1):
            named = [question for question in assignment.questions if question.id == answer.test]
            questions = named if answer.test else tests if answer.is_right else tests[:1]
            if answer.mistake != NEVER_FINISHES:  # It would take the whole time limit.
                found += [Sample(cell, number, answer, question) for question in questions if question.points]
    return found


class Trial:
    def __init__(self, assignment: Assignment, solved: Work) -> None:
        self.assignment, self.solved = assignment, solved

    def grade(self, name: str, answers: dict[str, str] | None = None) -> Outcome:
        """Grade the solution under this name, with `answers` swapped in, exactly as a submission is graded."""
        files = {
            f"{title}.ipynb": nbformat.writes(self._notebook(title, name, answers or {})).encode()
            for title in self.assignment.masters
        }
        return grade_work(self.assignment, name, Work(files))

    def grade_sample(self, sample: Sample, name: str) -> AutoGrade:
        record = self.grade(name, {sample.cell: sample.answer.source}).records[sample.question.notebook]
        return AutoGrade(review=record.held) if record.held else record.auto_grades[sample.question.id]

    def _notebook(self, title: str, name: str, answers: dict[str, str]) -> NotebookNode:
        notebook = nbformat.reads(self.solved.files[f"{title}.ipynb"].decode(), 4)
        for cell in notebook.cells:
            cell.source = answers.get(grade_id(cell), cell.source)
            if grade_id(cell) == NAME_CELL and cell.cell_type == "code":
                cell.source += f"\nNAME = {name!r}"
        return notebook

    def suspects(self, samples: list[Sample], name: str) -> list[Sample]:
        """Those that may not get their verdict, the likely false passes first. `grade_sample` has the last word.

        Running the notebook once for each sample would take minutes, so here they share one kernel.
        """
        found: dict[Sample, AutoGrade] = {}
        for title, master in self.assignment.masters.items():
            own = [each for each in samples if each.question.notebook == title and each.question.id in master.judged]
            if own:
                with contextlib.closing(_SharedKernel(self.assignment, master)) as kernel, contextlib.suppress(Held):
                    found.update(kernel.try_all(self._notebook(title, name, {}), own, name))
        doubtful = [sample for sample in samples if sample not in found or not sample.fits(found[sample])]
        return sorted(doubtful, key=lambda sample: sample in found and not sample.passes_wrongly(found[sample]))


class _SharedKernel:
    def __init__(self, assignment: Assignment, master: Master) -> None:
        self.master = master
        kernels = launcher_for(
            master.kernel_name if master.kernel_name in assignment.kernel_names else min(assignment.kernel_names)
        )
        self.session = Session(kernels, assignment.policy, assignment.files, Sandbox(config=assignment.config).seconds)
        self.judge = Judge(
            lambda variable, call: self.session.ask(variable, call, SECONDS),
            assignment.files.__getitem__,
            master.sources.get(SETUP_CELL, ""),
            assignment.secret,
            checks=assignment.checks,
            student=INSTRUCTOR,
        )

    def close(self) -> None:
        self.session.close()

    def try_all(self, solved: NotebookNode, samples: list[Sample], name: str) -> Iterator[tuple[Sample, AutoGrade]]:
        self.judge.name = name
        cells = [cell for cell in solved.cells if cell.cell_type == "code" and not is_drawing(cell)]
        for at, cell in enumerate(cells):
            if own := [sample for sample in samples if sample.cell == grade_id(cell)]:
                self._run(_SAVE)
                for sample in own:
                    yield sample, self._try(sample, cells[at + 1 :])
            if grade_id(cell) not in self.master.judged:
                self._run(cell.source)

    def _try(self, sample: Sample, later: list[NotebookNode]) -> AutoGrade:
        history = len(self.session.history)
        reply = self._run(sample.answer.source)
        for cell in later:
            if grade_id(cell) == sample.question.id:
                break
            if not is_test(cell):
                self._run(cell.source)
        verdict = self.judge.judge(self.master.judged[sample.question.id])
        if verdict.mistake == NOT_ANSWERED and "error" in reply and sample.answer.mistake != NOT_ANSWERED:
            verdict.mistake = crash("", reply["error"], "").name
        self._run("_restore_snapshot()")
        del self.session.history[history:]  # A kernel that has to be replaced need not repeat this sample.
        marks = None if verdict.credit is None else verdict.credit * sample.question.points
        return AutoGrade(marks, verdict.mistake, review=verdict.review)

    def _run(self, source: str) -> dict[str, str]:
        return self.session.run(source, "student", SECONDS, lambda *message: None)
