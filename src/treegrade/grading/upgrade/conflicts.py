"""Settles conflicts in code by running the merged notebooks, in a scratch course that has nobody's work."""

import ast
import builtins
import copy
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

import nbformat
from IPython.core.inputtransformer2 import TransformerManager
from nbformat import NotebookNode

from treegrade.errors import UserError
from treegrade.grading.course.assignment import Assignment
from treegrade.grading.course.compile import compile_source
from treegrade.grading.course.folder import Course
from treegrade.grading.gradebook.solution import record_solution
from treegrade.grading.marking import validation
from treegrade.grading.marking.pipeline import grade_work
from treegrade.grading.marking.signature import trusted
from treegrade.grading.upgrade.cells import Part
from treegrade.sandbox import folders
from treegrade.sandbox.folders import Files


def settle(parts: list[Part], count: Callable[[], int]) -> None:
    """Give up the first version of a part only where a later one leaves fewer faults."""
    fewest, improved = count(), True
    while fewest and improved:
        improved = False
        for part in parts:
            versions = best = part.versions
            for skipped in range(1, len(versions)):
                part.versions = versions[skipped:]
                if fewest and (found := count()) < fewest:
                    best, fewest, improved = part.versions, found, True
            part.versions = best


def count_faults(course: Course, name: str, files: Files) -> int:
    """Count an assignment's faults, in a scratch course with the settings of `course` and only these files."""
    config = copy.deepcopy(course.config)
    config.pop("CourseDirectory", None)
    config.Sandbox.readable = list(course.policy().readable)
    with tempfile.TemporaryDirectory() as scratch:
        folders.write(Path(scratch), files)
        config.CourseDirectory.root = scratch
        trial = Course(config)
        try:
            assignment = compile_source(trial, name).assignment(trial, name)
        except UserError:
            return sys.maxsize
        return len(faults(trial, assignment))


def faults(course: Course, assignment: Assignment) -> list[str]:
    """Run the solution, and record how it did. Cells that the grader skips show their faults as undefined names."""
    if not (solved := validation.solved_work(course, assignment)):
        return []
    outcome = grade_work(trusted(assignment), validation.INSTRUCTOR, solved)
    record_solution(course, assignment, outcome)
    return [f"your solution fails {failure}" for failure in validation.solution_failures(assignment, outcome)] + [
        f"{file} uses `{name}`, which nothing in it defines"
        for file, content in solved.files.items()
        for name in sorted(_undefined_names(nbformat.reads(content.decode(), as_version=4)))
    ]


def _undefined_names(notebook: NotebookNode) -> set[str]:
    used, defined = set(), {*dir(builtins), "display", "get_ipython"}
    for cell in (cell for cell in notebook.cells if cell.cell_type == "code"):
        for node in _nodes(cell.source):
            match node:
                case ast.Name(name, ast.Load()):
                    used.add(name)
                case ast.alias(name, alias):
                    defined.add(alias or name.split(".")[0])
                case ast.Name(name) | ast.arg(name):
                    defined.add(name)
                case _:
                    defined.add(getattr(node, "name", ""))  # A function, a class or a caught error.
    return set() if "*" in defined else used - defined


def _nodes(source: str) -> list[ast.AST]:
    try:
        return list(ast.walk(ast.parse(TransformerManager().transform_cell(source))))
    except SyntaxError:
        return []
