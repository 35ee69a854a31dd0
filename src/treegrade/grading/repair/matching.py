"""Works out which of a student's cells is which of the instructor's."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from difflib import SequenceMatcher
from functools import cached_property, partial

from nbformat import NotebookNode
from nbgrader.utils import is_solution
from rapidfuzz import fuzz

from treegrade.grading.course.master import NAME_CELL, Master, grade_id, is_fixed, is_test, text_digest, tidy
from treegrade.grading.repair import names
from treegrade.grading.repair.metadata import CellRun

ALIKE = 80  # Percent.


def unfenced(source: str) -> str:
    """The code in a Markdown cell: its fenced blocks, if it has any."""
    return "\n".join(re.split(r"^[ \t]*```.*$\n?", source, flags=re.MULTILINE)[1::2]) or source


@dataclass
class Cell:
    kind: str
    source: str
    ids: tuple[str, ...] = ()
    grade_id: str = ""
    attachments: dict[str, dict[str, str]] = field(default_factory=dict)
    saved: CellRun | None = None
    pictures: list[dict[str, str]] = field(default_factory=list)  # The plots in its saved outputs.

    @cached_property
    def text(self) -> str:
        return tidy(self.source)


class Match:
    """`place` maps the position of each instructor's cell that was found to the position of the student's."""

    def __init__(self, master: Master, cells: list[Cell]) -> None:
        self.master, self.cells = master, cells
        self.originals = master.cells
        self.texts = [tidy(cell.source) for cell in self.originals]
        self.answers = [at for at, cell in enumerate(self.originals) if is_solution(cell)]
        self.given = [at for at in range(len(self.originals)) if at not in self.answers]
        self.known_ids = {grade_id(cell) for cell in self.originals} - {""}
        self.place: dict[int, int] = {}
        # Spare copies of a test or of an empty answer cell could only get in the way.
        self.spare = {self.texts[at] for at, c in enumerate(self.originals) if is_test(c) or is_solution(c)}

        self._by_label(grade_id, lambda cell: [cell.grade_id])
        self._by_label(
            lambda cell: cell.get("id", ""), lambda cell: [] if cell.grade_id in self.known_ids else cell.ids
        )
        self._by_text()
        self._by_likeness()
        self.recognised = set(self.place)
        self._by_position()

    def _unclaimed(self) -> list[int]:
        claimed = set(self.place.values())
        return [at for at, cell in enumerate(self.cells) if at not in claimed and cell.text]

    def _by_label(self, label: Callable[[NotebookNode], str], labels: Callable[[Cell], Iterable[str]]) -> None:
        bearers = defaultdict(list)
        for own, cell in enumerate(self.cells):
            for each in set(labels(cell)) - {""}:
                bearers[each].append(own)
        claimed = set(self.place.values())
        for at, original in enumerate(self.originals):
            if at not in self.place and (copies := [own for own in bearers[label(original)] if own not in claimed]):
                self.place[at] = min(copies, key=partial(self._preference, at))
                claimed.add(self.place[at])

    def _preference(self, at: int, own: int) -> tuple[bool, bool]:
        """A sort key for copies of one cell.

        For an answer cell the filled-in copy comes first, and for any other cell an unchanged one. Ties go to the copy
        with the right id.
        """
        original, cell = self.originals[at], self.cells[own]
        return (cell.text in ("", self.texts[at])) == is_solution(original), original.get("id") != cell.ids[0]

    def _by_text(self) -> None:
        missing = [at for at in self.given if at not in self.place]
        free = self._unclaimed()
        wanted, offered = [self.texts[at] for at in missing], [self.cells[own].text for own in free]
        for block in SequenceMatcher(None, wanted, offered, autojunk=False).get_matching_blocks():
            self.place.update(zip(missing[block.a : block.a + block.size], free[block.b :], strict=False))
        moved = {self.cells[own].text: own for own in self._unclaimed()}
        for at in missing:
            if at not in self.place and self.texts[at] in moved:
                self.place[at] = moved.pop(self.texts[at])

    def _by_likeness(self) -> None:
        for missing, free in list(self._gaps()):
            for at in (at for at in missing if at in self.given):
                own = max(free, key=lambda own: self._likeness(at, own), default=None)
                if own is not None and self._likeness(at, own) >= ALIKE:
                    self.place[at] = own
                    free.remove(own)

    def _likeness(self, at: int, own: int) -> float:
        cell, text = self.cells[own], self.texts[at]
        if cell.kind != self.originals[at].cell_type:
            return 0
        return 100 if text and cell.text.startswith(text) else fuzz.ratio(text[:2000], cell.text[:2000])

    def _by_position(self) -> None:
        for missing, free in list(self._gaps()):
            answers = [at for at in missing if at in self.answers]
            for kind in ("code", "markdown"):
                wanted = [at for at in answers if self.originals[at].cell_type == kind]
                offered = [own for own in free if self.cells[own].kind == kind]
                if len(answers) == len(free) == 1 and self._may_be_retyped(answers[0], free[0]):
                    wanted, offered = answers, free
                if len(wanted) == len(offered):
                    self.place.update(zip(wanted, offered, strict=True))

    def _may_be_retyped(self, at: int, own: int) -> bool:
        """Whether the cell may be the instructor's cell with its type changed.

        Code sets a variable, and prose does not.
        """
        return bool(names.sets(unfenced(self.cells[own].source))) == (self.originals[at].cell_type == "code")

    def _gaps(self) -> Iterator[tuple[list[int], list[int]]]:
        """Each run of missing cells, with the student's cells that stand between its neighbours alone."""
        free, claimed = self._unclaimed(), sorted(self.place.values())
        anchors = [(-1, -1), *sorted(self.place.items()), (len(self.originals), len(self.cells))]
        for (left, start), (right, end) in zip(anchors, anchors[1:], strict=False):
            if right > left + 1 and not any(start < own < end for own in claimed):
                yield list(range(left + 1, right)), [own for own in free if start < own < end]

    def is_blank(self, at: int) -> bool:
        if at not in self.place or (text := self.cells[self.place[at]].text) in ("", self.texts[at]):
            return True
        # An answer cell may still hold the placeholder of an earlier release.
        return at in self.answers and text_digest(text) in self.master.earlier_texts

    @cached_property
    def added(self) -> list[int]:
        """The student's own cells."""
        return [own for own in self._unclaimed() if self.cells[own].text not in self.spare]

    def is_leftover(self, cell: Cell) -> bool:
        """Whether the instructor wrote it: in an earlier release, or in another assignment."""
        foreign = bool(cell.grade_id) and cell.grade_id not in self.known_ids
        return foreign or text_digest(cell.text) in self.master.earlier_texts

    @property
    def edited(self) -> list[int]:
        """The locked cells whose text is not the instructor's."""
        return [at for at in sorted(self.place) if is_fixed(self.originals[at]) and not self.is_blank(at)]

    @property
    def attempted(self) -> bool:
        """Whether any question was answered. A typed name alone is no attempt."""
        answers = (at for at in self.answers if grade_id(self.originals[at]) != NAME_CELL)
        return bool(self.added) or not all(map(self.is_blank, answers))

    @cached_property
    def likeness(self) -> float:
        """How much of the instructor's notebook is here, from 0 (this is another notebook) to 1."""
        labelled = {cell.grade_id for cell in self.cells} - {""}
        present = [at for at in self.given if at in self.recognised]
        intact = [at for at in present if self._likeness(at, self.place[at]) >= ALIKE]
        # Assignments share ids such as `setup` and `q1`, and often a header, so neither ids nor text alone can decide.
        if len(labelled - self.known_ids) > len(labelled & self.known_ids) and len(intact) < len(self.given) / 2:
            return 0
        if len(present) >= 3 and not intact:
            return 0
        answers = len(self.recognised.intersection(self.answers))
        if len(self.recognised) < len(self.originals) / 4 and answers < max(len(self.answers) / 2, 1):
            return 0
        return (len(self.recognised) + len(intact)) / max(len(self.originals) + len(self.given), 1)
