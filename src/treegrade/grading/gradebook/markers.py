"""The people who help to mark, each with the secret of their link."""

import secrets

from treegrade.errors import UserError
from treegrade.grading.course.database import put_setting, setting
from treegrade.grading.course.folder import Course

INSTRUCTOR = "Instructor"
MAX_NAME = 60
_SETTING = "markers"


def markers(course: Course) -> dict[str, str]:
    """The token of each marker's link, by their name."""
    with course.db.begin() as db:
        return setting(db, _SETTING) or {}


def add_marker(course: Course, name: str) -> str:
    """Returns the token of their link."""
    name = " ".join(name.split())
    if not name or len(name) > MAX_NAME or not name.isprintable():
        raise UserError(f"A marker needs a name of 1 to {MAX_NAME} characters.")
    with course.db.begin() as db:
        known = setting(db, _SETTING) or {}
        if name.casefold() in map(str.casefold, (INSTRUCTOR, *known)):
            raise UserError(f"The name {name} is taken. Marks are recorded by name, so choose another.")
        token = secrets.token_urlsafe(24)
        put_setting(db, _SETTING, known | {name: token})
    return token


def withdraw_marker(course: Course, name: str) -> None:
    """Their link stops working at once. The marks that they gave stay."""
    with course.db.begin() as db:
        known = setting(db, _SETTING) or {}
        put_setting(db, _SETTING, {other: token for other, token in known.items() if other != name})
