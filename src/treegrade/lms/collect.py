"""From a download into submitted/."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from datetime import datetime, tzinfo
from pathlib import Path
from typing import Any

from treegrade.errors import UserError
from treegrade.grading.course.assignment import Assignment
from treegrade.grading.course.deadlines import FILE, read_deadline
from treegrade.grading.course.folder import CONFIG, Course
from treegrade.grading.repair.receipt import Receipt, with_local_time
from treegrade.grading.repair.submitted import TIMESTAMP
from treegrade.lms import formats, generic, submitters
from treegrade.lms.download import Entry, NamedFile, UnusableFiles, open_download, read_files
from treegrade.lms.filing import Collected, Collector, Upload, sample
from treegrade.lms.people import Person
from treegrade.lms.roster import Roster
from treegrade.lms.submitters import Matching, Submitter

# Wraps an iterable of steps, given their number, and shows progress as it is consumed.
Progress = Callable[[Iterable[Any], int], Iterable[Any]]


def no_progress(steps: Iterable[Any], length: int) -> Iterable[Any]:
    return steps


@dataclass
class Hints:
    """What the instructor says about a download."""

    chosen: dict[str, str] = field(default_factory=dict)  # A student, by a part of their file's name.
    by_team: bool = False
    lms: str | None = None  # In lower case. Any other word than an LMS's name means loose files.


def from_download(
    course: Course, assignment: Assignment, path: Path, hints: Hints, progress: Progress = no_progress
) -> Collected:
    roster, zone = Roster.load(course), read_deadline(course, assignment.name).zone
    with open_download(path) as download:
        lms, files, left = _read_names(course, assignment, roster, download.entries, hints)
        report = Collected(lms or path.name, left=download.refused + left)
        collector, everyone = Collector(course, assignment, report), submitters.group(files, assignment.name, lms)
        _check(collector, path, everyone)
        matching = Matching(everyone, roster)
        matching.run(hints.chosen, hints.by_team)
        report.left += matching.left
        report.remarks += matching.remarks
        roster.save(course)
        by_student = defaultdict(list)
        for submitter in everyone:
            for student in submitter.students:
                by_student[student.id].append(submitter)
        for student_id, theirs in progress(by_student.items(), len(by_student)):
            collector.file(student_id, _uploads(collector, student_id, theirs, lms, zone))
    if not report.students:
        cause = f": {report.left[0]}" if report.left else ""
        more = f" (and {len(report.left) - 1} more)" if report.left[1:] else ""
        raise UserError(
            f"Nothing was collected from {path}{cause}{more}. Check the download, or use --roster, --match or --lms."
        )
    report.remarks += _remarks(lms, everyone, zone)
    return report


def _check(collector: Collector, path: Path, everyone: list[Submitter]) -> None:
    collector.check_size(str(path), [_named(each.files) for each in everyone])
    fits, problem = [], ""
    for each in sample(everyone):
        try:
            fits.append(collector.fit(read_files(_named(each.files), collector.max_bytes, collector.max_files)[0]))
        except UnusableFiles as reason:
            problem = f"{each.who}: {reason}"
    if problem and not fits:
        raise UserError(
            f"Nothing was collected from {path}. {problem}. "
            f"Download it again, or raise c.Sandbox.disk_mb or .files in {CONFIG}."
        )
    collector.check_fit(str(path), fits)


def _remarks(lms: str, everyone: list[Submitter], zone: tzinfo | None) -> list[str]:
    remarks = []
    marked_late = (each for each in everyone if any(file.receipt.get("late") for file in each.files))
    if late := dict.fromkeys(student.id for each in marked_late for student in each.students):
        remarks.append(f"{lms} marks these late, with no time: {', '.join(late)}.")
    if not zone and any(file.local_time for each in everyone for file in each.files):
        remarks.append(f"Times were read in this computer's zone. If {lms} uses another, set it in {FILE}.")
    if any(student.is_anonymous for each in everyone for student in each.students):
        remarks.append(
            "The download is anonymous. Once Moodle reveals identities, give its worksheet to `export` again."
            if lms == "Moodle"
            else "The download is anonymous, so its ids cannot be tied to those in other assignments."
        )
    return remarks


def _read_names(
    course: Course, assignment: Assignment, roster: Roster, entries: list[Entry], hints: Hints
) -> tuple[str, list[NamedFile], list[str]]:
    """The LMS, the files whose names say who sent them, and a line for each other file."""
    ignored = [entry for entry in entries if entry.path.rpartition("/")[2] == "index.html"]
    if found := formats.read_download(entries, hints.lms):
        lms, files = found
    else:
        lms, (files, ignored) = generic.NAME, generic.NameReader(course, assignment, roster).read_download(entries)
    placed, left = {entry.path for entry in (*ignored, *(file.entry for file in files))}, []
    for entry in (entry for entry in entries if entry.path not in placed):
        if text := next((text for text in hints.chosen if text in entry.path), ""):
            files.append(NamedFile(Person(text), entry, entry.path.rpartition("/")[2]))
        else:
            left.append(f"{entry.path} is not a notebook with a student's name")
    return lms, files, left


def _named(files: list[NamedFile]) -> list[tuple[str, Entry]]:
    """Each file with its name. A team's file counts once, although Canvas may repeat it for each member."""
    once = {file.receipt.get("order") or file.entry.path: file for file in files if file.filename}
    return [(file.filename, file.entry) for file in once.values()]


def _uploads(
    collector: Collector, student: str, theirs: list[Submitter], lms: str, zone: tzinfo | None
) -> list[Upload]:
    """Group files into attempts. Files with the same time, or with none, are one attempt."""
    by_time: dict[datetime | None, list[NamedFile]] = defaultdict(list)
    for file in (file for submitter in theirs for file in submitter.files):
        by_time[file.local_time].append(file)
    team, uploads = next((submitter.team for submitter in theirs if submitter.team), ""), []
    for time in sorted(by_time, key=lambda time: time or datetime.min):
        files = collector.read(student, _named(by_time[time]))
        receipt: Receipt = max((file.receipt for file in by_time[time]), key=lambda each: each.get("order", 0))
        upload = Upload(files, receipt=receipt | {key: value for key, value in (("lms", lms), ("team", team)) if value})
        if time:
            upload.receipt, upload.when = with_local_time(upload.receipt, time, zone)
        elif upload.receipt.pop("dated", False) and TIMESTAMP in files:
            upload.verbatim = {TIMESTAMP: files[TIMESTAMP]}
        uploads.append(upload)
    return uploads
