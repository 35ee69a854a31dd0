"""Reads the marks, and the reasons for them, off an executed notebook."""

from dataclasses import asdict, dataclass, field
from typing import Any

from nbformat import NotebookNode
from nbgrader.utils import determine_grade, is_solution, is_task

from treegrade.grading.course.master import Master, Question, grade_id, text_digest
from treegrade.judge.verdict import NOT_ANSWERED

STORED_GRADES = "findings"  # The key of `Record.auto_grades` in the gradebook.
MAX_ANSWER = 20_000  # Characters kept for review and reports. The notebook has the rest.


@dataclass
class AutoGrade:
    """What the grader found for one question."""

    marks: float | None = None  # None waits for a person.
    mistake: str = ""  # Its name or, for a test that ran in the kernel, the name of the error.
    hint: str = ""
    reteach: str = ""
    review: str = ""  # Why it waits. For the instructor alone.
    answer: str = ""
    answer_digest: str = ""
    values: dict[str, str] = field(default_factory=dict)
    facts: dict[str, Any] = field(default_factory=dict)
    # A manual mark that was given to another version of the answer: `marks`, `extra`, `comment` and `answer_digest`.
    earlier: dict[str, Any] | None = None
    cause: str = ""  # The id of the cell where the failure began, if that is not the test itself.
    # The cells that behaved otherwise for the student: each one's `cell` id, `source`, `saved` output and `ours`.
    runs: list[dict[str, str]] = field(default_factory=list)
    needs: str = ""  # What the instructor could install or allow, so that the answer runs here.
    error: str = ""  # What the student's function raised in a judged test. For the instructor alone.
    cells: list[str] = field(default_factory=list)  # The ids of other answer cells that the instructor should see.
    points: float | None = None  # What the question was worth. Format 1 did not record it.


@dataclass
class Record:
    """What the grader found for one notebook."""

    auto_grades: dict[str, AutoGrade]
    held: str = ""
    absent: bool = False  # Other notebooks of the assignment were handed in, but not this one.
    notes: list[str] = field(default_factory=list)  # Repairs, in words for the student.
    name: str = ""  # The NAME that the student typed.
    unanswered: list[str] = field(default_factory=list)

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> "Record":
        rest = {key: value for key, value in stored.items() if key != STORED_GRADES}
        return cls({key: AutoGrade(**found) for key, found in stored[STORED_GRADES].items()}, **rest)

    def to_json(self) -> dict[str, Any]:
        stored = asdict(self)
        stored[STORED_GRADES] = stored.pop("auto_grades")
        return stored


def read_record(master: Master, notebook: NotebookNode) -> Record:
    report = notebook.metadata.get("treegrade", {})
    cells = {grade_id(cell): cell for cell in notebook.cells}
    parts: dict[str, list[NotebookNode]] = {name: [] for name in cells}
    for cell in notebook.cells:
        ours = cell.metadata.get("treegrade", {})
        if is_solution(cell) and not ours.get("blank"):
            parts[grade_id(cell)].append(cell)
        elif ours.get("added"):
            parts[ours["answers"]] = [*parts.get(ours["answers"], []), cell]
    everything = [cell for own in parts.values() for cell in own]

    auto_grades = {}
    for question in master.questions:
        cell = cells[question.id]
        # A task, or a test with no answer cell of its own, is about the notebook as a whole.
        whole = is_task(cell) or not question.answer_cells
        own = everything if whole else [part for name in question.answer_cells for part in parts[name]]
        doubts = (
            cells[name].metadata.get("treegrade", {}).get("doubt") for name in (*question.answer_cells, question.id)
        )
        if report.get("held"):
            auto_grade = AutoGrade()
        elif report.get("absent"):
            auto_grade = AutoGrade(0, NOT_ANSWERED)
        else:
            auto_grade = _auto_grade(question, cell, answered=bool(own) or whole)
            if (doubt := next(filter(None, doubts), "")) and auto_grade.marks != question.points:
                auto_grade = AutoGrade(review=doubt)
        text = "\n\n".join(part.source.strip() for part in own)
        pictures = [part.attachments for part in own if part.get("attachments")]
        auto_grade.answer = "" if whole else text[:MAX_ANSWER]
        auto_grade.answer_digest = text_digest(f"{text}{pictures or ''}")
        auto_grades[question.id] = auto_grade
    unanswered = [name for name, cell in cells.items() if is_solution(cell) and not parts[name]]
    return Record(
        auto_grades,
        held=report.get("held", ""),
        absent=report.get("absent", False),
        notes=list(report.get("notes", [])),
        name=report.get("name", ""),
        unanswered=unanswered,
    )


def _auto_grade(question: Question, cell: NotebookNode, answered: bool) -> AutoGrade:
    if question.written:
        return AutoGrade() if answered else AutoGrade(0, NOT_ANSWERED)
    if verdict := cell.metadata.get("treegrade", {}).get("verdict"):
        words = {key: value for key, value in verdict.items() if key != "credit"}
        return AutoGrade(None if verdict["credit"] is None else round(verdict["credit"] * question.points, 4), **words)
    try:
        marks, _ = determine_grade(cell)
    except (ValueError, KeyError):
        return AutoGrade(review="The test's result is more than its points.")
    if marks == question.points:
        return AutoGrade(marks)
    errors = (output.ename for output in cell.outputs if output.output_type == "error")
    error = next(errors, "Partly right" if marks else "Failed the test")
    return AutoGrade(marks, error[:100] if answered and error != "NotImplementedError" else NOT_ANSWERED)
