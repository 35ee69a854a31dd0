"""What every page about a graded assignment starts from."""

import re
from functools import lru_cache

from treegrade.errors import UserError
from treegrade.grading.course.assignment import Assignment
from treegrade.grading.course.compile import load
from treegrade.grading.course.folder import Course
from treegrade.grading.course.master import Master
from treegrade.grading.gradebook import late
from treegrade.grading.gradebook.results import Result, results


def released(course: Course, name: str) -> Assignment:
    """The assignment, read again only when its release or the course's checks have changed."""
    name = course.find(name)
    files = sorted([*course.release(name).glob("*.ipynb"), *(course.root / "checks").rglob("*.*")])
    return _load(course, name, tuple(path.stat().st_mtime_ns for path in files if path.suffix != ".pyc"))


@lru_cache(maxsize=64)
def _load(course: Course, name: str, changed_at: tuple[int, ...]) -> Assignment:
    return load(course, name)


def graded_class(course: Course, assignment: Assignment) -> list[Result]:
    """With late penalties that follow the latest marks. At least one student has a score."""
    late.settle(course, assignment)
    marked = results(course, assignment)
    if all(result.score is None for result in marked):
        held = (f"{result.student} is held: {result.reason}" for result in marked if result.status == "held")
        raise UserError(
            f"Nobody has a score in {assignment.name} ({next(held, 'nothing is handed in')}). "
            f"Run `treegrade grade {assignment.name}` first."
        )
    return marked


def heading(master: Master) -> str:
    """The title that the notebook opens with, or else its file name."""
    opening = next((cell.source for cell in master.cells if cell.cell_type == "markdown"), "")
    title = re.match(r"\s*# +([^<$`*\[\n]+)$", opening, re.MULTILINE)
    return title[1].strip() if title else master.name
