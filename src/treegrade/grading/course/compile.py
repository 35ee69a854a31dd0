"""Compiles source notebooks with nbgrader, and keeps the gradebook's copy of them in step."""

import json
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import nbformat
from nbformat import NotebookNode
from nbgrader import api
from nbgrader.converters import GenerateAssignment, NbGraderException
from nbgrader.preprocessors import ClearSolutions, SaveCells
from nbgrader.utils import is_grade, is_locked, is_solution, is_task, temp_attrs
from sqlalchemy import select
from sqlalchemy.orm import Session
from traitlets.utils.importstring import import_item

from treegrade.errors import UserError
from treegrade.grading.course import assignment as assignments
from treegrade.grading.course import database as tables
from treegrade.grading.course.assignment import Assignment
from treegrade.grading.course.folder import Course, quiet
from treegrade.grading.course.master import grade_id
from treegrade.grading.course.points import StatePoints
from treegrade.grading.course.rescale import follow_points
from treegrade.grading.course.standalone import MakeStandalone
from treegrade.sandbox import folders
from treegrade.sandbox.folders import Files


@dataclass
class Compiled:
    files: Files  # The release folder.
    full: dict[str, NotebookNode]  # Each notebook just before its hidden tests were taken out.

    def assignment(self, course: Course, name: str) -> Assignment:
        released = {title: nbformat.reads(self.files[f"{title}.ipynb"].decode(), 4) for title in self.full}
        full = {
            title: {grade_id(c): (c.source, c.metadata.nbgrader.get("checksum")) for c in _known(notebook)}
            for title, notebook in self.full.items()
        }
        return assignments.build(course, name, released, full)


def _known(notebook: NotebookNode) -> list[NotebookNode]:
    return [cell for cell in notebook.cells if is_grade(cell) or is_solution(cell) or is_locked(cell) or is_task(cell)]


def step_class(step: Any) -> Any:
    return import_item(step) if isinstance(step, str) else step


def compile_source(course: Course, name: str) -> Compiled:
    """Run `nbgrader generate_assignment` without touching release/ or the gradebook."""
    full: dict[str, NotebookNode] = {}

    def keep(notebook: NotebookNode, resources: dict[str, Any]) -> tuple[NotebookNode, dict[str, Any]]:
        full[resources["nbgrader"]["notebook"]] = nbformat.from_dict(notebook)
        return notebook, resources

    class Generate(GenerateAssignment):
        failure = f"{course.source(name)} has no notebook"

        def _format_dest(self, *args: Any, **kwargs: Any) -> str:
            return str(Path(scratch, name))

        def convert_single_notebook(self, notebook_filename: str) -> None:
            try:
                super().convert_single_notebook(notebook_filename)
            except Exception as error:
                cause = str(error.__context__ or error).strip().split("\n")[0]
                self.failure = f"{notebook_filename} does not compile ({cause})"
                raise

    with tempfile.TemporaryDirectory() as scratch, temp_attrs(course.directory, assignment_id=name):
        converter = Generate(coursedir=course.directory, config=course.config, log=quiet, no_database=True)
        steps = [keep if step_class(step) is SaveCells else step for step in converter.preprocessors]
        cleared = max((at for at, step in enumerate(steps, 1) if step_class(step) is ClearSolutions), default=0)
        converter.preprocessors = [*steps[:cleared], MakeStandalone, StatePoints, *steps[cleared:]]
        try:
            converter.start()
        except NbGraderException:
            raise UserError(f"{converter.failure}. Correct it, then release again.") from None
        return Compiled(folders.read(Path(scratch, name), float("inf"), 10**6), full)


def load(course: Course, name: str) -> Assignment:
    """The assignment as last released. One that the gradebook lacks, as in a fresh clone, is registered."""
    full = assignments.registered_cells(course, name)
    paths = {title: course.release(name) / f"{title}.ipynb" for title in full}
    if full and all(path.exists() for path in paths.values()):
        released = {title: assignments.read_notebook(path) for title, path in paths.items()}
    else:
        compiled = compile_source(course, name)
        if not full:
            register(course, name, compiled)
            return compiled.assignment(course, name)
        released = {title: m.released for title, m in compiled.assignment(course, name).masters.items()}
    ids = {title: set(map(grade_id, _known(notebook))) for title, notebook in released.items()}
    if ids == {title: set(cells) for title, cells in full.items()}:
        assignment = assignments.build(course, name, released, full)
        if not _is_later_than_gradebook(course, assignment):
            return assignment
    raise UserError(
        f"{course.release(name)} and the gradebook disagree, as they do after a backup is restored. "
        f"See that source/ is as you want it, then run `treegrade release {name}`."
    )


def registered_points(course: Course, name: str) -> dict[tuple[str, str], float]:
    """Each question's points in the gradebook, by `Question.key`."""
    query = (
        select(api.Notebook.name, api.GradeCell.name, api.GradeCell.max_score)
        .select_from(api.GradeCell)
        .join(api.Notebook, api.Notebook.id == api.GradeCell.notebook_id)
        .join(api.Assignment)
        .where(api.Assignment.name == name)
    )
    with course.read() as db:
        return {(title, cell): points for title, cell, points in db.execute(query)}


def _is_later_than_gradebook(course: Course, assignment: Assignment) -> bool:
    """Whether release/ has points or locked code that the gradebook has never seen."""
    with course.read() as db:
        if tables.setting(db, f"released/{assignment.name}") is None:
            return False  # Only nbgrader has released it, and its users may edit release/ by hand.
    points = registered_points(course, assignment.name)
    if any(points.get(question.key, question.points) != question.points for question in assignment.questions):
        return True
    # The gradebook's copy of a cell also has the hidden parts, so it has every released word, and may have more.
    return any(
        not set(cell.source.split()) <= set(master.sources[grade_id(cell)].split())
        for master in assignment.masters.values()
        for cell in master.cells
        if cell.cell_type == "code" and is_locked(cell)
    )


def register(course: Course, name: str, compiled: Compiled) -> None:
    """Make the gradebook's cells those of `compiled`, in one transaction, keeping the marks on cells that stay.

    nbgrader refuses to add or remove a cell once there are submissions.
    """
    course_id = course.directory.course_id or "default_course"
    with Session(course.db) as db, db.begin():
        follow_points(db.connection(), name)
        if not db.get(api.Course, course_id):
            db.add(api.Course(id=course_id))
        assignment = db.scalar(select(api.Assignment).filter_by(name=name)) or api.Assignment(name, None, course_id)
        db.add(assignment)
        existing = {notebook.name: notebook for notebook in assignment.notebooks}
        for title, source in compiled.full.items():
            notebook = existing.pop(title, None) or api.Notebook(name=title, assignment=assignment)
            db.add(notebook)
            notebook.kernelspec = json.dumps(source.metadata.get("kernelspec", {}))
            _update_cells(db, notebook, _known(source))
        for notebook in existing.values():
            _update_cells(db, notebook, [])
            db.execute(tables.submitted_notebooks.delete().filter_by(notebook_id=notebook.id))
            db.delete(notebook)
        db.flush()
        follow_points(db.connection(), name)


def _update_cells(db: Session, notebook: api.Notebook, cells: list[NotebookNode]) -> None:
    wanted: dict[tuple[type, str], dict[str, Any]] = {}
    for cell in cells:
        meta, kind = cell.metadata.nbgrader, {"cell_type": cell.cell_type}
        text = {"source": cell.source, "locked": is_locked(cell), "checksum": meta.get("checksum")}
        wanted[api.SourceCell, meta.grade_id] = kind | text
        if is_solution(cell):
            wanted[api.SolutionCell, meta.grade_id] = {}
        for model, applies in ((api.GradeCell, is_grade), (api.TaskCell, is_task)):
            if applies(cell):
                wanted[model, meta.grade_id] = kind | {"max_score": float(meta.points)}
    rows = [*notebook.source_cells, *notebook.grade_cells, *notebook.solution_cells, *notebook.task_cells]
    for row in rows:
        if (fields := wanted.pop((type(row), row.name), None)) is None:
            for table in (tables.grades, tables.comments):
                db.execute(table.delete().filter_by(cell_id=row.id))
            db.delete(row)
        for field, value in (fields or {}).items():
            setattr(row, field, value)
    db.flush()
    db.add_all([model(name=name, notebook=notebook, **fields) for (model, name), fields in wanted.items()])
