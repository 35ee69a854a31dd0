"""What the instructor wrote about marking a question, in the source notebook."""

import re
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

from markupsafe import Markup
from nbformat import NotebookNode
from nbgrader.preprocessors import ClearMarkScheme, ClearSolutions
from nbgrader.utils import is_solution

from treegrade.grading.course.assignment import Assignment, read_notebook
from treegrade.grading.course.folder import Course
from treegrade.grading.course.master import Question, grade_id
from treegrade.grading.gradebook.rubric import parse
from treegrade.web import prose
from treegrade.web.graded_notebook import code

_RUBRIC = re.compile(r"^\*\*Rubric:?\*\*:?", re.MULTILINE | re.IGNORECASE)


@dataclass
class Guide:
    prompt: Markup
    model: Markup
    rubric: str  # Markdown. Its lines with marks become the question's rubric, which students read.
    advice: Markup  # The rest of the rubric, and any mark scheme. Never for students.


def guide(course: Course, assignment: Assignment, question: Question) -> Guide:
    """Read a question's guide from source/. A course without source/ has no model answers."""
    path = course.source(assignment.name) / f"{question.notebook}.ipynb"
    solved = _solution_cells(path, path.stat().st_mtime_ns) if path.exists() else {}
    model, rubric = Markup(), ""
    for cell in (solved[name] for name in question.answer_cells if name in solved):
        text = _without_delimiters(course, cell.source)
        if cell.cell_type == "markdown":
            text, *more = _RUBRIC.split(text)
            rubric += "\n".join(more)
        model += prose.given(assignment, question, text) if cell.cell_type == "markdown" else code(text)
    schemes = _mark_schemes(course, assignment.masters[question.notebook].sources.get(question.id, ""))
    advice = "\n\n".join([*schemes, parse(rubric, question.points)[1]])
    prompt = prose.given(assignment, question, question.prompt)
    return Guide(prompt, model, rubric, prose.given(assignment, question, advice))


@lru_cache(maxsize=32)
def _solution_cells(path: Path, changed_at: int) -> dict[str, NotebookNode]:
    return {grade_id(cell): cell for cell in read_notebook(path).cells if is_solution(cell)}


def _without_delimiters(course: Course, source: str) -> str:
    step = ClearSolutions(config=course.config)
    delimiters = step.begin_solution_delimeter, step.end_solution_delimeter
    return "\n".join(line for line in source.split("\n") if not any(each in line for each in delimiters))


def _mark_schemes(course: Course, source: str) -> list[str]:
    step = ClearMarkScheme(config=course.config)
    begin, end = map(re.escape, (step.begin_mark_scheme_delimeter, step.end_mark_scheme_delimeter))
    return re.findall(rf"{begin}[^\n]*\n(.*?)^[^\n]*{end}", source, re.DOTALL | re.MULTILINE)
