"""Command line: arguments, progress and exit codes. Each command imports its heavy parts when it runs."""

import atexit
import errno
import gc
import io
import os
import sys
from importlib import import_module
from typing import Any

import click

from treegrade.errors import UserError

COMMANDS = [
    "demo",
    "new",
    "upgrade",
    "desk",
    "add",
    "variants",
    "release",
    "collect",
    "grade",
    "review",
    "feedback",
    "report",
    "export",
    "send",
    "live",
]
_RAISE_LIMIT = "raise the limit that `ulimit -f` shows, then run the command again"


class Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return COMMANDS

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        return getattr(import_module(f"{__name__}.{cmd_name}"), cmd_name) if cmd_name in COMMANDS else None

    def main(self, *args: Any, **kwargs: Any) -> Any:
        # Windows encodes redirected output in a code page that lacks most of the world's names.
        if isinstance(sys.stdout, io.TextIOWrapper):
            sys.stdout.reconfigure(errors="backslashreplace")
        return super().main(*args, **kwargs)

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except BrokenPipeError:
            raise
        except Exception as error:
            if message := explain(error):
                from treegrade.cli.output import printable

                raise click.ClickException(printable(message)) from error
            raise


def explain(error: Exception) -> str | None:
    """One line for an error that is about the user's files or machine. Any other is a fault of ours."""
    import sqlite3

    from sqlalchemy.exc import DBAPIError
    from traitlets import TraitError

    if isinstance(error, UserError):
        return str(error)
    if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT):
        where = f" while writing {error.filename}" if error.filename else ""
        return f"The disk is full{where}. Nothing is lost: free some space, then run the command again."
    if isinstance(error, OSError) and error.errno == errno.EFBIG:
        return f"{error.filename or 'A file'} would pass the limit on a file's size. Nothing is lost: {_RAISE_LIMIT}."
    if isinstance(error, OSError) and error.filename:
        return f"{error.filename}: {error.strerror}. Check the path and its permissions, then try again."
    if isinstance(error, TraitError):
        return f"nbgrader_config.py has a bad value. {error} Correct it."
    if isinstance(error, DBAPIError):
        return _explain_database(error.orig)
    if isinstance(error, sqlite3.Error):
        return _explain_database(error)
    return None


def _explain_database(error: BaseException | None) -> str:
    if "disk I/O" in str(error) or "disk is full" in str(error):
        return f"The gradebook cannot be written: {error}. Free some space, or {_RAISE_LIMIT}."
    return f"The gradebook cannot be used: {error}. Check gradebook.db, or restore a backup, then try again."


@click.group(cls=Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="treegrade")
def main() -> None:
    """Release, collect and grade notebooks. Run the commands in your course folder.

    New here? `treegrade demo` shows the whole cycle on a simulated class.
    """
    # Work is spread over processes, and threads within each would only compete.
    for variable in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"):
        os.environ.setdefault(variable, "1")
    # jsonschema would build this optional grammar of web addresses as it loads: half of nbgrader's start-up.
    sys.modules.setdefault("rfc3987_syntax", None)  # type: ignore[arg-type]
    # Nor is it worth searching the libraries' objects for garbage, again and again, and once more at exit.
    gc.set_threshold(50_000)
    atexit.register(gc.freeze)
