"""Brightspace (D2L): its zip of submissions and its grade export."""

import re

from treegrade.lms.dates import read_local_time
from treegrade.lms.download import Entry, NamedFile, named_parts
from treegrade.lms.people import person, squashed
from treegrade.lms.sheet import Column, Sheet, find_fields, read_people
from treegrade.lms.table import Table

NAME = "Brightspace"
_ENTRY = re.compile(
    r"(?P<user>\d+)-(?P<box>\d+)[ _]-[ _](?P<name>[^/]+?)[ _]-[ _]"
    r"(?P<date>(?:(?![ _]-[ _])[^/])*?\d{4}(?:(?![ _]-[ _])[^/])*?)[\s_]"
    r"(?P<hour>\d{1,2})[:_]?(?P<minute>\d\d)(?P<half>[\s_]?[AaPp]\.?\s?[Mm]\.?)?(?:/|[ _]-[ _])(?P<file>.+)"
)
_GRADE = re.compile(
    r"(?P<title>.+?)[\s_]*Points[\s_]?Grade[\s_]*(?:<.*?(?:Max\D{0,10}(?P<points>\d[\d.,]*).*)?>)?", re.IGNORECASE
)


def read_download(entries: list[Entry]) -> list[NamedFile]:
    named = list(named_parts(entries, _ENTRY))
    names = {(found["user"], found["box"]): found["name"].replace("_", " ").split() for _, found in named}
    # Some sites put the username before every name.
    logins = all(len(name) > 2 and not (name[0].istitle() and name[0].isalpha()) for name in names.values())
    lasting = len({user for user, _ in names}) == len(names) > 1  # Then the first number is the student's own.
    files = []
    for entry, found in named:
        name = names[found["user"], found["box"]]
        who = person(
            " ".join(name[logins:]),
            alias=name[0] if logins else "",
            brightspace=found["user"] if lasting else "",
        )
        who.keys["entry"] = [f"{found['user']}-{found['box']}"]
        time = read_local_time(
            f"{found['date']} {found['hour']}:{found['minute']} {found['half'] or ''}".replace("_", " ")
        )
        files.append(NamedFile(who, entry, found["file"], time))
    return files


def read_sheet(table: Table, header: int) -> Sheet | None:
    headings = [squashed(cell[:100]) for cell in table.rows[header]]
    fields = find_fields(table, header)
    needed = [fields[kind] for kind in ("number", "login") if kind in fields]
    if not needed or not {"orgdefinedid", "endoflineindicator"} & set(headings):
        return None
    columns = [
        Column(index, found["title"], found["points"])
        for index in range(len(headings))
        if (found := _GRADE.fullmatch(table.cell(header, index)[:500]))
    ]
    needed += [index for index, heading in enumerate(headings) if heading == "endoflineindicator"]
    people = {row: each for row, each in read_people(table, header, fields).items() if each.keys}
    return Sheet(NAME, table, [header], fields, people, columns, needed)
