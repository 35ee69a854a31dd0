"""nbgrader's gradebook, with tables of our own that nbgrader ignores."""

import secrets
import sqlite3
from contextlib import closing
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from nbgrader import api
from sqlalchemy import (
    JSON,
    URL,
    Column,
    Connection,
    MetaData,
    String,
    Table,
    create_engine,
    event,
    inspect,
    select,
)
from sqlalchemy.schema import SchemaItem

from treegrade.errors import UserError
from treegrade.grading.course.origin import OLD_IMPORT

FORMAT = 2

_nbgrader = api.Base.metadata.tables
students, assignments = _nbgrader["student"], _nbgrader["assignment"]
notebooks, cells, source_cells = _nbgrader["notebook"], _nbgrader["base_cell"], _nbgrader["source_cell"]
submissions, submitted_notebooks = _nbgrader["submitted_assignment"], _nbgrader["submitted_notebook"]
grades, comments = _nbgrader["grade"], _nbgrader["comment"]

_ours = MetaData()


def define_table(name: str, *columns: SchemaItem) -> Table:
    """Declare the table `treegrade_<name>` at the top of any module. A gradebook that lacks it gets it on next use."""
    return Table(f"treegrade_{name}", _ours, *columns)


settings = define_table("setting", Column("key", String(255), primary_key=True), Column("value", JSON))
records = define_table(
    "record",
    Column("id", String(32), primary_key=True),  # Of the submitted notebook.
    Column("fingerprint", String(255)),
    Column("record", JSON),
)
_alembic = Table("alembic_version", MetaData(), Column("version_num", String(32), nullable=False))


class Database:
    """An open gradebook, with one engine for transactions that write and one for those that only read."""

    def __init__(self, url: URL) -> None:
        is_sqlite = url.get_backend_name() == "sqlite"
        options = {"timeout": 60, "isolation_level": None} if is_sqlite else {}
        self.writer = create_engine(url, connect_args=options)
        self.reader = create_engine(url, connect_args=options) if is_sqlite else self.writer
        if is_sqlite:
            # Python's driver would begin the transaction only at the first write, after the reads that it depends on.
            event.listen(self.writer, "begin", lambda db: db.exec_driver_sql("BEGIN IMMEDIATE"))
            event.listen(self.reader, "begin", lambda db: db.exec_driver_sql("BEGIN"))
            event.listen(self.reader, "connect", lambda db, _: db.execute("PRAGMA query_only = ON"))
            # A large class's grades are read in no order, and do not fit in the default 2 MB.
            event.listen(self.reader, "connect", lambda db, _: db.execute("PRAGMA cache_size = -32000"))
        self._tables: set[str] = set()
        self.prepare()

    def prepare(self) -> None:
        """Create what the gradebook lacks. Modules are imported late, so a table may be declared after it opens."""
        declared = set(_ours.tables)
        if declared <= self._tables:
            return
        with self.reader.connect() as db:
            present = set(inspect(db).get_table_names())
            stored = setting(db, "format") if settings.name in present else None
        if stored and stored > FORMAT:
            raise UserError(
                f"{self.writer.url.database} was written by a later treegrade. Upgrade treegrade to open it."
            )
        if stored != FORMAT or not declared <= present:
            with self.writer.begin() as db:
                _bring_up_to_date(db)
        self._tables = declared


def _bring_up_to_date(db: Connection) -> None:
    if not inspect(db).get_table_names():
        _create(db)
    _ours.create_all(db)
    put_setting(db, "format", FORMAT)
    if setting(db, "secret") is None:
        put_setting(db, "secret", secrets.token_hex(16))


def _create(db: Connection) -> None:
    """What nbgrader does for a new gradebook, without needing the `alembic` program on PATH."""
    from alembic.script import ScriptDirectory

    api.Base.metadata.create_all(db)
    _alembic.create(db)
    head = ScriptDirectory(str(Path(api.__file__).with_name("alembic"))).get_current_head()
    db.execute(_alembic.insert().values(version_num=head))


def setting(db: Connection, key: str) -> Any:
    return db.scalar(select(settings.c.value).where(settings.c.key == key))


def put_setting(db: Connection, key: str, value: Any) -> None:
    db.execute(settings.delete().where(settings.c.key == key))
    db.execute(settings.insert().values(key=key, value=value))


def table_names(file: Path) -> set[str]:
    """The tables of an SQLite gradebook, read without creating or changing it."""
    if not file.exists():
        return set()
    with closing(sqlite3.connect(file, timeout=60)) as db:
        return {name for (name,) in db.execute("SELECT name FROM sqlite_master WHERE type = 'table'")}


def has_old_tests(file: Path | None) -> bool:
    """Whether an SQLite gradebook of format 1 has tests that only `treegrade upgrade` can bring up to date."""
    if not file or settings.name not in table_names(file):
        return False
    with closing(sqlite3.connect(file, timeout=60)) as db:
        is_old = db.execute(
            f"SELECT 1 FROM {settings.name} WHERE key = 'format' AND CAST(value AS TEXT) = '1'"
        ).fetchone()
        return bool(is_old) and any(
            OLD_IMPORT.search(text or "") for (text,) in db.execute("SELECT source FROM source_cell")
        )


def back_up(file: Path, copy: Path | None = None) -> Path:
    """Copy the gradebook, by default into backups/ beside it. The copy gets its final name only once it is complete."""
    copy = copy or file.parent / "backups" / f"{file.stem}-{datetime.now(UTC):%Y%m%d-%H%M%S-%f}{file.suffix}"
    copy.parent.mkdir(exist_ok=True)
    partial = copy.with_name(f".{copy.name}.partial")
    with closing(sqlite3.connect(file, timeout=60)) as original, closing(sqlite3.connect(partial)) as backup:
        original.backup(backup)
    return partial.replace(copy)
