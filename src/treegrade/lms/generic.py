"""No LMS: a folder or zip of notebooks named after their students, and a simple class list."""

import contextlib
import re
from pathlib import PurePosixPath

from treegrade.errors import Held
from treegrade.grading.course.assignment import Assignment
from treegrade.grading.course.folder import Course
from treegrade.grading.repair import submitted
from treegrade.lms.download import DAMAGED, Entry, NamedFile, common_folder
from treegrade.lms.people import Person, person, safe_id, squashed, words
from treegrade.lms.roster import Roster
from treegrade.lms.sheet import GROUPINGS, Column, Sheet, find_column, find_fields, read_people
from treegrade.lms.table import Table
from treegrade.sandbox.policy import MB

NAME = ""
MAX_VERSIONS = 5  # More notebooks than this in one folder are a class's.
_TYPED_NAME = re.compile(r"""^NAME\s*=\s*(["'])(.{1,100}?)\1""", re.MULTILINE)
_ADDED = (
    r"\(\d+\)|copy of|untitled\d*|submissions?|notebook|homework|assignment|final\d*|copy\d*|draft\d*|"
    r"version ?\d+|revised|updated|latest|resubmission|(?<=[\W_])v\d\d?$"
)


def read_sheet(table: Table, header: int) -> Sheet | None:
    fields = find_fields(table, header)
    if not set(fields) - set(GROUPINGS):
        return None
    titles = {index: table.cell(header, index) for index in range(len(table.rows[header]))}
    comment = find_column(table, header, "comment", "comments", "feedback", "feedback comments")
    taken = {*fields.values(), comment}
    columns = [Column(index, title) for index, title in titles.items() if title and index not in taken]
    return Sheet(NAME, table, [header], fields, read_people(table, header, fields), columns, comment=comment)


class NameReader:
    """Works out whose each file is from its folder, its name or, failing those, the NAME typed in it."""

    def __init__(self, course: Course, assignment: Assignment, roster: Roster) -> None:
        self.assignment, self.roster, self.has_roster = assignment.name, roster, bool(roster.enrolled)
        self.assignments, self.max_mb = course.assignments(), course.sandbox.notebook_mb
        titles = sorted({assignment.name, *assignment.masters}, key=len, reverse=True)
        spelled = "|".join(r"[\W_]*".join(map(re.escape, re.split(r"[\W_]+", title))) for title in titles)
        self.noise = re.compile(rf"(?<![^\W_])(?:{spelled})(?:-\d)?(?![^\W_])|(?<![^\W_])(?:{_ADDED})(?![^\W_])", re.I)

    def read_download(self, entries: list[Entry]) -> tuple[list[NamedFile], list[Entry]]:
        """Also returns the entries that belong to other assignments."""
        top = common_folder([entry.path for entry in entries])
        owner = self._folder_owner(top, entries)
        files, others = [], []
        for entry in entries:
            first, *rest = (inside := entry.path.removeprefix(top)).split("/")
            if len(rest) > 1 and rest[0] in self.assignments:  # Laid out as nbgrader's submitted/.
                if rest[0] == self.assignment:
                    files.append(NamedFile(self._student(first), entry, "/".join(rest[1:]), receipt={"dated": True}))
                else:
                    others.append(entry)
            elif owner:
                files.append(NamedFile(owner, entry, inside, receipt={"dated": top.endswith(f"/{self.assignment}/")}))
            elif rest:
                files.append(NamedFile(self._subfolder_owner(first, rest[-1]), entry, "/".join(rest)))
            elif who := self._owner(entry):
                files.append(NamedFile(who, entry, first))
        workers = {str(file.who) for file in files if _may_be_work(file.entry)}
        return [file for file in files if str(file.who) in workers], others

    def _folder_owner(self, top: str, entries: list[Entry]) -> Person | None:
        named = [part for part in top.split("/") if self._label(part)]
        return self._student(named[-1]) if named and self._is_one_students(top, named[-1], entries) else None

    def _subfolder_owner(self, folder: str, filename: str) -> Person:
        who = self._known(folder) or (self.has_roster and self._known(PurePosixPath(filename).stem))
        return who or self._student(self._label(folder) or folder)

    def _is_one_students(self, top: str, folder: str, entries: list[Entry]) -> bool:
        """Whether the folder that holds everything is a student's own, and not the class's."""
        work = [entry for entry in entries if ".ipynb" in entry.path.lower()] or list(filter(_may_be_work, entries))
        if len(work) > MAX_VERSIONS or any("/" in entry.path.removeprefix(top) for entry in work):
            return False
        stems, typed = [_stem(entry.path) for entry in work], [self._typed_name(entry) for entry in work]
        if self.has_roster and (student := self._known(folder)):
            return {*map(self._known, stems), *map(self.roster.match, typed)} <= {None, student}
        if any(map(self._label, stems)):
            return False
        return len(work) == 1 or len(set(map(squashed, typed)) - {""}) == 1 and not self.has_roster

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
