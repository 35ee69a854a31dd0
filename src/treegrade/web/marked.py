"""What every page about a graded assignment starts from."""

import re
import threading
from functools import lru_cache
from pathlib import Path

from treegrade.errors import UserError
from treegrade.grading.course.assignment import Assignment
from treegrade.grading.course.compile import load
from treegrade.grading.course.folder import Course
from treegrade.grading.course.master import Master
from treegrade.grading.gradebook import late
from treegrade.grading.gradebook.adjustments import read_rulings
from treegrade.grading.gradebook.results import Result, results

_loading = threading.Lock()  # Loading may compile and register the assignment, which only one thread can do.


def released(course: Course, name: str) -> Assignment:
    """The assignment, read again only when its files, the course's checks or the rulings on it have changed."""
    name = course.find(name)
    files = [
        path
        for folder in (course.release(name), course.source(name), course.root / "checks")
        for path in _files(folder)
    ]
    with course.read() as db:
        rulings = tuple(read_rulings(db, name).items())
    with _loading:
        return _load(course, name, tuple(path.stat().st_mtime_ns for path in files), rulings)


def _files(folder: Path) -> list[Path]:
    return sorted(path for path in folder.rglob("*.*") if path.suffix != ".pyc" and path.is_file())


@lru_cache(maxsize=64)
def _load(course: Course, name: str, *as_of: object) -> Assignment:
    return load(course, name)


def graded_class(course: Course, assignment: Assignment) -> list[Result]:
    """The class's results, with late penalties that follow the latest marks. At least one student has a score."""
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
