"""Works out what an upgrade would make of a course's files. It changes nothing."""

import ast
import tomllib
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import nbformat
from nbformat import NotebookNode

from treegrade.grading.course import term
from treegrade.grading.course.assignment import read_notebook
from treegrade.grading.course.folder import CHECKS, Course
from treegrade.grading.course.master import grade_id
from treegrade.grading.course.origin import has_old_import
from treegrade.grading.upgrade import conflicts, lines, shipped
from treegrade.grading.upgrade.cells import Base, Merge
from treegrade.judge.library import read_folder
from treegrade.sandbox.folders import Files


@dataclass
class Conflict:
    place: str
    outcome: str
    yours: str = ""
    new: str = ""


def local_path(course: Course, path: str) -> Path:
    """Where this course keeps a shipped file: it may have renamed source/."""
    first, _, rest = path.partition("/")
    return course.source("any").parent / rest if first == "source" else course.root / path


def assignment_of(path: str) -> str:
    """The assignment that a file belongs to. Empty if it is in no assignment's source folder."""
    first, *rest = path.split("/")
    return rest[0] if first == "source" and len(rest) > 1 else ""


@dataclass
class UpgradePlan:
    course: Course
    base: dict[str, Any]  # The digests of what the course was made from, or last upgraded to.
    new: Files
    changes: dict[str, bytes | None] = field(default_factory=dict)  # None deletes the file.
    next_base: dict[str, Any] = field(default_factory=dict)
    conflicts: list[Conflict] = field(default_factory=list)
    put_off: dict[str, list[str]] = field(default_factory=dict)  # Questions, by assignment.

    def __post_init__(self) -> None:
        self.yours = self._read_course()
        self.next_base = {path: shipped.describe(path, content) for path, content in self.new.items()}
        notebooks = [path for path in self.yours if path.endswith(".ipynb") and assignment_of(path)]
        for path in sorted({*self.base, *self.new} - set(notebooks)):
            self._merge_file(path)
        for path in notebooks:
            self._merge_notebook(path)

    def to_release(self) -> list[str]:
        """The assignments whose notebooks changed, or that paste in a shared file that did."""
        shared = [Path(path).name.encode() for path in self.changes if Path(path).parent == Path("source")]
        users = (path for path, content in self.yours.items() if any(name in content for name in shared))
        names = {assignment_of(path) for path in (*self.changes, *users)} - {""}
        drafts = {name for name in self.course.assignments() if not self.course.release(name).is_dir()}
        return sorted(names - drafts)

    def _read_course(self) -> Files:
        found = {f"{part}/{name}": content for part in ("source", CHECKS) for name, content in self._read(part).items()}
        settings = (name for name in shipped.SETTINGS if (self.course.root / name).is_file())
        return found | {name: (self.course.root / name).read_bytes() for name in settings}

    def _read(self, part: str) -> Files:
        return read_folder(local_path(self.course, part))

    def _merge_file(self, path: str) -> None:
        yours, new, base = self.yours.get(path), self.new.get(path), self.base.get(path)
        own = None if yours is None else shipped.describe(path, yours)
        if self.next_base.get(path) in (base, own) or yours is None and self._was_deleted(path):
            return
        if own == base and path.endswith(".ipynb") and new is not None:
            self.changes[path] = term.stamp(new.decode(), term.of(self.course)).encode()
        elif own == base and yours is not None and self._is_in_use(path):
            self.next_base[path] = base  # Students have this copy of the data.
            self.put_off.setdefault(assignment_of(path), []).append(Path(path).name)
        elif own == base:
            self.changes[path] = new
        elif new is None:
            self.conflicts.append(Conflict(path, "you edited it, and the new version has no such file: kept"))
        elif yours is not None and shipped.is_text(path):
            self._merge_text(path, base or "", shipped.text_of(yours), shipped.text_of(new))
        else:
            self.conflicts.append(Conflict(path, "both you and the new version changed it: yours is kept"))

    def _is_in_use(self, path: str) -> bool:
        name = assignment_of(path)
        return bool(name and self.course.handed_in(name))

    def _was_deleted(self, path: str) -> bool:
        """Whether the instructor deleted the file, alone or with its assignment."""
        name = assignment_of(path)
        return (
            path in self.base
            or bool(name)
            and name in set(map(assignment_of, self.base)) - set(map(assignment_of, self.yours))
        )

    def _merge_text(self, path: str, base: str, yours: str, new: str) -> None:
        """Merge a text file line by line.

        Settings are independent, so they take every new line that fits. Code takes all of the new lines or none, since
        half a change would break it.
        """
        merged, complete = lines.carry(base, new, yours) if base else (yours, False)
        usable = (complete or path in shipped.SETTINGS) and _compiles(path, merged)
        if usable and lines.digests(merged) != lines.digests(yours):
            self.changes[path] = merged.encode(errors="surrogateescape")
        if not (usable and complete):
            kept = "your lines are kept" if usable else "yours is kept"
            self.conflicts.append(Conflict(path, f"both you and the new version changed it: {kept}", yours, new))

    def _merge_notebook(self, path: str) -> None:
        file = local_path(self.course, path)
        if not (path in self.base or has_old_import(file) or b"treegrade" in self.yours[path]):
            return
        key = term.find(saved := nbformat.v4.writes(read_notebook(file))) or ""
        yours = nbformat.v4.reads(term.stamp(saved, ""))
        original = path if path in self.base and path in self.new else self._original_of(yours)
        new = nbformat.v4.reads(self.new[original].decode()) if original else nbformat.v4.new_notebook()
        base = self.base.get(path, self.base.get(original)) if original else {}
        merge = Merge(base or {}, yours, new, self._is_in_use(path))

        def merged() -> bytes:
            return term.stamp(nbformat.v4.writes(merge.notebook()) + "\n", key).encode()

        self._settle(path, merge, merged)
        if original:
            self.next_base[path] = merge.next_base
        elif path in self.new:
            self.conflicts.append(Conflict(path, "the new version has a notebook of this name too: yours is kept"))
        if list(map(shipped.describe_cell, merge.notebook().cells)) != list(map(shipped.describe_cell, yours.cells)):
            self.changes[path] = merged()
        if merge.put_off:
            self.put_off.setdefault(assignment_of(path), []).extend(merge.put_off)

    def _settle(self, path: str, merge: Merge, merged: Callable[[], bytes]) -> None:
        name = assignment_of(path)
        disputed = [(each.cell, part) for each in merge.cells for part in each.parts if len(part.versions) > 1]
        if code := [part for cell, part in disputed if cell.cell_type == "code"]:
            files = (self.yours | self.changes).items()
            needed = {
                file: content for file, content in files if content is not None and assignment_of(file) in ("", name)
            }
            conflicts.settle(code, lambda: conflicts.count_faults(self.course, name, needed | {path: merged()}))
        self.conflicts += [
            Conflict(f"{path}, {_cell_name(cell, part.yours)}", part.versions[0].conflict, part.yours, part.new)
            for cell, part in disputed
            if part.versions[0].conflict
        ]

    def _original_of(self, notebook: NotebookNode) -> str:
        """The shipped notebook of which this one is a copy or a renaming: they share a hidden test, and much else."""
        cells = [shipped.describe_cell(cell) for cell in notebook.cells]

        def shared(base: Base, part: str) -> int:
            texts = {cell[part] for cell in base.values()} - {""}
            return sum(cell[part] in texts for cell in cells)

        known = {path: base for path, base in self.base.items() if path in self.new and path.endswith(".ipynb")}
        likeness = {path: shared(base, "visible") for path, base in known.items() if shared(base, "hidden")}
        best = max(likeness, key=likeness.__getitem__, default="")
        return best if best and 3 * likeness[best] >= len(cells) else ""


def _cell_name(cell: NotebookNode, part: str) -> str:
    if name := grade_id(cell):
        return f"the hidden part of cell {name}" if "BEGIN HIDDEN TESTS" in part else f"cell {name}"
    return f'the cell that begins "{cell.source.strip().partition(chr(10))[0][:40]}"'


def _compiles(path: str, text: str) -> bool:
    try:
        if path.endswith(".py"):
            ast.parse(text)
        elif path.endswith(".toml"):
            tomllib.loads(text)
    except (SyntaxError, ValueError):
        return False
    return True
