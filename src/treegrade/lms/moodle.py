"""Moodle: its download of submissions, its offline grading worksheet and its zip of feedback files."""

import re
from datetime import UTC, datetime, tzinfo
from pathlib import Path

from treegrade.errors import UserError
from treegrade.grading.course import Course
from treegrade.grading.receipt import Receipt, clocked, read_receipt, receipt_files
from treegrade.lms import attempts
from treegrade.lms.dates import read_clock
from treegrade.lms.download import Entry, Piece, named_parts
from treegrade.lms.handout import upload_path, write_zip
from treegrade.lms.people import person, squashed
from treegrade.lms.sheet import Column, Sheet, find_fields, read_people
from treegrade.lms.table import Table, number
from treegrade.sandbox import folders

NAME = "Moodle"
_ENTRY = re.compile(r"(?P<prefix>[^/]*?)_(?P<number>\d+)_assignsubmission_(?:file|onlinetext)(?:_?/|_)(?P<file>.+)")
_IDENTIFIER = re.compile(r"([^\W\d_][^\d@]{1,30}?)\s*(\d+)")  # "Participant 5501", in any language.


def read_download(entries: list[Entry]) -> list[Piece]:
    named = list(named_parts(entries, _ENTRY))
    prefixes = {found["prefix"] for _, found in named}
    anonymous = len(prefixes) == 1 and (len({f["number"] for _, f in named}) > 2 or "Participant" in min(prefixes))
    pieces = []
    for entry, found in named:
        name, _, alias = ("" if anonymous else found["prefix"]).partition("_")
        who = person(name, moodle=found["number"], alias=alias, entry=found["number"])
        folder = f"{found['prefix']}_{found['number']}_assignsubmission_file_"
        pieces.append(Piece(who, entry, found["file"], receipt={"participant": found["number"], "folder": folder}))
    return pieces


def read_sheet(table: Table, header: int) -> Sheet | None:
    """The worksheet's headings are translated, so its columns are found by what they hold."""
    below = [row for row in range(header + 1, len(table.rows)) if any(table.rows[row])]
    width = range(len(table.rows[header]))
    if not below or sum(bool(table.cell(header, index)) for index in width) < 4:
        return None
    fields, headings = find_fields(table, header), [squashed(table.cell(header, index)[:100]) for index in width]
    start = headings.index("identifier") if "identifier" in headings else next(i for i in width if headings[i])
    ids = {row: found for row in below if (found := _IDENTIFIER.fullmatch(table.cell(row, start)))}
    if below[0] not in ids or len({found[1] for found in ids.values()}) > 1 or start in fields.values():
        return None
    values = {index: [table.cell(row, index) for row in ids] for index in width}
    constant = [index for index in width[1:] if len(set(values[index])) == 1 and number(values[index][0])]
    most = headings.index("maximumgrade") if "maximumgrade" in headings else max(constant, default=None)
    if most is None and "identifier" not in headings:
        return None
    after = width[most or start :]
    dated = [index for index in after if all(v in ("", "-") or read_clock(v) for v in values[index][:20])]
    times = next((i for i in width if headings[i] == "lastmodifiedsubmission"), min(dated, default=None))
    if "name" not in fields and start + 1 in width and len(set(values[start + 1])) > len(ids) / 2:
        fields["name"] = start + 1
    named = read_people(table, header, fields)
    people = {row: named.get(row) or person() for row in ids}
    for row, each in people.items():
        each.keys["moodle"] = [ids[row][2]]
        if ids[row][1] in each.name or len(people) > 2 and len(set(values.get(fields.get("name", -1), []))) == 1:
            each.name = ""  # Marking is anonymous.
    columns = []
    if most is not None:
        grade = headings.index("grade") if "grade" in headings else most - 1
        columns.append(Column(grade, table.cell(header, grade), number(values[most][0])))
    clocks = {row: clock for row in ids if (clock := read_clock(table.cell(row, times)))}
    return Sheet(NAME, table, [header], fields, people, columns, clocks=clocks)


def receipts(course: Course, name: str) -> dict[str, Receipt]:
    """Of the students whose work came from Moodle."""
    found = ((student, read_receipt(course.submitted(name, student))) for student in course.handed_in(name))
    return {student: receipt for student, receipt in found if receipt.get("lms") == NAME}


def check_worksheet(course: Course, name: str, sheet: Sheet, path: Path) -> None:
    """A worksheet does not name its assignment, but its participant numbers are that assignment's alone."""
    listed = {key for each in sheet.people.values() for key in (each.key("moodle"), squashed(each.team))}
    own = receipts(course, name).values() if sheet.lms == NAME else ()
    if own and not any({each["participant"], _sender(each)} & listed for each in own):
        raise UserError(f"{path} is another assignment's worksheet. Download the one for {name} from Moodle.")


def _sender(receipt: Receipt) -> str:
    """A group's work bears the group's name, and a number that is no participant's."""
    return squashed(receipt["folder"].partition("_")[0]) or "nobody"


def stamp(course: Course, name: str, sheet: Sheet, zone: tzinfo | None, fresh: bool) -> set[str]:
    """Give collected work its time from the worksheet, since the zip has none.

    Unless the zip is as `fresh` as the worksheet, returns the students who have handed in again since it was collected.
    """
    clocks = {}
    for row, clock in sheet.clocks.items():
        clocks[sheet.people[row].key("moodle")] = clocks[squashed(sheet.people[row].team)] = clock
    again, now = set(), datetime.now(UTC)
    for student, receipt in receipts(course, name).items():
        found = clocks.get(_sender(receipt), clocks.get(receipt["participant"]))
        if not found or found.isoformat() == receipt.get("clock"):
            continue
        stamped, when = clocked(receipt, found, zone)
        if not fresh and datetime.fromisoformat(receipt["collected"]) < when <= now:
            again.add(student)
            continue
        kept = [each.folder for each in attempts.kept(course, name, student) if each.number == receipt.get("attempt")]
        for folder in (*kept, course.submitted(name, student)):
            folders.write(folder, receipt_files(stamped, when))
    return again


def write_feedback_zip(course: Course, name: str) -> Path | None:
    """The feedback pages, as "Upload multiple feedback files in a zip" takes them. None if no work came from Moodle."""
    pages = {
        f"{receipt['folder']}/{page.name}": page
        for student, receipt in receipts(course, name).items()
        for page in sorted(course.feedback(name, student).glob("*.html"))
    }
    return write_zip(upload_path(course, f"{name}-feedback.zip"), pages.items()) if pages else None
