"""Moodle: its download of submissions, its offline grading worksheet and its zip of feedback files."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from pathlib import Path

from treegrade.grading.course.folder import Course
from treegrade.grading.gradebook.due import LmsStatus, read_statuses
from treegrade.grading.repair.receipt import Receipt, read_receipt
from treegrade.lms.dates import read_local_time
from treegrade.lms.download import Entry, NamedFile, named_parts
from treegrade.lms.handout import upload_path, write_zip
from treegrade.lms.people import Person, person, squashed
from treegrade.lms.sent import read_sent
from treegrade.lms.sheet import Column, Fields, Sheet, find_fields, read_people
from treegrade.lms.table import Table, number
from treegrade.sandbox.folders import Files

NAME = "Moodle"
# The group of those who are in no group has no number.
_ENTRY = re.compile(
    r"(?P<prefix>[^/]*?)(?:_(?P<number>\d+))?_assignsubmission_(?:file|onlinetext)(?:_?/|_)(?P<file>.+)"
)
_IDENTIFIER = re.compile(r"([^\W\d_][^\d@]{1,30}?)\s*(\d+)")  # "Participant 5501", in any language.
_DATE = re.compile(r"-?|.{0,50}\d{4}.{1,30}\d[:.h]\d\d.{0,10}")
_DRAFT = re.compile(
    r"(draft|rascunho|borrador|esborrany|brouillon|entwurf|concept|bozza|taslak|utkast|kladde|luonnos|wersja robocza|"
    r"návrh|piszkozat|черновик|чернетка|προσχέδιο|مسودة|טיוטה|草稿|下書き|초안)",
    re.IGNORECASE,
)


def read_download(entries: list[Entry]) -> list[NamedFile]:
    named = list(named_parts(entries, _ENTRY))
    prefixes = {found["prefix"] for _, found in named}
    anonymous = len(prefixes) == 1 and (len({f["number"] for _, f in named}) > 2 or "Participant" in min(prefixes))
    files = []
    for entry, found in named:
        # Some sites add a username or an address, which has no space in it.
        name, alias, *_ = sorted(
            [*("" if anonymous else found["prefix"]).split("_"), ""], key=lambda part: " " not in part
        )
        own = found["number"] or ""
        who = person(name, moodle=own, alias=alias, entry=own or "0")
        folder = "_".join(filter(None, [found["prefix"], own, "assignsubmission_file_"]))
        files.append(NamedFile(who, entry, found["file"], receipt={"participant": own, "folder": folder}))
    return files


def read_sheet(table: Table, header: int) -> Sheet | None:
    """Read the worksheet.

    Its headings are translated, so where they are not English its columns are found by their values.
    """
    headings = {squashed(table.cell(header, index)[:100]): index for index in range(len(table.rows[header]))}
    if len(headings) < 4:
        return None
    fields = find_fields(table, header)
    identifier, ids = _identifiers(table, header, fields)
    values = {index: [table.cell(row, index) for row in ids] for index in sorted(headings.values())}
    dated = [index for index, cells in values.items() if _are_dates(cells)]
    if not ids or "identifier" not in headings and len(dated) < 2:
        return None
    sheet = Sheet(NAME, table, [header], fields, {}, _grade(table, header, headings, values))
    if "name" not in fields and _are_names(values.get(identifier + 1, [])):
        fields["name"] = identifier + 1
    sheet.people = _people(table, header, fields, ids)
    _read_times_and_comment(sheet, headings, dated)
    status = headings.get("status", None if "identifier" in headings else _status_column(values, fields, identifier))
    sheet.statuses = {row: _status(table.cell(row, status)) for row in ids if status is not None}
    return sheet


def _are_dates(cells: list[str]) -> bool:
    return any(cells) and all(map(_DATE.fullmatch, cells[:20]))


def _are_names(cells: list[str]) -> bool:
    return len(set(cells)) > len(cells) / 2 and not re.search(r"[\d@]", cells[0])


def _people(table: Table, header: int, fields: Fields, ids: dict[int, re.Match[str]]) -> dict[int, Person]:
    named = read_people(table, header, fields)
    people = {row: named.get(row) or person() for row in ids}
    alike = len(people) > 2 and len({each.name for each in people.values()}) == 1
    for row, each in people.items():
        each.keys["moodle"] = [ids[row][2]]
        if alike or ids[row][1] in each.name:  # Marking is anonymous.
            each.name = ""
    return people


def _read_times_and_comment(sheet: Sheet, headings: dict[str, int], dated: list[int]) -> None:
    table, header = sheet.table, sheet.headings[0]
    # Of the two times, the first is the submission's, and the other has the word for grade in its heading.
    titles = [squashed(each.title) for each in sheet.columns]
    dated = sorted(dated, key=lambda index: any(title in squashed(table.cell(header, index)) for title in titles))
    times = headings.get("lastmodifiedsubmission", None if "identifier" in headings else dated[0])
    sheet.times = {row: time for row in sheet.people if (time := read_local_time(table.cell(row, times)))}
    # In another language, comments are in the last column, straight after the second time.
    last = len(table.rows[header]) - 1
    sheet.comment = headings.get("feedbackcomments", last if last - 1 in dated[1:] and last not in dated else None)


def _status_column(values: dict[int, list[str]], fields: Fields, identifier: int) -> int | None:
    """The first column after those that say who a student is. Unlike theirs, each of its cells has words."""
    later = (index for index in values if index > identifier and index not in fields.values())
    return next((index for index in later if all(re.match(r"[^\W\d_]{2}[^@]*$", cell) for cell in values[index])), None)


def _status(text: str) -> LmsStatus:
    """From text such as "Submitted for grading - Extension granted until: Monday, 21 December 2026, 11:59 PM"."""
    extension = next(filter(None, (read_local_time(part.partition(": ")[2]) for part in text.split(" - "))), None)
    return LmsStatus(extension=extension.isoformat() if extension else "", is_draft=bool(_DRAFT.match(text)))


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
    """Find the grade column.

    It is named like the maximum's column, or stands just before it. The maximum is the same on every row.
    """
    constant = [index for index, cells in values.items() if len(set(cells)) == 1 and number(cells[0])]
    most = headings.get("maximumgrade", None if "scale" in headings else max(constant, default=None))
    if most is None:
        return []
    title = squashed(table.cell(header, most))
    akin = [index for heading, index in headings.items() if heading and heading != title and heading in title]
    grade = headings.get("grade", akin[0] if len(akin) == 1 else most - 1)
    if "grade" not in headings and any(cell and number(cell) is None for cell in values.get(grade, ["none"])):
        return []
    return [Column(grade, table.cell(header, grade), _maximum(values[most]))]


def _maximum(cells: list[str]) -> str:
    """Read the maximum grade. Moodle writes no thousands separator, so 20,000 is twenty."""
    written = next(filter(None, cells), "")
    return written if (points := number(written)) is None else f"{points:.2f}"


def receipts(course: Course, name: str) -> dict[str, Receipt]:
    """Of the students whose work came from Moodle's zip, under a name that Moodle gave it."""
    found = ((student, read_receipt(course.submitted(name, student))) for student in course.handed_in(name))
    return {student: receipt for student, receipt in found if receipt.get("lms") == NAME and "folder" in receipt}


def write_feedback_zip(course: Course, name: str, team_pages: Callable[[str], Files]) -> tuple[Path | None, list[str]]:
    """The pages as "Upload multiple feedback files in a zip" takes them, and the students whom it cannot reach.

    Moodle shows a team's page to every member, so `team_pages` gives a student's pages with nothing personal in them.
    A draft's page goes only once its grade has.
    """
    members, unreachable = defaultdict(list), []
    sent, statuses = read_sent(course, name), read_statuses(course, name)
    withheld = {student for student, status in statuses.items() if status.is_draft and student not in sent}
    teams: dict[str, str] = {}  # A member, by the team's folder.
    for student in (student for student in course.handed_in(name) if student not in withheld):
        receipt = read_receipt(course.submitted(name, student))
        if receipt.get("lms") != NAME or "remote" in receipt or not _pages(course, name, student):
            continue
        if not receipt.get("participant"):
            unreachable.append(student)
            continue
        members[receipt["folder"]].append(student)
        if receipt.get("team"):
            teams.setdefault(receipt["folder"], student)

    def entries() -> Iterator[tuple[str, Path | bytes]]:
        for folder, students in members.items():
            pages = team_pages(teams[folder]) if folder in teams else _pages(course, name, students[0])
            yield from ((f"{folder}/{filename}", pages[filename]) for filename in sorted(pages))

    return write_zip(upload_path(course, f"{name}-feedback.zip"), entries()) if members else None, unreachable


def _pages(course: Course, name: str, student: str) -> dict[str, Path]:
    return {page.name: page for page in course.feedback(name, student).glob("*.html")}
