"""Decides where a student's own cells go among the instructor's, and which answer each is part of."""

import builtins
from dataclasses import dataclass, replace

from nbgrader.utils import is_grade, is_solution

from treegrade.grading.course.master import grade_id, is_test, text_digest
from treegrade.grading.repair import names
from treegrade.grading.repair.matching import Cell, Match, unfenced

MAX_STRAYS = 20


@dataclass(eq=False)
class Added:
    cell: Cell
    slot: int  # It goes just before the instructor's cell at this position.
    answers: int | None = None  # The position of the answer cell that it is part of.
    origin: int | None = None  # Its position in the student's notebook, unless it was made from another cell.


class Placement:
    def __init__(self, match: Match) -> None:
        self.match, self.originals = match, match.originals
        # These three are keyed by the position of an answer cell.
        self.found_elsewhere: list[int] = []
        self.doubts: dict[int, str] = {}
        self.skipped: set[int] = set()
        self.added = self._place_added()
        for at in match.answers:
            (self._find_code if self.originals[at].cell_type == "code" else self._find_text)(at)
        self._attach_neighbours()
        self._note_doubts()
        self._keep_additions_to_locked_cells()

    def own(self, at: int) -> Cell | None:
        return self.match.cells[self.match.place[at]] if at in self.match.place else None

    def _place_added(self) -> list[Added]:
        match, end = self.match, len(self.originals)
        original_of = {own: at for at, own in match.place.items()}
        placed = []
        for own in match.added:
            before = original_of.get(max((o for o in original_of if o < own), default=-1), -1)
            after = original_of.get(min((o for o in original_of if o > own), default=-1), end)
            # Among cells that are out of order, the earliest place is the safest: later cells may need what this one
            # defines.
            slot = before + 1 if before in match.answers else min(before + 1, after)
            while slot < after and slot not in match.place and not is_test(self.originals[slot]):
                slot += 1  # After the cells that are being restored, up to the first test.
            placed.append(Added(match.cells[own], slot, origin=own))
        return placed

    def source(self, at: int) -> str:
        original = self.originals[at]
        return self.match.master.sources.get(grade_id(original), original.source)

    def _wanted(self, at: int) -> frozenset[str]:
        """The variables that this answer cell is there to set."""
        wanted = names.sets(self.originals[at].source)
        later = range(at + 1, len(self.originals))
        first_test = next((other for other in later if is_test(self.originals[other])), len(self.originals))
        elsewhere = self._set_elsewhere(at) | set(dir(builtins))
        for other in range(first_test, len(self.originals)):
            if is_solution(self.originals[other]):
                break
            wanted |= names.uses(self.source(other)) - elsewhere
        return wanted

    def _set_elsewhere(self, at: int) -> set[str]:
        others = [other for other, cell in enumerate(self.originals) if cell.cell_type == "code" and other != at]
        earlier = (self.own(other) for other in self.match.answers if other < at)
        sources = [*map(self.source, others), *(cell.source for cell in earlier if cell)]
        return {name for source in sources for name in names.sets(source)}

    def _find_code(self, at: int) -> None:
        """An answer cell is empty or gone, so look for its variables in the student's own cells."""
        if not (wanted := self._sought(at)):
            return
        stub = names.sets(self.originals[at].source)
        if not self.own(at) and self._is_set_by_earlier_answer(at, stub):
            self.skipped.add(at)
        self._take_code_from_text(at, wanted)
        found = [added for added in self.added if added.cell.kind == "code" and names.sets(added.cell.source) & wanted]
        if not found:
            return
        for added in self._in_time(found, self._first_use(at, wanted)):
            added.answers = at
            if added.slot <= at and self.match.is_blank(at) and names.sets(added.cell.source) & stub:
                self.skipped.add(at)  # The placeholder would overwrite the answer.
        self.found_elsewhere.append(at)

    def _sought(self, at: int) -> frozenset[str]:
        """The variables to look for: none if the answer is in its cell, or there is nowhere else to look."""
        match, own = self.match, self.own(at)
        is_filled = not match.is_blank(at)
        if (is_filled and at in match.recognised) or (own and not self.added):
            return frozenset()
        wanted = self._wanted(at)
        return frozenset() if own and is_filled and names.sets(own.source) & wanted else wanted

    def _is_set_by_earlier_answer(self, at: int, variables: frozenset[str]) -> bool:
        earlier = filter(None, (self.own(other) for other in self.match.answers if other < at))
        return any(variables & names.sets(cell.source) for cell in earlier)

    def _take_code_from_text(self, at: int, wanted: frozenset[str]) -> None:
        """The answer may be in a Markdown cell beside its place."""
        for added in [added for added in self.added if added.cell.kind != "code" and added.slot in (at, at + 1)]:
            if names.sets(source := unfenced(added.cell.source)) & wanted:
                self.added.append(Added(Cell("code", source), added.slot))

    def _first_use(self, at: int, wanted: frozenset[str]) -> int:
        """The position of the first of the instructor's later cells that needs the answer."""
        users = (other for other in self.match.given if other > at and names.uses(self.source(other)) & wanted)
        return next(users, at + 1)

    def _in_time(self, found: list[Added], deadline: int) -> list[Added]:
        early = [added for added in found if added.slot <= deadline]
        return early or self._bring_forward(min(added.slot for added in found), found, deadline)

    def _bring_forward(self, slot: int, found: list[Added], deadline: int) -> list[Added]:
        """Run the answer before its tests, along with the student's cells that lead up to it."""
        run = [added for added in self.added if added.slot == slot and added.cell.kind == "code"]
        run = run[: max(position for position, added in enumerate(run) if added in found) + 1]
        # If it moves past other answer cells it may be part of those too, so a copy stays where it was.
        if not any(deadline <= other < slot for other in self.match.answers):
            self.added = [added for added in self.added if added not in run]
        run = [replace(added, slot=deadline) for added in run]
        self.added += run
        return run

    def _find_text(self, at: int) -> None:
        """A written answer may have been typed into the question above it."""
        prompt = self.own(at - 1)
        if self.match.is_blank(at) and prompt and prompt.kind == "markdown" and at - 1 in self.match.given:
            asked = self.match.texts[at - 1].splitlines()
            typed = [line for line in prompt.text.splitlines() if line not in asked]
            if typed and not self.match.is_leftover(prompt):
                self.added.append(Added(Cell("markdown", "\n\n".join(typed)), at + 1, at))

    def _attach_neighbours(self) -> None:
        """A cell beside an answer cell is read as part of that answer."""
        for added in self.added:
            if added.answers is None and not self.match.is_leftover(added.cell):
                added.answers = self._neighbour(added)

    def _neighbour(self, added: Added) -> int | None:
        """The answer cell that an added cell belongs to.

        That is an empty one beside it, else the one that it is a copy of, else one of its own type beside it.
        """
        match, cell = self.match, added.cell
        beside = [at for at in (added.slot - 1, added.slot) if at in match.answers]
        alike = [at for at in beside if self.originals[at].cell_type == cell.kind]
        empty = filter(match.is_blank, alike or [at for at in beside if is_grade(self.originals[at])])
        copied = [at for at in match.answers if cell.grade_id == grade_id(self.originals[at])]
        return next(iter([*empty, *copied, *alike]), None)

    def _note_doubts(self) -> None:
        """Note each answer that may be partly outside its cell, so that the instructor decides."""
        match = self.match
        for at in (at for at in match.answers if at not in match.recognised or match.is_blank(at)):
            if strays := self._strays(at):
                self.added += [Added(Cell("raw", stray.cell.source), at + 1, at) for stray in strays[:MAX_STRAYS]]
                self.doubts[at] = "The answer is not in its cell, so the student's other cells are shown with it."
            answered = any(added.answers == at for added in self.added)
            if not answered and match.place.keys().isdisjoint((at - 1, at, at + 1)):
                self.doubts[at] = "This question is not in the student's notebook, which may be an earlier release."

    def _strays(self, at: int) -> list[Added]:
        """The student's cells that could be this written answer."""
        original, found = self.originals[at], at in self.match.recognised
        # Many notebooks have scratch code, so that is no reason to doubt a code cell that is plainly empty.
        if not is_grade(original) or (found and original.cell_type == "code"):
            return []
        others = (added for added in self.added if added.cell.kind == original.cell_type)
        # A cell with a label of its own may be this one, from before the instructor renamed it.
        others = (added for added in others if text_digest(added.cell.text) not in self.match.master.earlier_texts)
        return [added for added in others if added.answers is None or not (found or added.answers == at)]

    def _keep_additions_to_locked_cells(self) -> None:
        """Colab and VS Code let students type in locked cells, and an answer may rest on an import there."""
        for at in self.match.edited:
            own = self.own(at)
            if own and own.kind == "code" and (extra := names.new_definitions(own.source, self.source(at))):
                if is_test(self.originals[at]):
                    self.added.append(Added(Cell("code", extra), at))
                else:
                    self.added.insert(0, Added(Cell("code", extra), at + 1))
