"""Blackboard: its zip of attempts and its Grade Center download."""

import contextlib
import os
import re
from collections import defaultdict
from datetime import datetime

from treegrade.lms.download import DAMAGED, Entry, NamedFile, named_parts
from treegrade.lms.people import Person, person
from treegrade.lms.sheet import Column, Sheet, find_column, find_fields, read_people
from treegrade.lms.table import Table

NAME = "Blackboard"
MAX_RECEIPT = 1_000_000
# The word before the time is "attempt", or its translation.
_ENTRY = re.compile(r"(?P<stem>[^/]+?_[^/]+?)_[^\W\d_]+_(?P<time>\d{4}(?:-\d\d){5})(?:\.txt|_(?P<file>[^/]+))")
_SENDER = re.compile(r"[^:\n]*:(?P<name>.*)\((?P<login>[^()\n]+)\)")
_GRADE = re.compile(
    r"(?P<title>.*?)(?:\[[^\[\]:]*:[^\d\[\]]*(?P<points>\d(?:[\d.,' ]*\d)?)?(?P<display>[^\[\]]*)\])?\s*\|\d+",
    re.DOTALL,
)
_PERCENT = re.compile(r"p(?:er|or|our|ro)[cs]ent|prozent|%", re.IGNORECASE)
_NOT_A_NUMBER = ("Letter", "Text", "Complete/Incomplete")


Receipts = dict[tuple[str, datetime], list[str]]  # The lines of each, by the start of its name and its time.


def read_download(entries: list[Entry]) -> list[NamedFile]:
    named = [(entry, found, time) for entry, found in named_parts(entries, _ENTRY) if (time := _time(found))]
    receipts = {(found["stem"], time): _lines(entry) for entry, found, time in named if not found["file"]}
    students = _students({found["stem"] for _, found, _ in named}, receipts)
    files = [NamedFile(students[found["stem"]], entry, found["file"] or "", time) for entry, found, time in named]
    labelled = {file.entry.path for file in files}
    return files + _mangled([entry for entry in entries if entry.path not in labelled], receipts, students)


def _students(stems: set[str], receipts: Receipts) -> dict[str, Person]:
    """Work out each file's username.

    Titles and usernames both hold underscores, so the receipts say where the title ends, or else the prefix that all
    names share does.
    """
    students, title = {}, os.path.commonprefix(list(stems)).rpartition("_")[0]
    for (stem, _), lines in receipts.items():
        if (said := _SENDER.match(lines[0])) and stem.endswith(f"_{said['login']}"):
            students[stem], title = person(said["name"], login=said["login"]), stem.removesuffix(f"_{said['login']}")
    for stem in stems - set(students):
        login = stem[len(title) + 1 :] if title and stem.startswith(f"{title}_") else stem.rpartition("_")[2]
        students[stem] = person(login=login)
        # The shared prefix may include the start of the usernames. The roster shows where they begin.
        if "_" in title and not receipts:
            students[stem].keys["alias"] = [f"{title.rpartition('_')[2]}_{login}"]
    return students


def _mangled(entries: list[Entry], receipts: Receipts, students: dict[str, Person]) -> list[NamedFile]:
    """Find the files whose names Blackboard mangled.

    Each is listed in its receipt, below the name that the student gave it.
    """
    claims, files = defaultdict(list), []
    for (stem, time), lines in receipts.items():
        values = [line.partition(":")[2].strip() for line in lines]
        for original, stored in zip(values, values[1:], strict=False):
            claims[stored].append((students[stem], original or stored, time))
    for entry in entries:
        fits = claims.get(entry.path.rpartition("/")[2], [])
        if len({who for who, _, _ in fits}) == 1:
            who, filename, time = fits[-1]
            files.append(NamedFile(who, entry, filename, time))
    return files


def _time(found: re.Match[str]) -> datetime | None:
    with contextlib.suppress(ValueError):
        return datetime.strptime(found["time"], "%Y-%m-%d-%H-%M-%S")
    return None


def _lines(receipt: Entry) -> list[str]:
    with contextlib.suppress(*DAMAGED):
        if receipt.size <= MAX_RECEIPT:
            return [line[:500] for line in receipt.read().decode("utf-8-sig", errors="replace").split("\n")]
    return [""]


def read_sheet(table: Table, header: int) -> Sheet | None:
    columns = [
        Column(index, found["title"].strip(), found["points"], _display(found["display"] or ""))
        for index in range(len(table.rows[header]))
        if (found := _GRADE.fullmatch(table.cell(header, index)[:500]))
    ]
    if not columns or columns[0].index == 0 and len(table.rows[header]) == 1:
        return None
    fields = find_fields(table, header)
    if "login" not in fields:  # In another language. The order is the same.
        if columns[0].index < 3:
            return None
        fields = {"last": 0, "first": 1, "login": 2}
    people = {row: each for row, each in read_people(table, header, fields).items() if each.key("login")}
    real = {row: each for row, each in people.items() if not each.key("login").endswith("_previewuser")}
    sheet = Sheet(NAME, table, [header], fields, real, columns, [*fields.values(), *range(columns[0].index)])
    if len(columns) == 1:  # Comments come only with a download of one column.
        sheet.comment = find_column(table, header, "Feedback to Learner", "Feedback to User")
        sheet.comment_format = find_column(table, header, "Feedback Format")
    return sheet


def _display(text: str) -> str:
    """How the column shows a grade, which is also how Blackboard reads one."""
    if _PERCENT.search(text):
        return "percent"
    return text.strip() if text.strip() in _NOT_A_NUMBER else "points"
