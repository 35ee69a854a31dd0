"""Reads the marks, and the reasons for them, off an executed notebook."""

from dataclasses import asdict, dataclass, field
from typing import Any

from nbformat import NotebookNode
from nbgrader.utils import determine_grade, is_solution, is_task

from treegrade.grading.course.master import Master, Question, grade_id, is_test, text_digest
from treegrade.grading.marking import causes, compare_runs
from treegrade.grading.repair.metadata import cell_metadata, notebook_metadata
from treegrade.judge.verdict import NOT_ANSWERED

STORED_GRADES = "findings"  # The key of `Record.auto_grades` in the gradebook.
MAX_RUNS = 4  # Cells for which both runs are kept.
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
    # A manual mark given to another version of the answer: its `marks`, `extra`, `comment` and `answer_digest`,
    # the question's `points` then, and the share of them that the test gave (`tested`).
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
    about, parts = notebook_metadata(notebook), _answer_parts(notebook)
    cells = {grade_id(cell): cell for cell in notebook.cells}
    auto_grades = {}
    for question in master.questions:
        # A task, or a test with no answer cell of its own, is about the notebook as a whole.
        is_whole = is_task(cells[question.id]) or not question.answer_cells
        own = [part for name in (parts if is_whole else question.answer_cells) for part in parts[name]]
        if about.get("held"):
            auto_grade = AutoGrade()
        elif about.get("absent"):
            auto_grade = AutoGrade(0, NOT_ANSWERED)
        else:
            auto_grade = _auto_grade(question, cells[question.id], answered=bool(own) or is_whole)
            auto_grade = _review_if_doubtful(
                master, notebook, cells, question, auto_grade, answered=bool(own) or is_whole
            )
        text = "\n\n".join(part.source.strip() for part in own)
        auto_grade.answer = "" if is_whole else text[:MAX_ANSWER]
        auto_grade.answer_digest, auto_grade.points = _answer_digest(text, own), question.points
        auto_grades[question.id] = auto_grade
    return Record(
        auto_grades,
        held=about.get("held", ""),
        absent=about.get("absent", False),
        notes=list(about.get("notes", [])),
        name=about.get("name", ""),
        unanswered=[name for name, cell in cells.items() if is_solution(cell) and not parts[name]],
    )


def _answer_digest(text: str, parts: list[NotebookNode]) -> str:
    pasted = [part.attachments for part in parts if part.get("attachments")]
    beside = "".join(cell_metadata(part).get("files_digest", "") for part in parts)
    return text_digest(f"{text}{pasted or ''}") + (f"+{text_digest(beside)}" if beside else "")


def _answer_parts(notebook: NotebookNode) -> dict[str, list[NotebookNode]]:
    """What the student wrote, by the id of its answer cell. Cells that belong to no answer are under ""."""
    parts: dict[str, list[NotebookNode]] = {grade_id(cell): [] for cell in notebook.cells}
    for cell in notebook.cells:
        about = cell_metadata(cell)
        if is_solution(cell) and not about.get("blank"):
            parts[grade_id(cell)].append(cell)
        elif about.get("added"):
            parts.setdefault(about["answers"], []).append(cell)
    return parts


def _auto_grade(question: Question, cell: NotebookNode, answered: bool) -> AutoGrade:
    if question.written:
        return AutoGrade() if answered else AutoGrade(0, NOT_ANSWERED)
    if verdict := cell_metadata(cell).get("verdict"):
        words = {key: value for key, value in verdict.items() if key != "credit"}
        return AutoGrade(None if verdict["credit"] is None else round(verdict["credit"] * question.points, 4), **words)
    try:
        marks, _ = determine_grade(cell)
    except (ValueError, KeyError):
        return AutoGrade(review="The test's result is more than its points.")
    errors = [output.ename for output in cell.outputs if output.output_type == "error"]
    if marks == question.points and not errors:
        return AutoGrade(marks)
    error = errors[0] if errors else "Partly right" if marks else "Failed the test"
    return AutoGrade(marks, error[:100] if answered and error != "NotImplementedError" else NOT_ANSWERED)


def _review_if_doubtful(
    master: Master,
    notebook: NotebookNode,
    by_id: dict[str, NotebookNode],
    question: Question,
    found: AutoGrade,
    answered: bool,
) -> AutoGrade:
    """Send the question to review if its marks may be forged, or if losing them may be the grader's fault."""
    if found.marks and (forged := cell_metadata(by_id[question.id]).get("forged")):
        return AutoGrade(review=f"The test gave {found.marks:g}, but the student's code {forged}.")
    if found.marks == question.points:
        return found
    about = (cell_metadata(by_id[name]) for name in (*question.answer_cells, question.id))
    if doubt := next(filter(None, (each.get("doubt") for each in about)), ""):
        return AutoGrade(review=doubt)
    if question.written:
        return found
    at = next(at for at, cell in enumerate(notebook.cells) if cell is by_id[question.id])
    cells = [cell for cell in notebook.cells[: at + 1] if cell.cell_type == "code"]
    _name_cause(master, question, cells, found, answered)
    return _compare_with_saved_run(master, cells, found) if answered else found


def _name_cause(
    master: Master, question: Question, cells: list[NotebookNode], found: AutoGrade, answered: bool
) -> None:
    """Name the first error behind a failed test. `cells` end with that test."""
    test = cells[-1]
    cause = causes.first_cause(cells[:-1], causes.lacking(test)) if answered and found.marks is not None else None
    if cause:
        seen = "\n".join(master.released_source(grade_id(c)) if is_test(c) else c.source for c in cells)
        found.mistake, found.hint = causes.describe(cause, question.answer_cells, seen)
        found.cause, found.reteach = cause.id, ""
    elif found.marks and question.id not in master.judged:
        found.hint = cell_metadata(test).get("reason", "")
    failures = [cause.failure] if cause else cell_metadata(test).get("crashes", cell_metadata(test).get("failures", []))
    found.needs = next((compare_runs.remedy(failure) for failure in failures if causes.missing_module(failure)), "")


def _compare_with_saved_run(master: Master, cells: list[NotebookNode], found: AutoGrade) -> AutoGrade:
    """The question waits if the saved notebook shows that a cell behind it behaved otherwise."""
    differing = list(compare_runs.differences(master, cells))[:MAX_RUNS]
    if not differing:
        return found
    here = found.review or f"Here it earned {found.marks:g} ({found.mistake or 'failed the test'})."
    return AutoGrade(
        review=f"This ran differently on the student's machine. {here}",
        values=found.values,
        runs=[compare_runs.both_runs(master, cell) for cell, _ in differing],
        needs=next(filter(None, (compare_runs.remedy(failure) for _, failure in differing if failure)), found.needs),
        error=found.error,
    )
