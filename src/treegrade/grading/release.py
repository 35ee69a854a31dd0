"""From source/ to release/, the gradebook and the exchange, only if the tests hold up."""

import contextlib
from dataclasses import dataclass, field
from pathlib import Path

from nbgrader.auth import Authenticator
from nbgrader.exchange import ExchangeError, ExchangeFactory
from nbgrader.utils import temp_attrs
from sqlalchemy import select

from treegrade.errors import UserError
from treegrade.grading.authoring import vetting
from treegrade.grading.course import database as tables
from treegrade.grading.course.assignment import Assignment, read_notebook, registered_cells
from treegrade.grading.course.compile import Compiled, compile_source, register
from treegrade.grading.course.folder import CONFIG, Course, quiet
from treegrade.grading.course.master import text_digest
from treegrade.grading.gradebook.store import staged


@dataclass
class Released:
    assignment: Assignment
    warnings: list[str] = field(default_factory=list)
    backup: Path | None = None


def release(course: Course, name: str, check: bool = True, publish: bool = True) -> Released:
    """Compile, validate and install an assignment. Without `publish`, the exchange is left alone."""
    compiled = compile_source(course, name)
    released = Released(assignment := compiled.assignment(course, name))
    if check:
        released.warnings = vetting.vet(course, assignment)
    released.backup = install(course, name, compiled)
    vetting.remember_answer_key(course, assignment)
    if publish and course.has_exchange:
        through_exchange(course, name, "ReleaseAssignment", force=True)
    return released


def install(course: Course, name: str, compiled: Compiled) -> Path | None:
    """Replace the release and the gradebook's copy together. Returns the gradebook's backup, if it needed one."""
    stored = {
        title: {cell: digest for cell, (_, digest) in cells.items()}
        for title, cells in registered_cells(course, name).items()
    }
    masters = compiled.assignment(course, name).masters
    changed = stored != {title: {cell: m.checksums.get(cell) for cell in m.sources} for title, m in masters.items()}
    backup = None
    if changed and course.database_file and _has_marks(course, name):
        backup = tables.back_up(course.database_file)
    _remember_texts(course, name)
    with staged(course.release(name), compiled.files):
        register(course, name, compiled)
    return backup


def _remember_texts(course: Course, name: str) -> None:
    """Store digests of the cells of the release that is being replaced.

    Students still have it, and its cells must not be taken for their answers.
    """
    texts = set()
    for path in course.release(name).glob("*.ipynb"):
        with contextlib.suppress(UserError):
            texts |= {text_digest(cell.source) for cell in read_notebook(path).cells}
    with course.db.begin() as db:
        tables.put_setting(db, f"released/{name}", sorted(texts.union(tables.setting(db, f"released/{name}") or [])))


def _has_marks(course: Course, name: str) -> bool:
    query = select(tables.submissions.c.id).join(tables.assignments).where(tables.assignments.c.name == name)
    with course.db.begin() as db:
        return db.scalar(query.limit(1)) is not None


def through_exchange(course: Course, name: str, action: str, **options: object) -> None:
    """Run one of nbgrader's exchange commands, such as "ReleaseFeedback"."""
    common = {"config": course.config, "log": quiet}
    command = getattr(ExchangeFactory(**common), action)
    course.db  # noqa: B018  (nbgrader would need `alembic` on PATH to create the gradebook)
    with temp_attrs(course.directory, assignment_id=name), contextlib.chdir(course.root):
        try:
            command(coursedir=course.directory, authenticator=Authenticator(**common), **common, **options).start()
        except ExchangeError as error:
            raise UserError(f"The exchange refused: {error}. Check c.Exchange.root in {CONFIG}.") from error
