"""What the instructor wrote about marking a question. Never for students."""

import re
from dataclasses import dataclass

from markupsafe import Markup
from nbgrader.preprocessors import ClearMarkScheme, ClearSolutions
from nbgrader.utils import is_solution

from treegrade.grading.course.assignment import Assignment, read_notebook
from treegrade.grading.course.folder import Course
from treegrade.grading.course.master import grade_id
from treegrade.web import prose
from treegrade.web.graded_notebook import code

_RUBRIC = re.compile(r"^\*\*Rubric:?\*\*:?", re.MULTILINE | re.IGNORECASE)


@dataclass
class Guide:
    prompt: Markup
    model: Markup
    rubric: Markup


def guides(course: Course, assignment: Assignment) -> dict[tuple[str, str], Guide]:
    """By `Question.key`. A course without source/ has no model answers."""
    solutions, schemes = ClearSolutions(config=course.config), ClearMarkScheme(config=course.config)
    delimiters = solutions.begin_solution_delimeter, solutions.end_solution_delimeter
    begin, end = map(re.escape, (schemes.begin_mark_scheme_delimeter, schemes.end_mark_scheme_delimeter))
    scheme = re.compile(rf"{begin}[^\n]*\n(.*?)^[^\n]*{end}", re.DOTALL | re.MULTILINE)
    found = {}
    for title, master in assignment.masters.items():
        path = course.source(assignment.name) / f"{title}.ipynb"
        solved = {grade_id(c): c for c in (read_notebook(path).cells if path.exists() else []) if is_solution(c)}
        for question in master.questions:
            model, rubric = Markup(), scheme.findall(master.sources.get(question.id, ""))
            for cell in (solved[name] for name in question.answer_cells if name in solved):
                text = "\n".join(line for line in cell.source.split("\n") if not any(d in line for d in delimiters))
                if cell.cell_type == "markdown":
                    text, *more = _RUBRIC.split(text)
                    rubric += more
                model += prose.given(assignment, question, text) if cell.cell_type == "markdown" else code(text)
            prompt, marking = (prose.given(assignment, question, text) for text in (question.prompt, "\n".join(rubric)))
            found[question.key] = Guide(prompt, model, marking)
    return found
