"""All that is needed to grade one assignment, on this machine or another."""

import hashlib
import json
import re
from dataclasses import dataclass
from fnmatch import fnmatch
from functools import cache, cached_property
from pathlib import Path

import nbformat
from nbformat import NotebookNode
from nbgrader.converters import Autograde
from nbgrader.preprocessors import ClearHiddenTests
from sqlalchemy import select
from traitlets.config import Config

import treegrade
from treegrade.errors import UserError
from treegrade.grading.course import database as tables
from treegrade.grading.course.access import policy_for
from treegrade.grading.course.environment import installed
from treegrade.grading.course.folder import Course, quiet
from treegrade.grading.course.master import Master, Question, grade_id, is_fixed, judged_part
from treegrade.judge import library
from treegrade.sandbox.folders import Files
from treegrade.sandbox.policy import Policy

# In checks/<assignment>/. They help to write an assignment, and have no bearing on marks.
SAMPLES_FILE, VARIANTS_FILE = "answers.toml", "variants.py"
# The parts of nbgrader_config.py that bear on marks. Execute's options can be set on its base classes too.
EXECUTE_SECTIONS = ("NotebookClient", "ExecutePreprocessor", "Execute", "ConfinedExecute")
GRADING_SECTIONS = (*EXECUTE_SECTIONS, "Sandbox", "Autograde", "IgnorePattern", "LimitOutput")


@dataclass
class Assignment:
    name: str
    masters: dict[str, Master]
    files: Files  # What ships beside the notebooks.
    editable: list[str]  # Those of the files that students may change.
    config: Config
    policy: Policy
    secret: str
    db_url: str
    checks: Files  # The part of the course's checks/ that its tests can reach.
    dropped: frozenset[tuple[str, str]] = frozenset()  # The keys of questions that were taken out of the maximum.

    @property
    def questions(self) -> list[Question]:
        return [question for master in self.masters.values() for question in master.questions]

    @property
    def points(self) -> float:
        return sum(question.points for question in self.questions if question.key not in self.dropped)

    @property
    def is_judged(self) -> bool:
        return any(master.judged for master in self.masters.values())

    @cached_property
    def tests_digest(self) -> str:
        """Changes with whatever the instructor can change that bears on marks. Prose does not."""
        marked = [
            [
                name,
                grade_id(cell),
                master.sources.get(grade_id(cell), cell.source),
                master.checksums.get(grade_id(cell)),
            ]
            for name, master in self.masters.items()
            for cell in master.cells
            if cell.cell_type == "code"
            or grade_id(cell)
            and not is_fixed(cell)
            or "points" in cell.metadata.get("nbgrader", {})
        ]
        points = [question.points for question in self.questions]
        checks = [digest(self.checks)] if self.checks else []  # Without any, marks stored in format 1 stay current.
        return digest({"": json.dumps([marked, points, *checks]).encode(), **self.files})

    @cached_property
    def grader_digest(self) -> str:
        """Changes with the limits, the pipeline, the installed libraries and treegrade's own marking code."""
        options = [self.config.get(section, {}) for section in GRADING_SECTIONS]
        libraries = installed(self.kernel_names, self.policy)
        described = json.dumps(
            [options, libraries], sort_keys=True, default=lambda value: getattr(value, "__name__", "")
        )
        return digest({"options": described.encode(), "code": _code_digest().encode()})

    @property
    def kernel_names(self) -> set[str]:
        chosen = (self.config.get(section, {}).get("kernel_name") for section in reversed(EXECUTE_SECTIONS))
        override = next(filter(None, chosen), "")
        return {override or master.kernel_name for master in self.masters.values()}


def digest(files: Files) -> str:
    total = hashlib.sha256()
    for name, content in sorted(files.items()):
        total.update(f"{name!a}{len(content)}:".encode())
        total.update(content)
    return total.hexdigest()[:32]


@cache
def _code_digest() -> str:
    package = Path(treegrade.__file__).parent
    marking = (path for part in ("grading", "judge", "sandbox") for path in (package / part).rglob("*.py"))
    return digest({path.relative_to(package).as_posix(): path.read_bytes() for path in marking})


def ignored(course: Course, name: str) -> bool:
    return any(fnmatch(name, pattern) for pattern in course.directory.ignore)


def read_notebook(path: Path) -> NotebookNode:
    """One of the instructor's own notebooks."""
    try:
        return nbformat.reads(path.read_text(encoding="utf-8-sig"), as_version=4)
    except (ValueError, AttributeError, nbformat.ValidationError) as error:
        raise UserError(f"{path} is not a readable notebook. Restore it, or save it again from Jupyter.") from error


def build(
    course: Course, name: str, released: dict[str, NotebookNode], full: dict[str, dict[str, tuple[str, str]]]
) -> Assignment:
    """Make an assignment from its release.

    `full` has the source and checksum of each nbgrader cell, by notebook and grade id.
    """
    hiding = ClearHiddenTests(config=course.config)
    with course.db.begin() as db:
        secret, earlier = tables.setting(db, "secret"), frozenset(tables.setting(db, f"released/{name}") or [])
        rulings = tables.setting(db, f"rulings/{name}") or []
    dropped = frozenset((ruling["notebook"], ruling["question"]) for ruling in rulings if ruling["remedy"] != "full")
    masters = {}
    for title, notebook in sorted(released.items()):
        sources = {cell: source for cell, (source, _) in full[title].items()}
        hidden = {
            cell: judged_part(source, hiding.begin_test_delimeter, hiding.end_test_delimeter)
            for cell, source in sources.items()
        }
        checksums = {cell: checksum for cell, (_, checksum) in full[title].items() if checksum}
        masters[title] = Master(title, notebook, sources, checksums, {k: v for k, v in hidden.items() if v}, earlier)
    editable = autograde(course).exclude_overwriting.get(name, [])
    files = _shipped_files(course, name)
    checks = _checks(course, name, [test for master in masters.values() for test in master.judged.values()])
    policy, db_url = policy_for(course, name), course.directory.db_url
    return Assignment(name, masters, files, editable, course.config, policy, secret, db_url, checks, dropped)


def _checks(course: Course, name: str, tests: list[str]) -> Files:
    """The files of checks/ that this assignment can reach.

    Another assignment's folder is left out unless it is imported, so that an edit there regrades nothing here.
    """
    if not tests:
        return {}
    files = library.read_folder(course.root / library.FOLDER)
    unused = set(course.assignments()) - {name}
    while True:
        kept = {
            path: content
            for path, content in files.items()
            if path.partition("/")[0] not in unused and Path(path).name not in (SAMPLES_FILE, VARIANTS_FILE)
        }
        code = "\n".join([*tests, *(content.decode(errors="replace") for content in kept.values())])
        mention = r"(checks[./]|from \.+|from (checks|\.+) import [\w, (]*)\b({}|{})\b"
        used = {
            other for other in unused if re.search(mention.format(library.python_name(other), re.escape(other)), code)
        }
        if not used:
            return kept
        unused -= used


def autograde(course: Course) -> Autograde:
    """nbgrader's own converter, for the options that the course gives it."""
    return Autograde(coursedir=course.directory, config=course.config, log=quiet)


def _shipped_files(course: Course, name: str) -> Files:
    """The files that ship beside the notebooks. The instructor's links are followed, as nbgrader follows them."""
    folder = course.source(name) if course.source(name).is_dir() else course.release(name)
    paths = (path.relative_to(folder) for path in sorted(folder.rglob("*")) if path.is_file())
    return {
        path.as_posix(): (folder / path).read_bytes()
        for path in paths
        if path.suffix != ".ipynb" and not any(ignored(course, part) for part in path.parts)
    }


def registered_cells(course: Course, name: str) -> dict[str, dict[str, tuple[str, str]]]:
    cells = tables.source_cells
    query = (
        select(tables.notebooks.c.name, cells.c.name, cells.c.source, cells.c.checksum)
        .select_from(tables.assignments.join(tables.notebooks).outerjoin(cells))
        .where(tables.assignments.c.name == name)
    )
    found: dict[str, dict[str, tuple[str, str]]] = {}
    with course.db.begin() as db:
        for notebook, cell, source, checksum in db.execute(query):
            found.setdefault(notebook, {}).update({cell: (source, checksum)} if cell else {})
    return found
