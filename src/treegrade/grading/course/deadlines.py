"""deadlines.toml: due dates, the late policy and extensions."""

import contextlib
import difflib
import math
import tomllib
from dataclasses import dataclass, field
from datetime import UTC, date, datetime, time, timedelta, tzinfo
from typing import Any
from zoneinfo import ZoneInfo, available_timezones

from filelock import FileLock

from treegrade.errors import UserError
from treegrade.grading.course.folder import Course

FILE = "deadlines.toml"
POLICY = ("percent_per_day", "grace_minutes")
MAX_DAYS = 3660

Extension = datetime | timedelta  # A new due date, or extra time.


@dataclass
class Deadline:
    """What the file says about one assignment."""

    zone: tzinfo | None = None
    due: datetime | None = None
    percent_per_day: float | None = None  # None leaves the penalty to nbgrader's plugin.
    grace: timedelta = timedelta()
    extensions: dict[str, Extension] = field(default_factory=dict)
    days_late: dict[str, float] = field(default_factory=dict)

    def lateness(self, handed_in: datetime, due: datetime) -> timedelta:
        """How late the work is: zero within the grace period.

        Days are calendar days, so a change of clocks costs nobody a day.
        """
        late = handed_in.astimezone(UTC) - due.astimezone(UTC)
        if late <= self.grace:
            return timedelta()
        zone = self.zone or UTC
        return handed_in.astimezone(zone) - due.astimezone(zone) if late > timedelta(hours=2) else late


def read_deadline(course: Course, assignment: str) -> Deadline:
    return _parse(course, assignment, _text(course))


def write_extension(
    course: Course, assignment: str, student: str, extension: Extension | str | None, replacing: list[str]
) -> None:
    """Remove the extensions under the names in `replacing`, and add this one. The rest of the file stays as it is."""
    import tomlkit

    path = (course.root / FILE).resolve()
    with FileLock((course.database_file or path).with_name(".deadlines.lock")):
        document: Any = tomlkit.parse(_text(course))
        if extension is not None:
            section = document.setdefault(assignment, tomlkit.table(is_super_table=True))
            if "extensions" not in section:
                section["extensions"] = {}
        for name in replacing:
            _remove(document[assignment]["extensions"], name)
        if extension is not None:
            document[assignment]["extensions"][student] = _as_written(extension)
        _parse(course, assignment, text := document.as_string())  # A mistake is refused before the file changes.
        draft = path.with_name(f".{FILE}.new")
        draft.write_bytes(text.encode())
        draft.replace(path)


def _remove(table: Any, name: str) -> None:
    if name in table:
        del table[name]
    for key in [key for key in table if name.startswith(f"{key}.") and isinstance(table[key], dict)]:
        _remove(table[key], name.removeprefix(f"{key}."))
        if not table[key]:
            del table[key]


def _as_written(extension: Extension | str) -> str | float:
    if isinstance(extension, datetime):
        return extension.isoformat(" ", "minutes")
    try:
        days = extension / timedelta(days=1) if isinstance(extension, timedelta) else float(extension)
    except ValueError:
        return str(extension).strip().replace("T", " ")
    return int(days) if days.is_integer() else days


def _text(course: Course) -> str:
    path = course.root / FILE
    try:
        return path.read_bytes().decode("utf-8-sig") if path.exists() else ""
    except UnicodeDecodeError as error:
        raise UserError(f"{path} cannot be read: {error}. Save it as UTF-8.") from None


def _parse(course: Course, assignment: str, text: str) -> Deadline:
    try:
        settings = tomllib.loads(text)
    except (ValueError, RecursionError) as error:
        advice = 'Put quotes round dates and full names: due = "2031-03-03 23:59".'
        raise UserError(f"{course.root / FILE} cannot be read: {error}. {advice}") from None
    names = course.assignments() if settings else []
    _check_keys(settings, "", ["timezone", *POLICY, *names])
    zone = _zone(settings.get("timezone"))
    # Every section is read, so that a mistake shows on the day it is made.
    return {name: _section(settings, name, zone) for name in [*names, assignment]}[assignment]


def _section(settings: dict[str, Any], name: str, zone: ZoneInfo | None) -> Deadline:
    own = _table(settings, name)
    _check_keys(own, f"{name}.", ["due", *POLICY, "extensions", "days_late"])
    policy, deadline = settings | own, Deadline(zone)
    if "due" in own:
        deadline.due = _moment(own["due"], f"{name}.due", zone)
        deadline.zone = deadline.due.tzinfo
    if "percent_per_day" in policy:
        deadline.percent_per_day = _number(policy["percent_per_day"], "percent_per_day", 100)
    deadline.grace = timedelta(minutes=_number(policy.get("grace_minutes", 0), "grace_minutes", MAX_DAYS * 1440))
    for student, value in _by_student(_table(own, "extensions")).items():
        where = f"the extension for {student} in {name}"
        is_days = isinstance(value, int | float)
        deadline.extensions[student] = (
            timedelta(days=_number(value, where, MAX_DAYS)) if is_days else _moment(value, where, zone)
        )
    for student, value in _by_student(_table(own, "days_late")).items():
        deadline.days_late[student] = _number(value, f"days_late for {student} in {name}", MAX_DAYS)
    return deadline


def _wrong(problem: str, advice: str) -> UserError:
    return UserError(f"{FILE}: {problem}. {advice}")


def _check_keys(table: dict[str, Any], prefix: str, known: list[str]) -> None:
    for key in (key for key in table if key not in known):
        near = difflib.get_close_matches(key.lower(), known, n=1)
        advice = f"Did you mean {near[0]}?" if near else f"Here it can have: {', '.join(known)}."
        raise _wrong(f"{prefix}{key} is not a setting or an assignment", advice)


def _table(parent: dict[str, Any], key: str) -> dict[str, Any]:
    if not isinstance(table := parent.get(key, {}), dict):
        raise _wrong(f"{key} is not a section", "Write it in square brackets, with its settings on the lines below.")
    return table


def _by_student(table: dict[str, Any], prefix: str = "") -> dict[str, Any]:
    """Flatten the table to one value for each student.

    TOML reads an id such as mara.quill as a table within a table.
    """
    flat = {}
    for key, value in table.items():
        flat.update(_by_student(value, f"{prefix}{key}.") if isinstance(value, dict) else {prefix + key: value})
    return flat


def _zone(name: Any) -> ZoneInfo | None:
    if name is None:
        return None
    with contextlib.suppress(KeyError, ValueError, OSError):
        return ZoneInfo(str(name))
    near = difflib.get_close_matches(str(name).title(), available_timezones(), n=1) or ["Europe/Lisbon"]
    raise _wrong(f'"{name}" is not a time zone', f'Use a name such as "{near[0]}".')


def _number(value: Any, where: str, most: float) -> float:
    with contextlib.suppress(ValueError):
        if math.isfinite(number := float(str(value))) and 0 <= number <= most:
            return number
    raise _wrong(f"{where} is {value!r}", f"Make it a number from 0 to {most:,}.")


def _moment(value: Any, where: str, zone: ZoneInfo | None) -> datetime:
    """Read a due date. A date with no time means the end of that day."""
    text = str(value).strip()
    try:
        is_date = len(text) <= len("2031-03-03")
        moment = datetime.combine(date.fromisoformat(text), time.max) if is_date else datetime.fromisoformat(text)
    except ValueError:
        raise _wrong(f"{where} is {text!r}", 'Write it as "2031-03-03 23:59", year first.') from None
    if not (moment.tzinfo or zone):
        raise _wrong(f"{where} has no time zone", 'Add a first line such as timezone = "America/New_York".')
    moment = to_end_of_minute(moment)
    return moment.astimezone(zone) if moment.tzinfo and zone else moment.replace(tzinfo=moment.tzinfo or zone)


def to_end_of_minute(due: datetime) -> datetime:
    """Whoever sets a time such as 23:59 means the end of the day or hour, so work sent in that minute is on time."""
    return due.replace(second=59, microsecond=999_999) if (due.minute, due.second) == (59, 0) else due
