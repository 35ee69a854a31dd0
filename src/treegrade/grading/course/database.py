"""nbgrader's gradebook, with two tables of our own that nbgrader ignores."""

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
    Engine,
    MetaData,
    String,
    Table,
    create_engine,
    event,
    inspect,
    select,
)

from treegrade.errors import UserError

FORMAT = 1

_nbgrader = api.Base.metadata.tables
students, assignments = _nbgrader["student"], _nbgrader["assignment"]
notebooks, cells, source_cells = _nbgrader["notebook"], _nbgrader["base_cell"], _nbgrader["source_cell"]
submissions, submitted_notebooks = _nbgrader["submitted_assignment"], _nbgrader["submitted_notebook"]
grades, comments = _nbgrader["grade"], _nbgrader["comment"]

_ours = MetaData()
settings = Table("treegrade_setting", _ours, Column("key", String(255), primary_key=True), Column("value", JSON))
records = Table(
    "treegrade_record",
    _ours,
    Column("id", String(32), primary_key=True),  # Of the submitted notebook.
    Column("fingerprint", String(255)),
    Column("record", JSON),
)
_alembic = Table("alembic_version", MetaData(), Column("version_num", String(32), nullable=False))


def connect(url: URL) -> Engine:
    is_sqlite = url.get_backend_name() == "sqlite"
    engine = create_engine(url, connect_args={"timeout": 60, "isolation_level": None} if is_sqlite else {})
    if is_sqlite:
        # Python's driver would begin only at the first write, after the reads that the write rests on.
        event.listen(engine, "begin", lambda db: db.exec_driver_sql("BEGIN IMMEDIATE"))
    with engine.begin() as db:
        if not inspect(db).get_table_names():
            _create(db)
        _ours.create_all(db)
        if setting(db, "format") is None:
            put_setting(db, "format", FORMAT)
            put_setting(db, "secret", secrets.token_hex(16))
        if setting(db, "format") > FORMAT:
            raise UserError(f"{url.database} was written by a later treegrade. Upgrade treegrade to open it.")
    return engine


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


def back_up(file: Path) -> Path:
    copy = file.parent / "backups" / f"{file.stem}-{datetime.now(UTC):%Y%m%d-%H%M%S-%f}{file.suffix}"
    copy.parent.mkdir(exist_ok=True)
    with closing(sqlite3.connect(file)) as original, closing(sqlite3.connect(copy)) as backup:
        original.backup(backup)
    return copy
