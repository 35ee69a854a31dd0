"""Files each student's attempts, and installs the one that is to be graded."""

import contextlib
import re
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from treegrade.errors import Held
from treegrade.grading.course.assignment import Assignment, digest
from treegrade.grading.course.folder import Course
from treegrade.grading.repair import submitted
from treegrade.grading.repair.matching import Match
from treegrade.grading.repair.receipt import Receipt, read_receipt
from treegrade.lms import attempts
from treegrade.lms.attempts import Attempt
from treegrade.sandbox.folders import Files

# Stands in for files that cannot be taken, so that the student is held: not missing, nor marked on earlier work.
REFUSED = {"too-large-or-damaged.ipynb": b""}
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
    remarks: list[str] = field(default_factory=list)

    @property
    def students(self) -> list[str]:
        return [*self.new, *self.replaced, *self.unchanged]


class Cabinet:
    def __init__(self, course: Course, assignment: Assignment, report: Collected) -> None:
        self.course, self.assignment, self.report = course, assignment, report
        self.name, self.max_mb = assignment.name, course.sandbox.notebook_mb
        self.grade_ids = {cell.encode() for master in assignment.masters.values() for cell in master.sources}

    def file(self, student: str, uploads: list[Upload]) -> None:
        """`uploads` are oldest first. Filing the same ones again changes nothing."""
        known = {each.receipt.get("digest"): each for each in attempts.kept(self.course, self.name, student)}
        filed = [self._keep(student, upload, known) for upload in uploads]
        newest_first = list(zip(filed, uploads, strict=True))[::-1]
        with_work = (attempt for attempt, upload in newest_first if len(filed) == 1 or self._has_work(upload.files))
        best, folder = next(with_work, filed[-1]), self.course.submitted(self.name, student)
        if best != filed[-1]:
            self.report.remarks.append(f"{student}: the last attempt has no notebook, so an earlier one is graded.")
        passed_over = isinstance(among := read_receipt(folder).get("best_of"), int) and best.number <= among
        if passed_over or attempts.installed(self.course, self.name, student) == best.number:
            self.report.unchanged.append(student)
        elif _is_later(folder, best):
            self.report.unchanged.append(student)
            if attempts.time_of(folder) != best.when or not best.when:
                self.report.remarks.append(f"{student}: later work is collected already, and stays.")
        else:
            (self.report.replaced if folder.exists() else self.report.new).append(student)
            attempts.install(self.course, best)

    def fit(self, files: Files) -> bool | None:
        """Whether these files hold this assignment, or only other notebooks. None if they hold no readable one."""
        found = None
        for name in filter(submitted.may_be_notebook, files):
            with contextlib.suppress(Held):
                cells = submitted.parse(name, files[name], self.max_mb)
                if found := any(Match(master, cells).likeness for master in self.assignment.masters.values()):
                    break
        return found

    def _has_work(self, files: Files) -> bool:
        """A notebook that cannot be read counts: the instructor decides on that one."""
        return any(".ipynb" in name.lower() or name.lower().endswith(".zip") for name in files) or bool(self.fit(files))

    def _keep(self, student: str, upload: Upload, known: dict[str | None, Attempt]) -> Attempt:
        arrival = [upload.receipt.get(key) for key in ("clock", "order", "late")]
        mark = digest({**upload.files, **upload.verbatim, "": repr(arrival).encode()})
        if mark not in known:
            files, renamed = self._rightly_named(upload.files)
            collected = datetime.now(UTC).isoformat(timespec="seconds")
            receipt = upload.receipt | {"digest": mark, "collected": collected, "renamed": renamed}
            receipt |= {"refused": True} if upload.files == REFUSED else {}
            known[mark] = attempts.keep(self.course, self.name, student, files, upload.when, receipt, upload.verbatim)
        return known[mark]

    def _rightly_named(self, files: Files) -> tuple[Files, dict[str, str]]:
        """nbgrader and Formgrader find a notebook only under the instructor's name for it."""
        masters = self.assignment.masters
        names = list(filter(submitted.may_be_notebook, files))
        if set(names) <= {f"{title}.ipynb" for title in masters}:
            return files, {}
        if len(names) == len(masters) == 1 and set(_GRADE_ID.findall(files[names[0]])) == self.grade_ids:
            moves = {names[0]: f"{min(masters)}.ipynb"}  # The usual case, and far quicker than matching cells.
        else:
            chosen = submitted.choose(masters.values(), files, self.max_mb)
            moves = {found[0]: f"{title}.ipynb" for title, found in chosen.items() if not isinstance(found, Held)}
        moves = {old: new for old, new in moves.items() if old != new}
        targets = {new.casefold() for new in moves.values()}
        moves |= {n: f"unused-{n}" for n in files if n.split("/")[0].casefold() in targets and n not in moves}
        renamed = {moves.get(name, name): content for name, content in files.items()}
        return (renamed, moves) if len(renamed) == len(files) else (files, {})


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
