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
        # All three are about answer cells, by position.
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
            # Among cells that are out of order, early is safe: later cells may need what this one defines.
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
        match, own = self.match, self.own(at)
        if at in match.recognised and not match.is_blank(at) or at in match.place and not self.added:
            return
        wanted, stub = self._wanted(at), names.sets(self.originals[at].source)
        if own and not match.is_blank(at) and names.sets(own.source) & wanted:
            return
        if not own and any(stub & names.sets(c.source) for o in match.answers if o < at and (c := self.own(o))):
            self.skipped.add(at)
        for added in [added for added in self.added if added.cell.kind != "code" and added.slot in (at, at + 1)]:
            if names.sets(source := unfenced(added.cell.source)) & wanted:
                self.added.append(Added(Cell("code", source), added.slot))
        code = [added for added in self.added if added.cell.kind == "code"]
        if not (found := [added for added in code if names.sets(added.cell.source) & wanted]):
            return
        later = range(at + 1, len(self.originals))
        users = (o for o in later if o in match.given and names.uses(self.source(o)) & wanted)
        deadline = next(users, at + 1)
        if in_time := [added for added in found if added.slot <= deadline]:
            found = in_time
        else:
            found = self._bring_forward(min(found, key=lambda added: added.slot).slot, found, deadline)
        for added in found:
            added.answers = at
            if added.slot <= at and match.is_blank(at) and names.sets(added.cell.source) & stub:
                self.skipped.add(at)  # The placeholder would overwrite the answer.
        self.found_elsewhere.append(at)

    def _bring_forward(self, slot: int, found: list[Added], deadline: int) -> list[Added]:
        """Run the answer before its tests, along with the student's cells that lead up to it."""
        run = [added for added in self.added if added.slot == slot and added.cell.kind == "code"]
        run = run[: max(position for position, added in enumerate(run) if added in found) + 1]
        # Past other answers it may be part of those too, so there it also stays where it is.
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
        match = self.match
        for added in (added for added in self.added if added.answers is None and not match.is_leftover(added.cell)):
            cell = added.cell
            beside = [at for at in (added.slot - 1, added.slot) if at in match.answers]
            alike = [at for at in beside if self.originals[at].cell_type == cell.kind]
            empty = [at for at in alike or beside if match.is_blank(at) and (alike or is_grade(self.originals[at]))]
            copied = [at for at in match.answers if cell.grade_id == grade_id(self.originals[at])]
            added.answers = next(iter(empty or copied or alike), None)

    def _note_doubts(self) -> None:
        """Where what stands in an answer cell might not be the whole story, the instructor decides."""
        match = self.match
        for at in match.answers:
            original, found = self.originals[at], at in match.recognised
            if found and not match.is_blank(at):
                continue
            # Scratch code is everywhere, so it is no reason to doubt a code cell that is plainly empty.
            if is_grade(original) and not (found and original.cell_type == "code"):
                others = (added for added in self.added if added.cell.kind == original.cell_type)
                # A cell with a label of its own may be this one, from before the instructor renamed it.
                others = (added for added in others if text_digest(added.cell.text) not in match.master.earlier_texts)
                strays = [added for added in others if added.answers is None or not (found or added.answers == at)]
                self.added += [Added(Cell("raw", stray.cell.source), at + 1, at) for stray in strays[:MAX_STRAYS]]
                if strays:
                    self.doubts[at] = "The answer is not in its cell, so the student's other cells are shown with it."
            answered = any(added.answers == at for added in self.added)
            if not answered and match.place.keys().isdisjoint((at - 1, at, at + 1)):
                self.doubts[at] = "This question is not in the student's notebook, which may be an earlier release."

    def _keep_additions_to_locked_cells(self) -> None:
        """Colab and VS Code let students type in locked cells, and an answer may rest on an import there."""
        for at in self.match.edited:
            own = self.own(at)
            if own and own.kind == "code" and (extra := names.new_definitions(own.source, self.source(at))):
                if is_test(self.originals[at]):
                    self.added.append(Added(Cell("code", extra), at))
                else:
                    self.added.insert(0, Added(Cell("code", extra), at + 1))
