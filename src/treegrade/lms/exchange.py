"""Collects from nbgrader's exchange, keeping every attempt and following no link."""

import contextlib
import glob
import re
from collections import defaultdict
from datetime import datetime
from pathlib import Path

from nbgrader.utils import parse_utc
from sqlalchemy import select

from treegrade.errors import UserError
from treegrade.grading.course import database as tables
from treegrade.grading.course.assignment import Assignment, ignored
from treegrade.grading.course.folder import CONFIG, Course
from treegrade.grading.release import through_exchange
from treegrade.grading.repair.submitted import CLUTTER, TIMESTAMP
from treegrade.lms.filing import PLACEHOLDER, Collected, Collector, Upload
from treegrade.lms.roster import Roster
from treegrade.sandbox import folders

SECRET = "submission_secret.txt"


def from_exchange(course: Course, assignment: Assignment) -> Collected:
    report, name = Collected("the exchange"), assignment.name
    if course.config.get("ExchangeFactory"):  # Another kind of exchange, which only its own code can read.
        before = set(course.handed_in(name))
        through_exchange(course, name, "Collect", update=True)
        for student in course.handed_in(name):
            (report.unchanged if student in before else report.new).append(student)
        return report
    if not (inbound := _inbound(course)).is_dir():
        raise UserError(f"{inbound} does not exist. Check c.Exchange.root in {CONFIG}, and release {name} first.")
    collector, cutoff = Collector(course, assignment, report), _cutoff(course, name)
    roster = Roster.load(course)
    for student, own in sorted(_by_student(course, name, report).items()):
        # Feedback goes back by username, so that has to be the id.
        if others := [each.id for each in roster.candidates(student) if each.id != student]:
            report.remarks.append(f"{student} may be the same student as {' or '.join(others)}.")
        wanted = [each for each in own if not cutoff or each[0] <= cutoff] or own
        collector.file(student, [_upload(collector, student, stamp, folder) for _, stamp, folder in sorted(wanted)])
    return report


def _by_student(course: Course, name: str, report: Collected) -> dict[str, list[tuple[datetime, str, Path]]]:
    """Each attempt's time, that time as the exchange wrote it, and its folder."""
    handed: dict[str, list[tuple[datetime, str, Path]]] = defaultdict(list)
    for folder in handed_in(course, name):
        student, _, rest = folder.name.partition(f"+{name}+")
        try:
            stamp = rest.rpartition("+")[0] or rest
            when = parse_utc(stamp)
            # The sender chooses this id, which Formgrader writes into its pages unescaped.
            if folder.is_symlink() or not student.isprintable() or not re.fullmatch(r'(?!\.)[^<>"\\]+', student):
                raise ValueError
        except (ValueError, OverflowError):
            report.left.append(f"{folder.name} is not a submission")
            continue
        handed[student].append((when, stamp, folder))
    return handed


def handed_in(course: Course, name: str) -> list[Path]:
    return sorted(_inbound(course).glob(f"*+{glob.escape(name)}+*"))


def _inbound(course: Course) -> Path:
    return Path(course.root, course.config.Exchange.root, course.directory.course_id, "inbound")


def _cutoff(course: Course, name: str) -> datetime | None:
    """The course may ask nbgrader to prefer the last attempt that was on time."""
    if not course.config.ExchangeCollect.get("before_duedate"):
        return None
    with course.db.begin() as db:
        return db.scalar(select(tables.assignments.c.duedate).filter_by(name=name))


def _upload(collector: Collector, student: str, stamp: str, folder: Path) -> Upload:
    course, report = collector.course, collector.report
    with contextlib.suppress(KeyError, NotImplementedError):
        if course.config.ExchangeCollect.get("check_owner", True) and (owner := folder.owner()) != student:
            report.remarks.append(f"{folder.name} was put in the exchange by {owner}.")
    try:
        files = folders.read(
            folder, collector.max_bytes, collector.max_files, lambda n: n in CLUTTER or ignored(course, n)
        )
    except (folders.FolderTooLarge, OSError) as reason:
        report.left.append(f"{folder.name} cannot be taken ({reason})")
        files = PLACEHOLDER
    verbatim = {TIMESTAMP: stamp.encode()} | ({SECRET: files[SECRET]} if SECRET in files else {})
    return Upload(files, verbatim=verbatim)
