"""Names what went wrong in one answer, for the class report."""

import re
from collections.abc import Mapping
from typing import NamedTuple

from nbformat import NotebookNode

from treegrade.grading.course.master import Question, grade_id, is_test
from treegrade.grading.gradebook.manual import HandMarked
from treegrade.grading.gradebook.results import Grade
from treegrade.grading.gradebook.rubric import MISSING, Rubric
from treegrade.grading.marking.causes import NEEDS_EARLIER
from treegrade.judge.verdict import NOT_ANSWERED
from treegrade.web import prose
from treegrade.web.advice import explain
from treegrade.web.graded_notebook import GradedNotebook, outputs_of

# How much one student with such a mistake counts towards reteaching it.
UNDERSTOOD, FAILED, BLANK, NO_LESSON = 1, 0.5, 0.2, 0
NO_LINE = "Marked down, with no rubric line"


class Diagnosis(NamedTuple):
    name: str
    weight: float
    cell: str  # The id of the cell where it arose.
    advice: str = ""  # Markdown.


def diagnose(
    graded: GradedNotebook, grade: Grade, rubric: Rubric, by_hand: Mapping[str, HandMarked]
) -> list[Diagnosis]:
    """Diagnose an answer that is not right."""
    question, auto_grade = grade.question, grade.auto_grade
    own_cell = (question.answer_cells or [question.id])[-1]
    if lines := _rubric_lines(grade, rubric, by_hand.get(grade.grade_id)):
        return [Diagnosis(prose.text(line).striptags(), UNDERSTOOD, own_cell) for line in lines]
    if auto_grade.mistake == NOT_ANSWERED or (question.written and grade.manual is None and not grade.override):
        return [Diagnosis(NOT_ANSWERED, BLANK, auto_grade.cause or own_cell)]
    return [_from_test(graded, grade, own_cell)]


def _from_test(graded: GradedNotebook, grade: Grade, own_cell: str) -> Diagnosis:
    question, auto_grade = grade.question, grade.auto_grade
    if question.written or grade.auto is None or (grade.auto >= question.points and not auto_grade.mistake):
        # No test found it. A marker's own comment is for one student, and may be praise.
        return Diagnosis(NO_LINE, NO_LESSON, own_cell)
    if auto_grade.hint or (question.id in graded.master.judged and graded.has_record):
        weight = UNDERSTOOD if auto_grade.reteach else NO_LESSON if auto_grade.mistake == NEEDS_EARLIER else FAILED
        return Diagnosis(
            auto_grade.mistake, weight, auto_grade.cause or own_cell, auto_grade.reteach or auto_grade.hint
        )
    return _from_notebook(graded, grade, own_cell)


def _rubric_lines(grade: Grade, rubric: Rubric, by_hand: HandMarked | None) -> list[str]:
    if by_hand is None:
        return []
    given = [line.text for line in rubric.given(by_hand.lines) if line.deduction]
    # An answer that was given 0 lacks every part that the source's rubric asks for.
    parts = (line for line in rubric.lines if line.text.startswith(MISSING) and not (line.author or line.removed))
    return given or ([line.text for line in parts] if grade.manual == 0 else [])


def _from_notebook(graded: GradedNotebook, grade: Grade, own_cell: str) -> Diagnosis:
    """Diagnose an ordinary test, of which only the error is known."""
    question, (error, message) = grade.question, graded.error(grade.question)
    cause = _earlier_failure(graded.notebook.cells, question, message) if error == "NameError" else None
    if cause is not None:
        if is_test(cause):
            return Diagnosis(NEEDS_EARLIER, NO_LESSON, grade_id(cause))
        (error, message), own_cell = _error(cause), grade_id(cause)
    if error == "NotImplementedError" or not (graded.answer(grade) or graded.covers_notebook(question)):
        return Diagnosis(NOT_ANSWERED, BLANK, own_cell)
    name, advice = explain(error, grade)
    detail = message.split("\n")[0][:120]
    return Diagnosis(f"{error}: {detail}" if detail else error or name, FAILED, own_cell, advice)


def _earlier_failure(cells: list[NotebookNode], question: Question, message: str) -> NotebookNode | None:
    """The first cell whose error left a name unset. Work that plain nbgrader graded has no record of its causes."""
    cause = None
    for cell in reversed(cells[: [grade_id(cell) for cell in cells].index(question.id)]):
        missing = re.match(r"name '(\w+)' is not defined", message)
        if missing and _error(cell)[0] and (_may_set(cell, missing[1]) or grade_id(cell) in question.answer_cells):
            cause, message = cell, _error(cell)[1]
    return cause


def _may_set(cell: NotebookNode, name: str) -> bool:
    """Whether the cell may set the name. It goes by the text, since a cell with a SyntaxError cannot be parsed."""
    setting = rf"\b(def|class|as|for|import\b.*)\s+{name}\b|\b{name}\b[\w, ]*=(?!=)"
    return bool(re.search(setting, "\n".join(line[:300] for line in cell.source.split("\n"))))


def _error(cell: NotebookNode) -> tuple[str, str]:
    output = next((output for output in outputs_of(cell) if output.get("output_type") == "error"), {})
    return str(output.get("ename", "")), str(output.get("evalue", ""))
