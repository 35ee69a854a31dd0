"""Moodle: its download of submissions, its offline grading worksheet and its zip of feedback files."""

import re
from datetime import UTC, datetime, tzinfo
from pathlib import Path

from treegrade.errors import UserError
from treegrade.grading.course.folder import Course
from treegrade.grading.repair.receipt import Receipt, clocked, read_receipt, receipt_files
from treegrade.lms.dates import read_clock
from treegrade.lms.download import Entry, Piece, named_parts
from treegrade.lms.handout import upload_path, write_zip
from treegrade.lms.people import person, squashed
from treegrade.lms.sheet import Column, Fields, Sheet, find_fields, read_people
from treegrade.lms.table import Table, number
from treegrade.sandbox import folders

NAME = "Moodle"
_ENTRY = re.compile(r"(?P<prefix>[^/]*?)_(?P<number>\d+)_assignsubmission_(?:file|onlinetext)(?:_?/|_)(?P<file>.+)")
_IDENTIFIER = re.compile(r"([^\W\d_][^\d@]{1,30}?)\s*(\d+)")  # "Participant 5501", in any language.
_DATE = re.compile(r"-?|.{0,50}\d{4}.{1,30}\d[:.h]\d\d.{0,10}")


def read_download(entries: list[Entry]) -> list[Piece]:
    named = list(named_parts(entries, _ENTRY))
    prefixes = {found["prefix"] for _, found in named}
    anonymous = len(prefixes) == 1 and (len({f["number"] for _, f in named}) > 2 or "Participant" in min(prefixes))
    pieces = []
    for entry, found in named:
        # Some sites add a username or an address, which has no space in it.
        name, alias, *_ = sorted(
            [*("" if anonymous else found["prefix"]).split("_"), ""], key=lambda part: " " not in part
        )
        who = person(name, moodle=found["number"], alias=alias, entry=found["number"])
        folder = f"{found['prefix']}_{found['number']}_assignsubmission_file_"
        pieces.append(Piece(who, entry, found["file"], receipt={"participant": found["number"], "folder": folder}))
    return pieces


def read_sheet(table: Table, header: int) -> Sheet | None:
    """The worksheet's headings are translated, so where they are not English its columns are found by their values."""
    headings = {squashed(table.cell(header, index)[:100]): index for index in range(len(table.rows[header]))}
    if len(headings) < 4:
        return None
    fields = find_fields(table, header)
    identifier, ids = _identifiers(table, header, fields)
    values = {index: [table.cell(row, index) for row in ids] for index in sorted(headings.values())}
    dated = [index for index, cells in values.items() if any(cells) and all(map(_DATE.fullmatch, cells[:20]))]
    if not ids or "identifier" not in headings and len(dated) < 2:
        return None
    following = values.get(identifier + 1, [])
    if "name" not in fields and len(set(following)) > len(ids) / 2 and not re.search(r"[\d@]", following[0]):
        fields["name"] = identifier + 1
    named = read_people(table, header, fields)
    people = {row: named.get(row) or person() for row in ids}
    alike = len(people) > 2 and len({each.name for each in people.values()}) == 1
    for row, each in people.items():
        each.keys["moodle"] = [ids[row][2]]
        if alike or ids[row][1] in each.name:  # Marking is anonymous.
            each.name = ""
    columns = _grade(table, header, headings, values)
    # Of the two times, the first is the submission's, and the other has the word for grade in its heading.
    dated.sort(key=lambda index: any(squashed(each.title) in squashed(table.cell(header, index)) for each in columns))
    times = headings.get("lastmodifiedsubmission", None if "identifier" in headings else dated[0])
    clocks = {row: clock for row in ids if (clock := read_clock(table.cell(row, times)))}
    return Sheet(NAME, table, [header], fields, people, columns, clocks=clocks)


def _identifiers(table: Table, header: int, fields: Fields) -> tuple[int, dict[int, re.Match[str]]]:
    """The column of participant numbers, and what it holds on each row."""
    below = [row for row in range(header + 1, len(table.rows)) if any(table.rows[row])]
    near = below[: 2 if fields else 1]
    for index in (index for index in range(len(table.rows[header])) if index not in fields.values()):
        if any(_IDENTIFIER.fullmatch(table.cell(row, index)) for row in near):
            ids = {row: found for row in below if (found := _IDENTIFIER.fullmatch(table.cell(row, index)))}
            if len({found[1] for found in ids.values()}) == 1 and len({found[2] for found in ids.values()}) == len(ids):
                return index, ids
    return 0, {}


def _grade(table: Table, header: int, headings: dict[str, int], values: dict[int, list[str]]) -> list[Column]:
    """It is named like the maximum, or stands just before it. The maximum is the same on every row."""
    constant = [index for index, cells in values.items() if len(set(cells)) == 1 and number(cells[0])]
    most = headings.get("maximumgrade", None if "scale" in headings else max(constant, default=None))
    if most is None:
        return []
    title = squashed(table.cell(header, most))
    akin = [index for heading, index in headings.items() if heading and heading != title and heading in title]
    grade = headings.get("grade", akin[0] if len(akin) == 1 else most - 1)
    if "grade" not in headings and any(cell and number(cell) is None for cell in values.get(grade, ["none"])):
        return []
    return [Column(grade, table.cell(header, grade), next(filter(None, map(number, values[most])), None))]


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
        folders.write(course.submitted(name, student), receipt_files(stamped, when))
    return again


def write_feedback_zip(course: Course, name: str) -> Path | None:
    """The feedback pages, as "Upload multiple feedback files in a zip" takes them. None if no work came from Moodle."""
    pages = {
        f"{receipt['folder']}/{page.name}": page
        for student, receipt in receipts(course, name).items()
        for page in sorted(course.feedback(name, student).glob("*.html"))
    }
    return write_zip(upload_path(course, f"{name}-feedback.zip"), pages.items()) if pages else None
