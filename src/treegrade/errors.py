"""The package's two expected errors, and messages for errors that the user's machine causes."""

import errno

_RAISE_LIMIT = "raise the limit that `ulimit -f` shows, then run the command again"


class UserError(Exception):
    """Something the instructor can put right. One line: the file, the cause and the next step."""


class Held(Exception):
    """One submission cannot be scored, so it waits for the instructor. The message says why."""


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
