"""Canvas: its zip of submissions and its gradebook export."""

import re
from collections import defaultdict

from treegrade.lms.download import Entry, NamedFile, named_parts
from treegrade.lms.people import person
from treegrade.lms.sheet import Column, Sheet, find_fields, read_people
from treegrade.lms.table import Table

NAME = "Canvas"
# A group's name may end in a small number, and a file's name may start with a large one.
_ENTRY = re.compile(
    r"(?:(?P<name>[^/\s]*?)_)??(?P<late>(?i:late)_)?"
    r"(?:anon_(?P<code>[^_/]+)|(?P<user>[1-9]\d{2,}|[1-9]\d?(?!_\d{3,}_\d{3,}_)))"
    r"_(?:(?P<order>[1-9]\d*)_(?P<file>[^/]+)|(?P<typed>(?:text|link)\.html))"
)
_IDENTITY = {"integration id", "root account", "section"}
_ASSIGNMENT = re.compile(r"(.*)\((\d+)\)", re.DOTALL)


def read_download(entries: list[Entry]) -> list[NamedFile]:
    files = []
    for entry, found in named_parts(entries, _ENTRY):
        code = found["code"]
        who = person(alias=f"anon-{code}") if code else person(found["name"] or "", canvas=found["user"])
        receipt = {"late": bool(found["late"]), "order": int(found["order"] or 0)}
        files.append(NamedFile(who, entry, found["file"] or found["typed"], receipt=receipt))
    return _with_groups(files)


def _with_groups(files: list[NamedFile]) -> list[NamedFile]:
    """Read the names as those of a group assignment, where a file's id repeats for each member.

    Empty if other numbers repeat, such as a date.
    """
    copies = defaultdict(list)
    for file in (file for file in files if file.receipt["order"]):
        copies[file.receipt["order"]].append(file)
    if any(len({(file.filename, file.entry.size) for file in same}) > 1 for same in copies.values()):
        return []
    for same in (same for same in copies.values() if len(same) > 1):
        for file in same:
            file.receipt["team"] = same[0].who.name or "a group"
    return files


def read_sheet(table: Table, header: int) -> Sheet | None:
    fields, headings = find_fields(table, header), [cell.strip().lower() for cell in table.rows[header]]
    titles = _titles(table, header)
    if "id" not in fields or not ("sis login id" in headings or "section" in headings and titles):
        return None
    fields["canvas"] = fields.pop("id")
    people = {row: each for row, each in read_people(table, header, fields).items() if each.key("canvas").isdecimal()}
    above = [row for row in range(header + 1, min(people, default=0)) if any(table.rows[row])]
    columns = _columns(table, titles, above)
    needed = [*fields.values(), *(headings.index(each) for each in _IDENTITY.intersection(headings))]
    real = {row: each for row, each in people.items() if each.name != "Test Student"}
    return Sheet(NAME, table, [header, *above], fields, real, columns, needed)


def _titles(table: Table, header: int) -> dict[int, str]:
    """The assignments' titles, by column."""
    found = (_ASSIGNMENT.fullmatch(table.cell(header, index)) for index in range(len(table.rows[header])))
    return {index: each[1].strip() for index, each in enumerate(found) if each}


def _columns(table: Table, titles: dict[int, str], above: list[int]) -> list[Column]:
    """The grade columns.

    Their maximums are in the row `above` the students that is indented, says "points" or has numbers.
    """
    rows = [row for row in above if table.rows[row][0].startswith("  ") or "point" in table.cell(row, 0).lower()]
    maximums = rows[-1:] or [row for row in above if any(table.number(table.cell(row, index)) for index in titles)][:1]
    return [Column(index, title, *(table.cell(row, index) for row in maximums)) for index, title in titles.items()]
