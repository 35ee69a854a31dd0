"""Tells which LMS a download or a grade file came from."""

from pathlib import Path

from treegrade.errors import UserError
from treegrade.lms import blackboard, brightspace, canvas, moodle, plain
from treegrade.lms.download import Entry, Piece
from treegrade.lms.sheet import Sheet
from treegrade.lms.table import readings

# Canvas's names are the least distinctive, so it comes last.
SYSTEMS = (moodle, blackboard, brightspace, canvas)
TITLE_ROWS = 20


def read_download(entries: list[Entry]) -> tuple[str, list[Piece]] | None:
    """The LMS that named most of the entries, and the entries that it named."""
    lms, pieces = max(((system.NAME, system.read_download(entries)) for system in SYSTEMS), key=lambda x: len(x[1]))
    people = {(str(piece.who.keys), piece.who.name) for piece in pieces}
    # Many names under one number would mean that it is no student's number.
    is_sound = len({keys for keys, _ in people}) == len(people)
    return (lms, pieces) if pieces and len(pieces) * 3 >= len(entries) and is_sound else None


def read_sheet(path: Path) -> Sheet:
    """Of all the rows that could be the headings, the one that says most about the students below it."""
    sheets = []
    for table in readings(path):
        for header in range(min(len(table.rows), TITLE_ROWS)):
            found = (system.read_sheet(table, header) for system in (*SYSTEMS, plain))
            if (sheet := next(filter(None, found), None)) and sheet.people:
                if sheet.lms:
                    return sheet
                sheets.append(sheet)
    if not sheets:
        raise UserError(
            f"{path} lists no students that can be read. Give your LMS's grade export, or a list "
            "whose first row has headings such as name, username, id or email."
        )
    return max(sheets, key=lambda sheet: (len(sheet.fields), len(sheet.people)))
