"""Tells which LMS a download or a grade file came from."""

from pathlib import Path

from treegrade.errors import UserError
from treegrade.lms import blackboard, brightspace, canvas, generic, moodle
from treegrade.lms.download import Entry, NamedFile
from treegrade.lms.sheet import Sheet
from treegrade.lms.table import readings

# Canvas's names are the least distinctive, so it comes last.
SYSTEMS = (moodle, blackboard, brightspace, canvas)
TITLE_ROWS = 20


def read_download(entries: list[Entry], forced: str | None = None) -> tuple[str, list[NamedFile]] | None:
    """The LMS that named most of the entries, or else the `forced` one, and the entries that it named."""
    if forced:
        return next(((each.NAME, each.read_download(entries)) for each in SYSTEMS if each.NAME.lower() == forced), None)
    lms, files = max(((system.NAME, system.read_download(entries)) for system in SYSTEMS), key=lambda x: len(x[1]))
    people = {(str(file.who.keys), file.who.name) for file in files}
    # If many names share one number, it is not a student's number.
    is_sound = len({keys for keys, _ in people}) == len(people)
    return (lms, files) if files and len(files) * 3 >= len(entries) and is_sound else None


def read_sheet(path: Path) -> Sheet:
    """Read a roster or grade file. Its headings are the row that says most about the students below it."""
    sheets = []
    for table in readings(path):
        for header in range(min(len(table.rows), TITLE_ROWS)):
            found = (system.read_sheet(table, header) for system in (*SYSTEMS, generic))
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
