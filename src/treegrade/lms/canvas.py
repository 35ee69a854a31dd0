"""Canvas: its zip of submissions and its gradebook export."""

import re

from treegrade.lms.download import Entry, Piece, named_parts
from treegrade.lms.people import person
from treegrade.lms.sheet import Column, Sheet, find_fields, read_people
from treegrade.lms.table import Table, number

NAME = "Canvas"
# A group's name may end in a small number, and a file's name may start with a large one.
_ENTRY = re.compile(
    r"(?:(?P<name>[^/\s]*?)_)??(?P<late>(?i:late)_)?"
    r"(?:anon_(?P<code>[^_/]+)|(?P<user>[1-9]\d{2,}|[1-9]\d?(?!_\d{3,}_\d{3,}_)))"
    r"_(?:(?P<order>[1-9]\d*)_(?P<file>[^/]+)|(?P<typed>(?:text|link)\.html))"
)
_ASSIGNMENT = re.compile(r"(.*)\((\d+)\)", re.DOTALL)


def read_download(entries: list[Entry]) -> list[Piece]:
    pieces = []
    for entry, found in named_parts(entries, _ENTRY):
        code = found["code"]
        who = person(alias=f"anon-{code}") if code else person(found["name"] or "", canvas=found["user"])
        receipt = {"late": bool(found["late"]), "order": int(found["order"] or 0)}
        pieces.append(Piece(who, entry, found["file"] or found["typed"], receipt=receipt))
    # Each file has an id of its own. Numbers that repeat are something else, such as a date.
    orders = [piece.receipt["order"] for piece in pieces if piece.receipt["order"]]
    return pieces if len(set(orders)) == len(orders) else []


def read_sheet(table: Table, header: int) -> Sheet | None:
    fields, headings = find_fields(table, header), [cell.strip().lower() for cell in table.rows[header]]
    titles = {index: found[1].strip() for index in range(len(headings)) if (found := _title(table, header, index))}
    if "id" not in fields or not ("sis login id" in headings or "section" in headings and titles):
        return None
    fields["canvas"] = fields.pop("id")
    people = {row: each for row, each in read_people(table, header, fields).items() if each.key("canvas").isdecimal()}
    above = [row for row in range(header + 1, min(people, default=0)) if any(table.rows[row])]
    columns = []
    for index, title in titles.items():
        points = (number(table.cell(row, index)) for row in above)
        columns.append(Column(index, title, next(filter(None, points), None)))
    identity = ("integration id", "root account", "section")
    needed = [*fields.values(), *(index for index, heading in enumerate(headings) if heading in identity)]
    real = {row: each for row, each in people.items() if each.name != "Test Student"}
    return Sheet(NAME, table, [header, *above], fields, real, columns, needed)


def _title(table: Table, header: int, index: int) -> re.Match[str] | None:
    return _ASSIGNMENT.fullmatch(table.cell(header, index))
