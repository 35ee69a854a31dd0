"""No LMS: a folder or zip of notebooks named after their students, and a simple class list."""

import contextlib
import re
from pathlib import PurePosixPath

from treegrade.errors import Held
from treegrade.grading.course.assignment import Assignment
from treegrade.grading.course.folder import Course
from treegrade.grading.repair import submitted
from treegrade.lms.download import DAMAGED, Entry, Piece, common_folder
from treegrade.lms.people import Person, person, safe_id, words
from treegrade.lms.roster import Roster
from treegrade.lms.sheet import GROUPINGS, Column, Sheet, find_fields, read_people
from treegrade.lms.table import Table
from treegrade.sandbox.policy import MB

NAME = ""
_TYPED_NAME = re.compile(r"""^NAME\s*=\s*(["'])(.{1,100}?)\1""", re.MULTILINE)
_ADDED = r"\(\d+\)|copy of|untitled\d*|submissions?|notebook|homework|assignment|final|copy\d*"


def read_sheet(table: Table, header: int) -> Sheet | None:
    fields = find_fields(table, header)
    if not set(fields) - set(GROUPINGS):
        return None
    titles = {index: table.cell(header, index) for index in range(len(table.rows[header]))}
    columns = [Column(index, title) for index, title in titles.items() if title and index not in fields.values()]
    return Sheet(NAME, table, [header], fields, read_people(table, header, fields), columns)


class Names:
    """Works out whose each file is from its folder, its name or, failing those, the NAME typed in it."""

    def __init__(self, course: Course, assignment: Assignment, roster: Roster) -> None:
        self.assignment, self.roster, self.has_roster = assignment.name, roster, bool(roster.enrolled)
        self.assignments, self.max_mb = course.assignments(), course.sandbox.notebook_mb
        titles = sorted({assignment.name, *assignment.masters}, key=len, reverse=True)
        spelled = "|".join(r"[\W_]*".join(map(re.escape, re.split(r"[\W_]+", title))) for title in titles)
        self.noise = re.compile(rf"(?<![^\W_])(?:{spelled})(?:-\d)?(?![^\W_])|(?<![^\W_])(?:{_ADDED})(?![^\W_])", re.I)

    def read_download(self, entries: list[Entry]) -> tuple[list[Piece], list[Entry]]:
        """Also returns the entries that belong to other assignments."""
        top = common_folder([entry.path for entry in entries])
        above = [part for part in top.split("/") if self._label(part)]
        alone = sum(map(_may_be_work, entries)) == 1
        pieces, others = [], []
        for entry in entries:
            first, *rest = entry.path.removeprefix(top).split("/")
            if len(rest) > 1 and rest[0] in self.assignments:  # Laid out as nbgrader's submitted/.
                if rest[0] == self.assignment:
                    pieces.append(Piece(self._student(first), entry, "/".join(rest[1:]), receipt={"dated": True}))
                else:
                    others.append(entry)
            elif rest:
                who = self._known(first) or (self.has_roster and self._known(PurePosixPath(rest[-1]).stem))
                pieces.append(Piece(who or self._student(self._label(first) or first), entry, "/".join(rest)))
            elif alone and above and not any(self._label(_stem(e.path)) for e in entries if _may_be_work(e)):
                dated = top.endswith(f"/{self.assignment}/")  # One student's folder.
                pieces.append(Piece(self._student(above[-1]), entry, first, receipt={"dated": dated}))
            elif who := self._owner(entry):
                pieces.append(Piece(who, entry, first))
        workers = {str(piece.who) for piece in pieces if _may_be_work(piece.entry)}
        return [piece for piece in pieces if str(piece.who) in workers], others

    def _owner(self, entry: Entry) -> Person | None:
        stem = _stem(entry.path)
        label = self._label(stem)
        if (found := self._known(stem)) or (label and not self.has_roster):
            return found or self._student(label)
        # A file name that fits two students is not settled by what one of them typed.
        typed = "" if self._candidates(stem) else self._typed_name(entry)
        if typed and (not label or self.roster.match(typed)):
            return self._known(typed) or person(typed)
        return self._student(label) if label else None

    def _label(self, stem: str) -> str:
        """What is left of a name without the assignment's, and without what browsers add."""
        label = self.noise.sub(" ", re.sub(r"\(\d+\)$", "", stem)).strip(" _-.,()")
        return label if words(label) else ""

    def _student(self, label: str) -> Person:
        if found := self._known(label):
            return found
        return person(label) if " " in label else Person(label, id=safe_id(label))

    def _known(self, stem: str) -> Person | None:
        found = self._candidates(stem)
        return found[0] if len(found) == 1 else None

    def _candidates(self, stem: str) -> list[Person]:
        label = self._label(stem)
        whole = self.roster.candidates(stem) or self.roster.candidates(label)
        if not self.has_roster:  # With nobody to choose among, "ann-2" is not a spelling of "ann2".
            return [each for each in whole if each.name not in ("", each.id) or each.id in (stem, safe_id(label))]
        parts = words(label)[:12]
        runs = [" ".join(parts[start:end]) for end in range(len(parts) + 1) for start in range(end)]
        within = (run for run in [*runs, *re.split(r"[\s_]+", label)] if len(run) > 3)
        return whole or list({each for run in within for each in self.roster.candidates(run)})

    def _typed_name(self, entry: Entry) -> str:
        with contextlib.suppress(Held, *DAMAGED):
            if ".ipynb" in entry.path.lower() and entry.size <= self.max_mb * MB:
                for cell in submitted.parse(entry.path, entry.read(), self.max_mb):
                    if found := _TYPED_NAME.search(cell.source):
                        return found[2].strip() if words(found[2]) else ""
        return ""


def _stem(path: str) -> str:
    return re.sub(r"(?i)(\.ipynb.*|\.\w{1,5})$", "", path.rpartition("/")[2])


def _may_be_work(entry: Entry) -> bool:
    return ".ipynb" in entry.path.lower() or entry.path.lower().endswith((".zip", ".json"))
