"""From a download or the exchange into submitted/."""

from collections import Counter, defaultdict
from datetime import datetime, tzinfo
from pathlib import Path

from treegrade.errors import UserError
from treegrade.grading.course.assignment import Assignment
from treegrade.grading.course.deadlines import FILE, read_deadline
from treegrade.grading.course.folder import CONFIG, Course
from treegrade.grading.repair.receipt import Receipt, clocked
from treegrade.grading.repair.submitted import TIMESTAMP
from treegrade.lms import formats, plain, senders
from treegrade.lms.download import MAX_GB, Entry, Piece, Refused, open_download, read_files
from treegrade.lms.filing import REFUSED, Cabinet, Collected, Upload
from treegrade.lms.people import Person
from treegrade.lms.roster import Roster
from treegrade.lms.senders import Sender
from treegrade.sandbox.policy import MB

SAMPLE = 15  # Submissions that are looked into before anything is filed.


def from_download(
    course: Course, assignment: Assignment, path: Path, chosen: dict[str, str] | None = None, by_team: bool = False
) -> Collected:
    """`chosen` maps a part of a file's name to the student whom the instructor says it is from."""
    roster, zone = Roster.load(course), read_deadline(course, assignment.name).zone
    with open_download(path) as download:
        lms, pieces, left = _read_names(course, assignment, roster, download.entries, chosen or {})
        report = Collected(lms or path.name, left=download.refused + left)
        cabinet, everyone = Cabinet(course, assignment, report), senders.group(pieces, assignment.name, lms)
        _check(path, cabinet, everyone)
        left, report.remarks = senders.assign(everyone, roster, chosen or {}, by_team)
        report.left += left
        roster.save(course)
        own = defaultdict(list)
        for sender in everyone:
            for student in sender.students:
                own[student.id].append(sender)
        for student_id, theirs in own.items():
            if uploads := _uploads(cabinet, student_id, theirs, lms, zone):
                cabinet.file(student_id, uploads)
    if not report.students:
        cause = f": {report.left[0]}" if report.left else ""
        more = f" (and {len(report.left) - 1} more)" if report.left[1:] else ""
        raise UserError(
            f"Nothing was collected from {path}{cause}{more}. Check the download, or use --roster or --match."
        )
    if late := [
        student for student, theirs in own.items() if any(p.receipt.get("late") for s in theirs for p in s.pieces)
    ]:
        report.remarks.append(f"{lms} marks these late, with no time: {', '.join(late)}.")
    if not zone and any(piece.clock for piece in pieces):
        report.remarks.append(f"Times were read in this computer's zone. If {lms} uses another, set it in {FILE}.")
    return report


def _read_names(
    course: Course, assignment: Assignment, roster: Roster, entries: list[Entry], chosen: dict[str, str]
) -> tuple[str, list[Piece], list[str]]:
    ignored = [entry for entry in entries if entry.path.rpartition("/")[2] == "index.html"]
    if found := formats.read_download(entries):
        lms, pieces = found
    else:
        lms, (pieces, ignored) = plain.NAME, plain.Names(course, assignment, roster).read_download(entries)
    placed, left = {entry.path for entry in (*ignored, *(piece.entry for piece in pieces))}, []
    for entry in (entry for entry in entries if entry.path not in placed):
        if any(text in entry.path for text in chosen):
            pieces.append(Piece(Person(entry.path), entry, entry.path.rpartition("/")[2]))
        else:
            left.append(f"{entry.path} is not a notebook with a student's name")
    return lms, pieces, left


def _check(path: Path, cabinet: Cabinet, everyone: list[Sender]) -> None:
    """The wrong download would put another assignment in place of the whole class's work."""
    limit = cabinet.course.sandbox.disk_mb * MB
    sizes = [sum(piece.entry.size for piece in sender.pieces) for sender in everyone]
    if sum(size for size in sizes if size <= limit) > MAX_GB * 2**30:
        raise UserError(f"{path} unpacks to more than {MAX_GB} GB. Download it in parts, and collect each.")
    fits: Counter[bool | None] = Counter()
    for sender in (sample := everyone[:: len(everyone) // SAMPLE + 1]):
        try:
            fits[cabinet.fit(_read(cabinet.course, sender.pieces)[0])] += 1
        except Refused as reason:
            if sender is sample[-1] and not fits:
                raise UserError(
                    f"Nothing was collected from {path}. {sender.who}: {reason}. "
                    f"Download it again, or raise c.Sandbox.disk_mb or .files in {CONFIG}."
                ) from None
    if fits[False] > 2 * fits[True]:
        raise UserError(
            f"The notebooks in {path} do not look like {cabinet.name}, so nothing was collected. "
            "Check the assignment's name and the download."
        )


def _read(course: Course, pieces: list[Piece]) -> tuple[dict[str, bytes], list[str]]:
    named = [(piece.filename, piece.entry) for piece in pieces if piece.filename]
    return read_files(named, course.sandbox.disk_mb * MB, course.sandbox.files)


def _uploads(cabinet: Cabinet, student: str, theirs: list[Sender], lms: str, zone: tzinfo | None) -> list[Upload]:
    """Files with the same time, or with none, are one attempt."""
    by_clock: dict[datetime | None, list[Piece]] = defaultdict(list)
    for piece in (piece for sender in theirs for piece in sender.pieces):
        by_clock[piece.clock].append(piece)
    team, uploads = next((sender.team for sender in theirs if sender.team), ""), []
    for clock in sorted(by_clock, key=lambda clock: clock or datetime.min):
        pieces = by_clock[clock]
        try:
            files, problems = _read(cabinet.course, pieces)
        except Refused as reason:
            files, problems = REFUSED, []
            cabinet.report.left.append(f"{student}: {reason}")
        cabinet.report.remarks += [f"{student}: {problem}." for problem in problems]
        receipt: Receipt = dict(max((piece.receipt for piece in pieces), key=lambda each: each.get("order", 0)))
        upload = Upload(files, receipt=receipt | {key: value for key, value in (("lms", lms), ("team", team)) if value})
        if clock:
            upload.receipt, upload.when = clocked(upload.receipt, clock, zone)
        elif upload.receipt.pop("dated", False) and TIMESTAMP in files:
            upload.verbatim = {TIMESTAMP: files[TIMESTAMP]}
        uploads.append(upload)
    return uploads
