"""One submission from files to marks. It needs nothing but its arguments, so any process can run it."""

import errno
import json
import tempfile
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Any

from nbconvert.exporters.exporter import ResourcesDict
from nbformat import NotebookNode
from nbgrader import preprocessors as stock
from nbgrader.converters import Autograde

from treegrade.errors import Held, UserError
from treegrade.grading.course.assignment import Assignment
from treegrade.grading.course.compile import step_class
from treegrade.grading.course.environment import launcher_for
from treegrade.grading.course.folder import quiet
from treegrade.grading.course.master import Master
from treegrade.grading.course.settings import Sandbox
from treegrade.grading.marking.execute import RunNotebook
from treegrade.grading.marking.marks import Record, read_record
from treegrade.grading.marking.sanitize import sanitize
from treegrade.grading.marking.signature import is_from_form, trusted
from treegrade.grading.repair.choice import Choice, choose, what_arrived
from treegrade.grading.repair.metadata import notebook_metadata
from treegrade.grading.repair.rebuild import blank, repair
from treegrade.grading.repair.submitted import RECEIPTS, Work
from treegrade.sandbox.folders import Files

# Repair and the writer do the work of these, without opening the gradebook for each cell.
REPLACED = (
    stock.ClearOutput,
    stock.DeduplicateIds,
    stock.OverwriteKernelspec,
    stock.OverwriteCells,
    stock.CheckCellMetadata,
    stock.AssignLatePenalties,
)


@dataclass
class Outcome:
    records: dict[str, Record] = field(default_factory=dict)  # By notebook.
    files: Files = field(default_factory=dict)  # The autograded folder.


def configured_steps(assignment: Assignment) -> tuple[list[Any], list[Any]]:
    """The course's own preprocessors: those that run before the marks are saved, and those that run after."""
    converter = Autograde(config=assignment.config, log=quiet)
    steps = [step_class(step) for step in (*converter.sanitize_preprocessors, *converter.autograde_preprocessors)]
    before: list[Any] = []
    after: list[Any] = []
    current = before
    for step in steps:
        if isinstance(step, type) and issubclass(step, stock.SaveAutoGrades):
            current = after
        elif isinstance(step, type) and issubclass(step, stock.Execute):
            current.append(_confined(step))
        elif step not in REPLACED and not getattr(step, "done_by_batch", False):
            current.append(step)
    return before, after


@cache
def _confined(execute: type) -> type:
    """A course's own subclass of Execute keeps its behaviour, on top of the confined kernel."""
    if execute is stock.Execute:
        return RunNotebook
    return execute if issubclass(execute, RunNotebook) else type(execute.__name__, (execute, RunNotebook), {})


def run_steps(steps: list[Any], assignment: Assignment, notebook: NotebookNode, resources: Any) -> NotebookNode:
    for step in steps:
        run = step(config=assignment.config, log=quiet) if isinstance(step, type) else step
        notebook, resources = run(notebook, resources)
    return notebook


def resources_for(assignment: Assignment, student: str, title: str, folder: Path) -> Any:
    """What nbgrader hands to its preprocessors."""
    names = {
        "student": student,
        "assignment": assignment.name,
        "notebook": title,
        "db_url": assignment.db_url,
    }
    place = ResourcesDict(name=title, path=str(folder), filename=str(folder / f"{title}.ipynb"))
    return ResourcesDict(nbgrader=names, metadata=place, unique_key=title, assignment=assignment)


def files_to_run_with(assignment: Assignment, own: Files) -> Files:
    """The student's files, with the instructor's copy of each one that shipped."""
    given = {
        name: content for name, content in assignment.files.items() if not (name in assignment.editable and name in own)
    }
    return merge(own, given)


def merge(base: Files, over: Files) -> Files:
    """Merge two sets of files. `over` wins, also where one has a file and the other a folder of that name."""
    folders = {str(parent) for name in over for parent in Path(name).parents}
    clear = {
        n: c for n, c in base.items() if n not in folders and not any(p.as_posix() in over for p in Path(n).parents)
    }
    return clear | over


def worth_keeping(files: Files) -> Files:
    """The files of a run that may go into autograded/. Notebooks and receipts there must be the grader's own."""
    return {
        name: content for name, content in files.items() if not name.lower().endswith(".ipynb") and name not in RECEIPTS
    }


def held_notebook(master: Master, reason: object) -> NotebookNode:
    notebook = blank(master)
    notebook_metadata(notebook)["held"] = str(reason)
    return notebook


def held(assignment: Assignment, reason: object) -> Outcome:
    outcome = Outcome()
    for master in assignment.masters.values():
        _add(outcome, master, held_notebook(master, reason))
    return outcome


def notebooks_in(assignment: Assignment, work: Work) -> dict[str, Choice]:
    """The student's notebook for each of the instructor's. Raises Held if there is none."""
    if work.problem:
        raise Held(work.problem)
    chosen = choose(assignment.masters.values(), work.files, Sandbox(config=assignment.config).notebook_mb)
    if not chosen:
        raise Held(what_arrived({name: own for name, own in work.files.items() if name not in assignment.files}))
    return chosen


def grade_work(assignment: Assignment, student: str, work: Work) -> Outcome:
    if is_from_form(assignment, work):
        assignment = trusted(assignment)
    try:
        return _grade(assignment, student, work, notebooks_in(assignment, work))
    except Exception as error:
        # A fault of the machine or the course stops the batch. Anything else is about this one submission.
        if isinstance(error, UserError) or getattr(error, "errno", None) in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
            raise
        reason = error if isinstance(error, Held) else f"grading it failed ({type(error).__name__}: {error!s:.200})"
        return held(assignment, reason)


def _grade(assignment: Assignment, student: str, work: Work, chosen: dict[str, Choice]) -> Outcome:
    steps, _ = configured_steps(assignment)
    files, outcome = files_to_run_with(assignment, work.files), Outcome()
    for title, master in assignment.masters.items():
        notebook = repaired(master, chosen.get(title))
        with tempfile.TemporaryDirectory(dir=launcher_for("").home) as workspace:
            resources = resources_for(assignment, student, title, Path(workspace))
            resources["files"] = files
            notebook = run_steps(steps, assignment, notebook, resources)
        files = merge(files, resources.get("written", {}))
        _add(outcome, master, notebook)
    outcome.files = merge(worth_keeping(files), outcome.files)
    return outcome


def repaired(master: Master, found: Choice | None) -> NotebookNode:
    if isinstance(found, Held):
        return held_notebook(master, found)
    if found is None:
        notebook = blank(master)
        notebook_metadata(notebook).update({"absent": True, "notes": [f"{master.name}.ipynb was not handed in."]})
        return notebook
    name, match = found
    notebook = repair(match)
    if name != f"{master.name}.ipynb":
        notebook_metadata(notebook)["notes"].append(f"{name} was marked as {master.name}.ipynb.")
    return notebook


def _add(outcome: Outcome, master: Master, notebook: NotebookNode) -> None:
    outcome.records[master.name] = read_record(master, notebook)
    sanitize(notebook, master)
    # nbformat would copy the notebook and indent it, which takes as long as marking a short one.
    outcome.files[f"{master.name}.ipynb"] = json.dumps(notebook, ensure_ascii=False).encode(errors="replace")
