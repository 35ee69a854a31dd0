"""Notices work that comes through submitted/ or the exchange, and enters it in the journal."""

import contextlib
import time

from treegrade.grading.course.assignment import Assignment, digest, ignored
from treegrade.grading.course.folder import Course
from treegrade.grading.gradebook.results import work_digest
from treegrade.grading.repair.submitted import CLUTTER, read_work
from treegrade.live.journal import Journal
from treegrade.live.records import HandIn
from treegrade.lms import attempts
from treegrade.lms.exchange import from_exchange, handed_in
from treegrade.lms.filing import Collected
from treegrade.sandbox import folders

LOOK_EVERY = 0.25  # Seconds, unless looking would take more than a tenth of the time.
REMOTE_EVERY = 5  # For an exchange that is not a folder.


class ExchangeWatch:
    """Says when the exchange is worth collecting from, since collecting reads all of it."""

    def __init__(self, course: Course, assignment: str) -> None:
        self.course, self.assignment = course, assignment
        self.last_seen = self.collected = self.steady = ""
        self.next_look = 0.0

    def has_news(self) -> bool:
        if self.course.has_exchange and time.monotonic() >= self.next_look:
            with contextlib.suppress(OSError):
                if (stamp := self._stamp()) == self.last_seen:
                    self.steady = stamp
                self.last_seen = stamp
            self.next_look = time.monotonic() + LOOK_EVERY
        return self.steady != self.collected

    def collect(self, assignment: Assignment) -> Collected:
        began = time.monotonic()
        report = from_exchange(self.course, assignment)
        self.collected, self.next_look = self.steady, began + 4 * (time.monotonic() - began)
        return report

    def _stamp(self) -> str:
        course = self.course
        if course.config.get("ExchangeFactory"):
            return str(time.monotonic() // REMOTE_EVERY)
        return "".join(f"{folder.name}{folder.lstat().st_mtime_ns}" for folder in handed_in(course, self.assignment))


class Arrivals:
    def __init__(self, journal: Journal) -> None:
        self.journal, self.course, self.name = journal, journal.course, journal.assignment
        self.present: dict[str, HandIn] = {}  # What is in each student's folder.
        self.chosen_at: dict[str, float] = {}  # When the instructor put it there, if they did.
        self.stamps: dict[str, str] = {}  # How each folder looked when that was noted.
        self.last_seen: dict[str, str] = {}
        self.changed: set[str] = set()
        self.next_look = 0.0

    def look(self) -> None:
        """Look for changed folders.

        One counts only once it has stopped changing, since it may be half copied before that.
        """
        if (began := time.monotonic()) < self.next_look:
            return
        now = {student: self.stamp(student) for student in {*self.course.handed_in(self.name), *self.stamps}}
        self.changed = {s for s, stamp in now.items() if stamp == self.last_seen.get(s) != self.stamps.get(s, "")}
        self.last_seen = now
        self.next_look = began + max(LOOK_EVERY, 10 * (time.monotonic() - began))

    def is_known(self, student: str) -> bool:
        return self.stamp(student) == self.stamps.get(student, "")

    def enter(self, student: str) -> None:
        stamp = self.stamp(student)
        self.present.pop(student, None)
        self.chosen_at[student] = attempts.chosen_at(self.course, self.name, student)
        if stamp:
            with self.journal.lock:
                self.present[student] = self._hand_in(student, stamp)
        self.stamps[student] = stamp

    def install(self, hand_in: HandIn, student: str) -> None:
        attempts.install(self.course, self.journal.copy(hand_in, student), preferred=True)
        self.present[student], self.stamps[student], self.chosen_at[student] = hand_in, self.stamp(student), 0

    def chosen(self, student: str, hand_ins: list[HandIn]) -> HandIn | None:
        """The one of these that the instructor made count, unless another has come from the page since."""
        when, present = self.chosen_at.get(student), self.present.get(student)
        is_last_word = when and not any(each.sender and each.time > when for each in hand_ins)
        return present if is_last_word and present in hand_ins else None

    def uninstall(self, student: str) -> None:
        """Remove a student's folder from submitted/. Its work is in the journal, and so is kept in attempts/."""
        folders.remove(self.course.submitted(self.name, student))
        self.present.pop(student, None)
        self.stamps[student] = ""

    def _hand_in(self, student: str, stamp: str) -> HandIn:
        work = read_work(self.course, self.name, student)
        installed = attempts.installed(self.course, self.name, student)
        known, content = list(self.journal.by_copy.get(student, [])), work_digest(work)
        for each in known:
            if each.digest == content and (each.stamp == stamp or each.copies.get(student, 0) == installed):
                return each
        found = HandIn(student, [student], stamp=stamp)
        numbers, contents = {each.copies.get(student) for each in known}, {each.digest for each in known} | {content}
        # `collect` installs only the latest of the attempts that it finds, and the best may be another.
        for attempt in (a for a in attempts.kept(self.course, self.name, student) if a.number not in numbers):
            other = attempt.work()
            if work_digest(other) not in contents:
                self.journal.add(HandIn(student, [student], copies={student: attempt.number}), other)
            elif attempt.number == installed and work_digest(other) == content:
                found.copies[student] = attempt.number
        self.journal.add(found, work)
        return found

    def stamp(self, student: str) -> str:
        """Changes whenever a file does. Empty if there is none."""
        folder, limit = self.course.submitted(self.name, student), self.course.sandbox.files
        try:
            files = folders.walk(folder, limit, lambda name: name in CLUTTER or ignored(self.course, name))
            seen = {name: f"{status.st_size} {status.st_mtime_ns}".encode() for name, status in files}
        except FileNotFoundError:
            return ""
        except (OSError, folders.FolderTooLarge):
            return "unreadable"
        return digest(seen) if seen else ""
