"""Keeps a graded submission, so that a kill at any moment leaves work that the next run can see is unfinished."""

import contextlib
import os
from collections.abc import Iterator
from pathlib import Path

import nbformat
from nbgrader.utils import temp_attrs
from sqlalchemy import select

from treegrade.errors import Held
from treegrade.grading.course import database as tables
from treegrade.grading.course.assignment import Assignment, autograde
from treegrade.grading.course.folder import MARKER, Course
from treegrade.grading.gradebook.results import fingerprint
from treegrade.grading.gradebook.writer import Writer
from treegrade.grading.marking import pipeline
from treegrade.grading.marking.marks import Record, read_record
from treegrade.grading.marking.pipeline import Outcome
from treegrade.grading.repair import submitted
from treegrade.grading.repair.matching import Match
from treegrade.grading.repair.rebuild import repair
from treegrade.grading.repair.submitted import Work
from treegrade.sandbox import folders
from treegrade.sandbox.folders import Files


@contextlib.contextmanager
def staged(folder: Path, files: Files, mode: int | None = None) -> Iterator[None]:
    """Write the files aside, and swap them in for `folder` once the block has succeeded."""
    new, old = (folder.with_name(f".{folder.name}.{age}") for age in ("new", "old"))
    for leftover in (new, old):
        folders.remove(leftover)
    try:
        folders.write(new, files)
        for name in files if mode and os.name == "posix" else ():  # Windows cannot replace a read-only file.
            (new / name).chmod(mode or 0)
        yield
        if folder.exists():
            folder.rename(old)
        new.rename(folder)
    finally:
        folders.remove(new)
    folders.remove(old)


class Store:
    def __init__(self, course: Course, assignment: Assignment) -> None:
        self.course, self.assignment = course, assignment
        self.writer = Writer(course, assignment)
        self.converter = autograde(course)
        _, self.later_steps = pipeline.configured_steps(assignment)
        self.unfinished: dict[str, str] = {}  # Marked, but left for the next run to finish, and why.
        own = tables.submitted_notebooks
        query = (
            select(tables.submissions.c.student_id, tables.records.c.fingerprint)
            .select_from(tables.submissions.join(own).outerjoin(tables.records, tables.records.c.id == own.c.id))
            .where(tables.submissions.c.assignment_id == self.writer.assignment_id)
        )
        self.fingerprints: dict[str, set[str | None]] = {}
        with course.db.begin() as db:
            for student, stored in db.execute(query):
                self.fingerprints.setdefault(student, set()).add(stored)

    def refusal(self, student: str) -> str:
        """Why a folder of this name cannot enter the gradebook, if it cannot."""
        if not student.isprintable():
            return "the folder's name is not plain text; rename it"
        if not self.converter.create_student:
            with self.course.db.begin() as db:
                if db.scalar(select(tables.students.c.id).filter_by(id=student)) is None:
                    return "not in the gradebook; add them with `nbgrader db student add`"
        return ""

    def is_done(self, student: str, work: Work) -> bool:
        now, folder = fingerprint(self.assignment, work), self.course.autograded(self.assignment.name, student)
        kept = [MARKER, *(f"{title}.ipynb" for title in self.assignment.masters)]
        if self.fingerprints.get(student) != {now} or not all((folder / name).is_file() for name in kept):
            return False
        return (folder / MARKER).read_bytes() == now.encode()

    def update_receipts(self, student: str, work: Work) -> None:
        """Copy the latest receipts.

        The same work may have been handed in again, and feedback is returned by its receipt.
        """
        folder = self.course.autograded(self.assignment.name, student)
        paths = {name: folder / name for name in work.receipts}
        stale = [name for name, path in paths.items() if not path.is_file() or path.read_bytes() != work.receipts[name]]
        if stale:
            folders.write(folder, {name: work.receipts[name] for name in stale})

    def save(self, student: str, work: Work, outcome: Outcome, final: bool = True) -> None:
        """Store a graded submission. Unless it is `final`, the next run grades the work again."""
        now, folder = fingerprint(self.assignment, work), self.course.autograded(self.assignment.name, student)
        before = self._graded_by_nbgrader(folder) if None in self.fingerprints.get(student, ()) else {}
        files = pipeline.merge(outcome.files, {**work.receipts, MARKER: b""})
        with staged(folder, files, int(str(self.converter.permissions), 8)):
            self.writer.save(student, outcome.records, now, before)
        self.fingerprints[student] = {now}
        try:
            self._run_later_steps(student, folder)
        except Exception as error:
            self.unfinished[student] = f"a step in the course's config failed ({type(error).__name__}: {error!s:.200})"
            return
        self.run_hook("post", student)
        if final:
            folders.write(folder, {MARKER: now.encode()})

    def _graded_by_nbgrader(self, folder: Path) -> dict[str, Record]:
        """The answers to which any manual marks were given, in a course that is new to treegrade."""
        records = {}
        for title, master in self.assignment.masters.items():
            with contextlib.suppress(OSError, Held):
                cells = submitted.parse(
                    title, (folder / f"{title}.ipynb").read_bytes(), self.course.sandbox.notebook_mb
                )
                records[title] = read_record(master, repair(Match(master, cells)))
        return records

    def _run_later_steps(self, student: str, folder: Path) -> None:
        for title in self.assignment.masters if self.later_steps else ():
            resources = pipeline.resources_for(self.assignment, student, title, folder)
            notebook = nbformat.read(folder / f"{title}.ipynb", as_version=4)
            notebook = pipeline.run_steps(self.later_steps, self.assignment, notebook, resources)
            folders.write(folder, {f"{title}.ipynb": nbformat.writes(notebook).encode()})

    def run_hook(self, when: str, student: str) -> None:
        """The course's `pre_convert_hook` or `post_convert_hook`."""
        if getattr(self.converter, f"{when}_convert_hook"):
            folder = self.course.submitted(self.assignment.name, student)
            self.converter.notebooks = sorted(map(str, folder.glob("*.ipynb")))
            with temp_attrs(self.course.directory, assignment_id=self.assignment.name, student_id=student):
                getattr(self.converter, f"run_{when}_convert_hook")()
