"""A roster or grade file: who is on each row, and which columns take grades."""

import re
from dataclasses import dataclass, field
from datetime import datetime

from treegrade.grading.gradebook.due import LmsStatus
from treegrade.lms.people import Person, person, squashed
from treegrade.lms.table import Table

_HEADINGS = {
    "name": "name, full name, student, student name, display name, sortable name, nome completo, nombre completo, "
    "nom complet, vollständiger name, volledige naam, naam, nom, nome, nombre",
    "first": "first name, first, given name, given names, forename, prénom, vorname, voornaam",
    "last": "last name, last, family name, surname, nom de famille, nachname, achternaam, apellido, apellidos, "
    "sobrenome, cognome",
    "login": "username, login, login id, sis login id, net id, user, gebruikersnaam, benutzername",
    "id": "id",
    "number": "student id, student number, student no, id number, sis user id, user id, org defined id, sid, "
    "matrikelnummer",
    "email": "email, email address, mail, student email, e-mail-adresse, courriel, correo",
    "canvas": "canvas user id",
    "alias": "lms user id",
    "team": "team, team name, group, group name, grupo, groupe, gruppe, groep, gruppo",
    "section": "section, sections, section name, section number, course section, section membership, "
    "child course id, groups, lab section, lab group, tutorial group, discussion section, sección, seção, turma, "
    "sektion, sectie, sezione",
}
FIELDS = {squashed(heading): kind for kind, headings in _HEADINGS.items() for heading in headings.split(", ")}
NAMES = ("name", "first", "last")
GROUPINGS = ("team", "section")
_NOTHING = ("-", "n/a", "na", "none", "null", "nan", "#n/a")
_SUMMARY = re.compile(r"(grand|class)?(totals?|average|mean|median|sum)")

Fields = dict[str, int]  # The column of each kind.


@dataclass
class Column:
    index: int
    title: str
    maximum: str | None = None  # As the file has it. None if it has no place for one.
    display: str = "points"  # Or "percent", or the LMS's word for a kind that we cannot fill.


@dataclass
class Sheet:
    lms: str
    table: Table
    headings: list[int]  # The rows above the students that an import needs.
    fields: Fields
    people: dict[int, Person]  # By row.
    columns: list[Column]
    # The columns that an import needs beside the grade. None if it takes the whole file.
    needed: list[int] | None = None
    times: dict[int, datetime] = field(default_factory=dict)  # When each row's work was handed in, with no zone.
    statuses: dict[int, LmsStatus] = field(default_factory=dict)
    comment: int | None = None  # The column of comments for the student.
    comment_format: int | None = None  # Blackboard's column that says whether a comment is HTML.

    def heading(self, column: Column) -> str:
        return self.table.cell(self.headings[0], column.index)


def find_fields(table: Table, header: int) -> Fields:
    fields: Fields = {}
    for index, heading in enumerate(table.rows[header]):
        if kind := FIELDS.get(squashed(heading[:100])):
            fields.setdefault(kind, index)
    if "name" in fields and ("first" in fields) != ("last" in fields):  # As in "Name, Vorname".
        fields["last" if "first" in fields else "first"] = fields.pop("name")
    return fields


def find_column(table: Table, header: int, *headings: str) -> int | None:
    wanted = set(map(squashed, headings))
    return next((index for index, cell in enumerate(table.rows[header]) if squashed(cell[:100]) in wanted), None)


def read_people(table: Table, header: int, fields: Fields) -> dict[int, Person]:
    below, people = range(header + 1, len(table.rows)), {}
    fields = _address_column(table, below, fields) | fields
    for row in below:
        cells = {kind: table.cell(row, column) for kind, column in fields.items()}
        name, first, last = (cells.pop(kind, "") for kind in NAMES)
        team, section = ("" if (cell := cells.pop(kind, "")).lower() in _NOTHING else cell for kind in GROUPINGS)
        keys = {kind: _key(cell) for kind, cell in cells.items() if cell.lower() not in _NOTHING}
        family, comma, given = name.partition(",")
        name = f"{first} {last}" if first and last or not name else f"{given} {family}" if comma else name
        found = person(name, team, section, **keys)
        said = list(filter(None, [found.name, *keys.values()]))
        is_summary = len(said) == 1 and _SUMMARY.fullmatch(squashed(said[0]))
        if squashed("".join(said)) and not is_summary and table.rows[row] != table.rows[header]:
            people[row] = found
    return people


def _address_column(table: Table, rows: range, fields: Fields) -> Fields:
    """Find the column of e-mail addresses by its values, so that its heading can be in any language."""
    for row in rows[:20]:
        for index in range(len(table.rows[row])):
            if index not in fields.values() and re.fullmatch(r"[^@\s]+@[^@\s]+", table.cell(row, index)):
                filled = [cell for each in rows if (cell := table.cell(each, index))]
                # A column whose address repeats holds a tutor's, not the students'.
                return {"email": index} if len(set(filled)) == len(filled) else {}
    return {}


def _key(cell: str) -> str:
    """Without Brightspace's #, or what a spreadsheet adds to a number."""
    return re.sub(r"^(\d+)[.,]0+$", r"\1", cell.removeprefix("#").removeprefix("'").strip())
