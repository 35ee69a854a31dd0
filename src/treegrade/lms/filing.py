"""Keeps each student's attempts, and installs the one that is to be graded."""

import contextlib
import re
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, TypeVar

from treegrade.errors import Held, UserError
from treegrade.grading.course.assignment import Assignment, digest
from treegrade.grading.course.folder import Course
from treegrade.grading.repair import submitted
from treegrade.grading.repair.choice import answers_in, choose
from treegrade.grading.repair.matching import Match
from treegrade.grading.repair.receipt import Receipt, read_receipt
from treegrade.lms import attempts
from treegrade.lms.attempts import Attempt
from treegrade.lms.download import MAX_GB, Entry, UnusableFiles, read_files
from treegrade.sandbox.folders import Files

# A placeholder for files that cannot be accepted. It makes the student held, instead of missing or marked on earlier
# work.
PLACEHOLDER = {"too-large-or-damaged.ipynb": b""}
SAMPLE = 15  # Submissions that are looked into before anything is filed.
MAX_LISTED = 5
T = TypeVar("T")
_EXPORTS = (
    ".pdf",
    ".html",
    ".htm",
    ".mhtml",
    ".webarchive",
    ".docx",
    ".py",
    ".png",
    ".jpg",
    ".jpeg",
    ".url",
    ".webloc",
)
_GRADE_ID = re.compile(rb'"grade_id": ?"([^"]{1,200})"')


@dataclass
class Upload:
    """One attempt, as it arrived."""

    files: Files
    when: datetime | None = None
    receipt: Receipt = field(default_factory=dict)
    verbatim: Files = field(default_factory=dict)  # Receipts that nbgrader wrote.


@dataclass
class Collected:
    source: str  # Such as "Canvas".
    new: list[str] = field(default_factory=list)
    replaced: list[str] = field(default_factory=list)
    unchanged: list[str] = field(default_factory=list)
    left: list[str] = field(default_factory=list)  # What was not collected, and why.
    failed: list[str] = field(default_factory=list)  # What another run may yet collect.
    remarks: list[str] = field(default_factory=list)

    @property
    def students(self) -> list[str]:
        return [*self.new, *self.replaced, *self.unchanged]


class Collector:
    """Takes one assignment's work in, from any source, and writes what happened in `report`."""

    def __init__(self, course: Course, assignment: Assignment, report: Collected) -> None:
        self.course, self.assignment, self.report = course, assignment, report
        self.name, self.max_mb = assignment.name, course.sandbox.notebook_mb
        self.grade_ids = {cell.encode() for master in assignment.masters.values() for cell in master.sources}
        self.max_bytes, self.max_files = submitted.size_limits(course, self.name)

    def file(self, student: str, uploads: list[Upload]) -> None:
        """Keep a student's `uploads`, which are oldest first. Filing the same ones again changes nothing."""
        self.install_latest(student, [self.keep(student, upload) for upload in uploads])

    def keep(self, student: str, upload: Upload) -> Attempt:
        arrival = [upload.receipt.get(key) for key in ("clock", "order", "late")]
        arrival += [upload.receipt["remote"]] if "remote" in upload.receipt else []
        key = digest({**upload.files, **upload.verbatim, "": repr(arrival).encode()})
        for attempt in attempts.kept(self.course, self.name, student):
            if attempt.receipt.get("digest") == key:
                return attempt
        files, renamed = self._rightly_named(upload.files)
        collected = datetime.now(UTC).isoformat(timespec="seconds")
        receipt = upload.receipt | {"digest": key, "collected": collected, "renamed": renamed}
        receipt |= {"refused": True} if files == PLACEHOLDER else {}
        if not any(map(_may_hold_notebook, files)) and self.fit(files) is None:
            receipt["instead"] = sorted(files)[:MAX_LISTED]
        return attempts.keep(self.course, self.name, student, files, upload.when, receipt, upload.verbatim)

    def install_latest(self, student: str, filed: list[Attempt]) -> None:
        """Of these attempts, oldest first, the last that has answers. One with none never displaces one that has."""
        folder, last = self.course.submitted(self.name, student), filed[-1]
        installed = attempts.installed(self.course, self.name, student)
        is_only = len(filed) == 1 and (installed == last.number or not folder.exists())
        best = last if is_only else next((each for each in filed[::-1] if self.has_answers(each.work().files)), None)
        if not best and not self._is_worth_keeping(student):
            best = last
        if best != last:
            self.report.remarks.append(f"{student}: the last attempt has {_lack(last)}, so an earlier one is graded.")
        elif "instead" in last.receipt:
            self.report.remarks.append(f"{student}: the work has {_lack(last)}.")
        if not best or installed == best.number or self._is_outranked(student, best):
            self.report.unchanged.append(student)
        else:
            (self.report.replaced if folder.exists() else self.report.new).append(student)
            attempts.install(self.course, best)

    def read(self, student: str, named: list[tuple[str, Entry]]) -> Files:
        """One attempt's files, or the placeholder if they cannot be taken."""
        try:
            files, problems = read_files(named, self.max_bytes, self.max_files)
        except UnusableFiles as reason:
            self.report.left.append(f"{student}: {reason}")
            return PLACEHOLDER
        self.report.remarks.extend(f"{student}: {problem}." for problem in problems)
        return files

    def peek(self, named: list[tuple[str, Entry]]) -> Files:
        """As `read`, but with nothing reported."""
        with contextlib.suppress(UnusableFiles):
            return read_files(named, self.max_bytes, self.max_files)[0]
        return PLACEHOLDER

    def check_size(self, source: str, everyone: list[list[tuple[str, Entry]]]) -> None:
        sizes = [sum(entry.size for _, entry in named) for named in everyone]
        if sum(size for size in sizes if size <= self.max_bytes) > MAX_GB * 2**30:
            raise UserError(f"{source} holds more than {MAX_GB} GB of work. Download it in parts, and collect each.")

    def check_fit(self, source: str, fits: list[bool | None]) -> None:
        """Stop if a sample of the download is for another assignment, before that displaces the whole class's work."""
        if fits.count(False) > 2 * fits.count(True):
            raise UserError(
                f"The notebooks in {source} do not look like {self.name}, so nothing was collected. "
                "Check the assignment's name and where the work is from."
            )

    def fit(self, files: Files) -> bool | None:
        """Whether these files hold this assignment, or only other notebooks. None if they hold no readable one."""
        found = None
        for name in filter(submitted.may_be_notebook, files):
            with contextlib.suppress(Held):
                cells = submitted.parse(name, files[name], self.max_mb)
                if found := any(Match(master, cells).likeness for master in self.assignment.masters.values()):
                    break
        return found

    def has_answers(self, files: Files) -> bool:
        """Whether the attempt has answers.

        A notebook that cannot be read or recognised counts, because the instructor decides on that one.
        """
        for name in (name for name in files if submitted.may_be_notebook(name) or _may_hold_notebook(name)):
            matches = []
            with contextlib.suppress(Held):
                cells = submitted.parse(name, files[name], self.max_mb)
                matches = [Match(master, cells) for master in self.assignment.masters.values()]
            best = max(matches, key=lambda match: match.likeness, default=None)
            if answers_in(best) if best and best.likeness else _may_hold_notebook(name):
                return True
        return False

    def _is_worth_keeping(self, student: str) -> bool:
        folder = self.course.submitted(self.name, student)
        if not folder.exists() or read_receipt(folder).get("refused"):
            return False
        work = submitted.read_work(self.course, self.name, student)
        return bool(work.problem) or self.has_answers(work.files)

    def _is_outranked(self, student: str, attempt: Attempt) -> bool:
        """Whether the installed work was chosen over this attempt, or came after it."""
        folder = self.course.submitted(self.name, student)
        if isinstance(among := read_receipt(folder).get("best_of"), int) and attempt.number <= among:
            return True
        is_vaguer = not attempt.when and "remote" in read_receipt(folder)  # Work that came by API has its exact time.
        if is_vaguer and submitted.read_work(self.course, self.name, student).files == attempt.work().files:
            return True
        is_later = _is_later(folder, attempt)
        if is_later and (attempts.time_of(folder) != attempt.when or not attempt.when):
            self.report.remarks.append(f"{student}: later work is collected already, and stays.")
        return is_later

    def _rightly_named(self, files: Files) -> tuple[Files, dict[str, str]]:
        """Rename notebooks to the instructor's names, which are the only ones that nbgrader and Formgrader look for."""
        masters = self.assignment.masters
        names = list(filter(submitted.may_be_notebook, files))
        if set(names) <= {f"{title}.ipynb" for title in masters}:
            return files, {}
        is_usual = len(names) == len(masters) == 1 and set(_GRADE_ID.findall(files[names[0]])) == self.grade_ids
        # The usual case is far quicker than matching cells.
        moves = {names[0]: f"{min(masters)}.ipynb"} if is_usual else self._chosen(files)
        wanted = set(moves.values())
        moves = {old: new for old, new in moves.items() if old != new}
        targets = {new.casefold() for new in moves.values()}
        moves |= {n: f"unused-{n}" for n in files if n.split("/")[0].casefold() in targets and n not in moves}
        renamed = {moves.get(name, name): content for name, content in files.items()}
        # A name such as "final" may be what decides between two versions, and `grade` must be able to decide again.
        is_sound = len(renamed) == len(files) and (len(names) == 1 or set(self._chosen(renamed)) == wanted)
        return (renamed, moves) if is_sound else (files, {})

    def _chosen(self, files: Files) -> dict[str, str]:
        """The instructor's name for each file that would be graded."""
        chosen = choose(self.assignment.masters.values(), files, self.max_mb)
        return {found[0]: f"{title}.ipynb" for title, found in chosen.items() if not isinstance(found, Held)}


def sample(everyone: list[T]) -> list[T]:
    return everyone[:: len(everyone) // SAMPLE + 1]


def _may_hold_notebook(name: str) -> bool:
    """Not a printout or an export: Colab names those "hw.ipynb - Colab.pdf"."""
    return name.lower().endswith(".zip") or (".ipynb" in name.lower() and not name.lower().endswith(_EXPORTS))


def _lack(attempt: Attempt) -> str:
    """Describe what arrived, for an attempt with no answers."""
    names = attempt.receipt.get("instead")
    if names is None:
        return "no answers in its notebook"
    return f"no notebook, only {', '.join(names)}" if names else "no notebook, nor any other file"


def _is_later(folder: Path, attempt: Attempt) -> bool:
    """Whether what is in `folder` came after this attempt, by the best evidence that both have."""
    there, here = read_receipt(folder), attempt.receipt
    if there.get("refused"):  # A download that was damaged may be followed by a sound one.
        return False
    evidence: list[tuple[Any, Any]] = [
        (there.get("clock"), here.get("clock")),
        (attempts.time_of(folder), attempt.when),
        (there.get("order"), here.get("order")),
        (there.get("attempt"), attempt.number),
    ]
    known = [(theirs, ours) for theirs, ours in evidence if theirs and ours]
    # A tie means that nbgrader collected this very attempt, and the instructor may have mended it since.
    return next((theirs > ours for theirs, ours in known if theirs != ours), bool(known))
