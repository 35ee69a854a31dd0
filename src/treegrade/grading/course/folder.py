"""An nbgrader course folder: its configuration, and where everything in it is."""

import contextlib
import difflib
import logging
import os
from collections.abc import Callable, Collection, Iterator
from functools import cached_property
from pathlib import Path

from filelock import FileLock, Timeout
from jupyter_core.paths import jupyter_config_path
from nbgrader.apps.baseapp import NbGrader
from nbgrader.coursedir import CourseDirectory
from nbgrader.exchange.default import Exchange
from sqlalchemy import Connection, Engine, make_url
from traitlets.config import Config

from treegrade.errors import UserError
from treegrade.grading.course import database, origin
from treegrade.grading.course.settings import Sandbox
from treegrade.sandbox import confine
from treegrade.sandbox.policy import Policy

CONFIG = "nbgrader_config.py"
CHECKS = "checks"
MARKER = ".graded"  # In each autograded folder, with the fingerprint. Work is done only if the gradebook has the same.
_PRIVATE = (CONFIG, CHECKS, origin.FILE, "attempts", "reports", "upload", "deadlines.toml", ".git")

# nbgrader's steps report through logging. Commands say what matters themselves.
quiet = logging.getLogger("treegrade.nbgrader")
quiet.addHandler(logging.NullHandler())
quiet.propagate = False


class Course:
    def __init__(self, config: Config) -> None:
        self.config = config
        self.directory = CourseDirectory(config=config, log=quiet)
        self.root = Path(self.directory.root)
        self.sandbox = Sandbox(config=config)
        self.upgrading = False

    @classmethod
    def open(cls, folder: Path = Path(), upgrading: bool = False) -> "Course":
        """Read the configuration as nbgrader does, but stop if it has an error or the course is out of date."""
        folder = folder.resolve()
        app = NbGrader(log=quiet, raise_config_file_errors=True)
        with contextlib.chdir(folder):
            app.init_syspath()
            for place in (*reversed(jupyter_config_path()), str(folder)):
                try:
                    for config, _ in app._load_config_files(
                        app.config_file_name, place, quiet, raise_config_file_errors=True
                    ):
                        app.update_config(config)
                except Exception as error:
                    cause = f"{type(error).__name__}: {error}"
                    raise UserError(f"{Path(place, CONFIG)} has an error ({cause}). Correct it.") from error
            if unknown := set(app.config.Sandbox) - set(Sandbox.class_trait_names(config=True)):
                raise UserError(f"{CONFIG} sets c.Sandbox.{min(unknown)}, which is not an option. Check its spelling.")
            course = cls(app.config)
        if not course.assignments() and not (course.root / origin.FILE).exists():
            raise UserError(
                f"{folder} is not a course: it has no assignments in {course.directory.source_directory}/. "
                "Change to your course folder, or make one with `treegrade new DIR`."
            )
        course.upgrading = upgrading
        if not upgrading:
            origin.require_upgraded(course.root, course.source_notebooks())
        return course

    def source(self, assignment: str) -> Path:
        return self._path(self.directory.source_directory, ".", assignment)

    def source_notebooks(self) -> list[Path]:
        return [path for name in self.assignments() for path in sorted(self.source(name).glob("*.ipynb"))]

    def release(self, assignment: str) -> Path:
        return self._path(self.directory.release_directory, ".", assignment)

    def checks(self, assignment: str) -> Path:
        return self.root / CHECKS / assignment

    def submitted(self, assignment: str, student: str) -> Path:
        return self._path(self.directory.submitted_directory, student, assignment)

    def autograded(self, assignment: str, student: str) -> Path:
        return self._path(self.directory.autograded_directory, student, assignment)

    def feedback(self, assignment: str, student: str) -> Path:
        return self._path(self.directory.feedback_directory, student, assignment)

    def _path(self, step: str, student: str, assignment: str) -> Path:
        return Path(self.directory.format_path(step, student, assignment))

    def assignments(self) -> list[str]:
        steps = self.directory.source_directory, self.directory.release_directory
        return sorted({name for step in steps for name in self._assignments_in(step)})

    def _assignments_in(self, step: str) -> list[str]:
        names = _folders(self._path(step, ".", "\0"))
        return [name for name in names if any(self._path(step, ".", name).glob("*.ipynb"))]

    def find(self, assignment: str) -> str:
        """The assignment that the user named, also when the shell completed it to a path."""
        known, name = self.assignments(), Path(assignment).name
        if name in known:
            return name
        near = difflib.get_close_matches(name, known, n=1)
        advice = f"Did you mean {near[0]}?" if near else f"Choose from: {', '.join(known)}."
        raise UserError(f"{self.source(name)} is not an assignment. {advice}")

    def handed_in(self, assignment: str, besides: Collection[str] = ()) -> list[str]:
        """The students who have a folder for this assignment in submitted/, without looking for those `besides`."""
        excluded = self.directory.student_id_exclude.split(",")
        return _folders(self.submitted(assignment, "\0"), {*excluded, *besides})

    @property
    def has_exchange(self) -> bool:
        return "root" in self.config.Exchange or "ExchangeFactory" in self.config and bool(self.config.ExchangeFactory)

    @cached_property
    def database_file(self) -> Path | None:
        url = make_url(self.directory.db_url)
        return self.root / url.database if url.get_backend_name() == "sqlite" and url.database else None

    @property
    def backups(self) -> Path:
        return (self.database_file.parent if self.database_file else self.root) / "backups"

    @property
    def db(self) -> Engine:
        """The gradebook, created if the course has none. `with course.db.begin() as db` takes its write lock."""
        self._database.prepare()
        return self._database.writer

    def read(self) -> Connection:
        """`with course.read() as db` sees one state of the gradebook, without the write lock, and cannot write."""
        self._database.prepare()
        return self._database.reader.connect()

    @cached_property
    def _database(self) -> database.Database:
        url = make_url(self.directory.db_url)
        if self.database_file:
            self._refuse_lost_gradebook(self.database_file)
            if not self.upgrading and database.has_old_tests(self.database_file):
                raise origin.outdated(self.root)
            self.database_file.parent.mkdir(parents=True, exist_ok=True)
            url = url.set(database=str(self.database_file))
        return database.Database(url)

    def _refuse_lost_gradebook(self, file: Path) -> None:
        """Stop if there is graded work but its gradebook is gone.

        A new gradebook, which nbgrader may have made already, would look complete but lack the manual marks.
        """
        tables = database.table_names(file)
        if database.settings.name in tables:
            return
        pattern = self.directory.format_path(self.directory.autograded_directory, "*", "*")
        folders = self.root.glob(os.path.relpath(pattern, self.root))
        if any(any(folder.glob(MARKER if tables else "*.ipynb")) for folder in folders):
            backups = sorted(self.backups.rglob(f"{file.stem}*{file.suffix}"), key=os.path.getmtime)
            graded = f"{self.directory.autograded_directory}/"
            raise UserError(
                f"{file} is {'not the one that holds the marks' if tables else 'missing or empty'}, but {graded} has "
                f"graded work. Put it back{f' (the latest backup is {backups[-1]})' if backups else ''}. To start "
                f"again, without the manual marks, move the students' folders out of {graded}."
            )

    @contextlib.contextmanager
    def lock(self, on_wait: Callable[[], object] = lambda: None) -> Iterator[None]:
        """The lock for changing submissions, tests or marks in bulk. It is released when its process ends."""
        beside = self.database_file.parent if self.database_file else self.root
        beside.mkdir(parents=True, exist_ok=True)
        lock = FileLock(beside / ".treegrade.lock")
        try:
            lock.acquire(timeout=0)
        except Timeout:
            on_wait()
            lock.acquire()
        try:
            yield
        finally:
            lock.release()

    def policy(self) -> Policy:
        directory = self.directory
        steps = [getattr(directory, name) for name in directory.trait_names() if name.endswith("_directory")]
        private = [
            self.root,
            *(self.root / step for step in steps),
            *(self.root / name for name in _PRIVATE),
            *([self.database_file] if self.database_file else []),
            self.backups,
            self.config.Exchange.get("root", Exchange.root.default_value),
            Path.home(),
        ]
        readable = [str(self.root / Path(path).expanduser()) for path in self.sandbox.readable]
        return self.sandbox.policy(readable, [str(path) for path in private])

    def trust_own_work(self) -> None:
        """For runs of the instructor's notebooks and simulated students, which need no confinement."""
        if confine.unavailable():
            self.sandbox.confine = False


def _folders(pattern: Path, besides: Collection[str] = ()) -> list[str]:
    """The folder names that match the NUL placeholder in `pattern`. A glob would take three times as long."""
    before, after = str(pattern).split("\0", 1)
    parent, start = os.path.split(before)
    end = after.partition(os.sep)[0]
    try:
        entries = os.listdir(parent)  # noqa: PTH208
    except OSError:
        return []
    names = (entry.removeprefix(start).removesuffix(end) for entry in entries if not entry.startswith("."))
    return sorted({name for name in names if name not in besides and os.path.isdir(f"{before}{name}{after}")})  # noqa: PTH112
