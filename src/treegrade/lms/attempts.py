"""Every attempt is kept in attempts/<student>/<assignment>/<number>/. One of them is installed in submitted/."""

import contextlib
import secrets
import time
from dataclasses import dataclass
from datetime import UTC, datetime
from itertools import count
from pathlib import Path

from treegrade.grading.course.folder import Course
from treegrade.grading.gradebook.store import staged
from treegrade.grading.repair.receipt import Receipt, read_receipt, read_time, receipt_files
from treegrade.grading.repair.submitted import RECEIPTS, Work
from treegrade.sandbox import folders
from treegrade.sandbox.folders import Files


@dataclass(frozen=True)
class Attempt:
    assignment: str
    student: str
    folder: Path

    @property
    def number(self) -> int:
        """From 1, in order of arrival."""
        return int(self.folder.name)

    @property
    def receipt(self) -> Receipt:
        return read_receipt(self.folder)

    @property
    def when(self) -> datetime | None:
        return time_of(self.folder)

    def work(self) -> Work:
        return _read(self.folder)


def time_of(folder: Path) -> datetime | None:
    with contextlib.suppress(ValueError):
        return (when := read_time(folder)) and when.replace(tzinfo=UTC)
    return None


def kept(course: Course, assignment: str, student: str) -> list[Attempt]:
    parent = home(course, assignment, student)
    found = [Attempt(assignment, student, path) for path in parent.iterdir()] if parent.is_dir() else []
    return sorted((each for each in found if each.folder.name.isdecimal()), key=lambda each: each.number)


def installed(course: Course, assignment: str, student: str) -> int | None:
    """The number of the attempt that is in submitted/, if it came from here."""
    number = read_receipt(course.submitted(assignment, student)).get("attempt")
    return number if isinstance(number, int) else None


def chosen_at(course: Course, assignment: str, student: str) -> float:
    """When the instructor chose the attempt that is in submitted/, in Unix time. 0 if they did not."""
    when = read_receipt(course.submitted(assignment, student)).get("chosen_at")
    return when if isinstance(when, float) else 0


def keep(
    course: Course,
    assignment: str,
    student: str,
    files: Files,
    when: datetime | None = None,
    receipt: Receipt | None = None,
    verbatim: Files | None = None,
) -> Attempt:
    """Store a new attempt, whole or not at all. `student` and the names in `files` must be safe as paths.

    A timestamp or receipt among `files` is the student's own claim, and is dropped. `verbatim` is the exchange's.
    """
    own = {name: content for name, content in files.items() if name.split("/")[0].lower() not in RECEIPTS}
    aside = home(course, assignment, student) / f".{secrets.token_hex(8)}"
    try:
        folders.write(aside, own | receipt_files(receipt or {}, when) | (verbatim or {}))
        return _store(course, assignment, student, aside)
    finally:
        folders.remove(aside)


def install(course: Course, attempt: Attempt, preferred: bool = False, by_hand: bool = False) -> None:
    """Make this the attempt that is graded. What it replaces is kept, also if it was put there or edited by hand.

    A `preferred` attempt was chosen over all those kept so far, so collecting them again does not replace it.
    A live lesson, which makes its own choice, leaves one that the instructor made `by_hand`.
    """
    name, student, work = attempt.assignment, attempt.student, attempt.work()
    folder = course.submitted(name, student)
    choice = {"attempt": attempt.number} | ({"best_of": kept(course, name, student)[-1].number} if preferred else {})
    moment = {"chosen_at": time.time()} if by_hand else {}
    files = work.files | work.receipts | receipt_files(attempt.receipt | choice | moment)
    with staged(folder, files):
        if folder.is_symlink() or folder.exists() and not _update_kept(course, name, student):
            _store(course, name, student, folder)


def _update_kept(course: Course, assignment: str, student: str) -> bool:
    """Whether submitted/ holds a kept attempt unchanged. If so, that gets any time that was learnt since."""
    number = installed(course, assignment, student)
    for attempt in (each for each in kept(course, assignment, student) if each.number == number):
        with contextlib.suppress(folders.FolderTooLarge):
            now = _read(course.submitted(assignment, student))
            if now.files == attempt.work().files:
                if time_of(course.submitted(assignment, student)) != attempt.when:
                    folders.write(attempt.folder, now.receipts)
                return True
    return False


def _store(course: Course, assignment: str, student: str, folder: Path) -> Attempt:
    parent = home(course, assignment, student)
    parent.mkdir(parents=True, exist_ok=True)
    numbers = count(max((each.number for each in kept(course, assignment, student)), default=0) + 1)
    while True:
        place = parent / f"{next(numbers):03}"
        try:
            return Attempt(assignment, student, folder.rename(place))
        except OSError:
            if not place.exists():  # Otherwise another hand-in took this number first.
                raise


def home(course: Course, assignment: str, student: str) -> Path:
    return course.root / "attempts" / student / assignment


def _read(folder: Path) -> Work:
    files = folders.read(folder, float("inf"), 10**6)
    return Work(files, {name: files.pop(name) for name in RECEIPTS if name in files})
