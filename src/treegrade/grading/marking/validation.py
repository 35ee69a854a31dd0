"""Validates the tests: the solution must pass them, and the blank must not."""

import nbformat
from nbgrader.utils import is_solution

from treegrade.errors import UserError
from treegrade.grading.course.assignment import Assignment, read_notebook
from treegrade.grading.course.folder import Course
from treegrade.grading.course.master import grade_id, is_fixed, is_test
from treegrade.grading.course.points import state_points
from treegrade.grading.course.standalone import make_standalone
from treegrade.grading.marking.pipeline import Outcome
from treegrade.grading.repair.metadata import cell_metadata
from treegrade.grading.repair.submitted import Work

INSTRUCTOR = "instructor"


def blank_work(assignment: Assignment) -> Work:
    return Work({f"{name}.ipynb": nbformat.writes(m.released).encode() for name, m in assignment.masters.items()})


def solved_work(course: Course, assignment: Assignment) -> Work | None:
    """The released notebooks with the instructor's answers in them, if source/ has those."""
    files = {}
    for title, master in assignment.masters.items():
        if not (path := course.source(assignment.name) / f"{title}.ipynb").exists():
            return None
        answers = {grade_id(cell): cell.source for cell in read_notebook(path).cells if is_solution(cell)}
        notebook = nbformat.from_dict(master.released)
        for cell in filter(is_solution, notebook.cells):
            cell.source = answers.get(grade_id(cell), cell.source)
        files[path.name] = nbformat.writes(notebook).encode()
    return Work(files)


def solution_failures(assignment: Assignment, outcome: Outcome) -> list[str]:
    failures = [f"{title}.ipynb: {record.held}" for title, record in outcome.records.items() if record.held]
    for question in assignment.questions:
        record = outcome.records[question.notebook]
        auto_grade = record.auto_grades[question.id]
        if not (question.written or record.held) and auto_grade.marks != question.points:
            error = error_in(outcome, question.notebook, auto_grade.cause) if auto_grade.cause else ""
            why = error or auto_grade.review or f"{auto_grade.mistake}. {auto_grade.hint}".strip(". ")
            failures.append(f"cell {question.id} of {question.notebook}.ipynb ({why})")
    return failures


def error_in(outcome: Outcome, title: str, cell_id: str) -> str:
    """The error that stopped a cell, with its message. A student's hint leaves that out, but its author needs it."""
    for cell in nbformat.reads(outcome.files[f"{title}.ipynb"].decode(), 4).cells:
        if (grade_id(cell) or cell.id) == cell_id and (failures := cell_metadata(cell).get("failures")):
            return f"cell {cell_id} stops with {failures[-1]['error']}: {failures[-1]['message']:.300}"
    return ""


def earned_by_blank(assignment: Assignment, outcome: Outcome) -> list[str]:
    return [
        f"cell {question.id} of {question.notebook}.ipynb"
        for question in assignment.questions
        if outcome.records[question.notebook].auto_grades[question.id].marks
    ]


def has_unreleased_tests(course: Course, assignment: Assignment) -> bool:
    for title, master in assignment.masters.items():
        if not (path := course.source(assignment.name) / f"{title}.ipynb").exists():
            continue
        notebook = read_notebook(path)
        try:
            make_standalone(notebook, path.parent)
        except UserError:
            return True
        state_points(notebook)
        cells = {grade_id(cell): cell for cell in notebook.cells if grade_id(cell)}
        points = {name: cell.metadata.nbgrader.get("points") for name, cell in cells.items() if is_test(cell)}
        if points != {question.id: question.points for question in master.questions if not question.written}:
            return True
        # nbgrader rewrites AUTOTEST lines as it compiles.
        fixed = (name for name, cell in cells.items() if is_fixed(cell) and "AUTOTEST" not in cell.source)
        if any(master.sources.get(name) != cells[name].source for name in fixed):
            return True
    return False
