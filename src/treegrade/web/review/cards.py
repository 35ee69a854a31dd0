"""Answers as the marking page shows them: one card for all that are equal and are marked alike."""

import re
from collections.abc import Hashable, Iterable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

from markupsafe import Markup
from nbformat import NotebookNode

from treegrade.grading.course.master import Question, tidy
from treegrade.grading.gradebook.answers import Answer
from treegrade.grading.gradebook.results import Result
from treegrade.grading.gradebook.rubric import Rubric
from treegrade.grading.marking.marks import MAX_ANSWER, Record
from treegrade.web import prose
from treegrade.web.graded_notebook import CellView, GradedNotebook, NotebookLayout, computed
from treegrade.web.names import NameMask
from treegrade.web.review.grouping import normalized

MAX_OPENED = 40  # Notebooks that are read for one request. Most answers are in the gradebook, and need none.


class MaskedAnswer:
    """One answer with all that a marker needs to judge it, and no name."""

    def __init__(self, answer: Answer, layout: NotebookLayout, mask: NameMask) -> None:
        self.answer, self.mask = answer, mask
        self.question, self.auto_grade = answer.grade.question, answer.grade.auto_grade
        records = {self.question.notebook: Record({})} if answer.has_record else {}
        self.graded = GradedNotebook(layout, Result(answer.student, records=records))

    @cached_property
    def needs_notebook(self) -> bool:
        question = self.question
        is_all_there = self.graded.is_prose(question) if question.written else bool(self.auto_grade.values)
        whole = self.graded.covers_notebook(question) or not self.answer.has_record
        return whole or not is_all_there or bool(self._other_names) or _has_more(self.auto_grade.answer)

    @cached_property
    def raw_text(self) -> str:
        return self.graded.answer(self.answer.grade)

    @cached_property
    def text(self) -> str:
        return self.mask(self.raw_text)

    @cached_property
    def cells(self) -> list[CellView]:
        cells = self.masked(self.graded.answer_cells(self.question)) if self.needs_notebook else []
        return cells or ([self.graded.as_cell(self.question, self.text)] if self.text else [])

    @cached_property
    def other_cells(self) -> list[CellView]:
        """Those that the verdict points to, such as an earlier function that this answer calls."""
        cells = self.graded.notebook.cells if self._other_names else []
        return self.masked([cell for cell in cells if self.graded.part_of(cell) in self._other_names])

    @cached_property
    def _other_names(self) -> set[str]:
        shown = {"", self.question.id, *self.question.answer_cells, *(run["cell"] for run in self.auto_grade.runs)}
        return {*self.auto_grade.cells, self.auto_grade.cause} - shown

    @cached_property
    def values(self) -> dict[str, str]:
        return {name: self.mask(value) for name, value in computed(self.auto_grade).items()}

    @property
    def review(self) -> Markup:
        """Why the grader left it to a person."""
        return prose.text(self.mask(self.auto_grade.review))

    @property
    def runs(self) -> list[dict[str, str]]:
        return [{part: self.mask(text) for part, text in run.items()} for run in self.auto_grade.runs]

    @property
    def compared_text(self) -> str:
        """What counts when looking for similar answers."""
        return " ".join(self.auto_grade.values.values()) or self.raw_text

    def masked(self, cells: list[NotebookNode]) -> list[CellView]:
        return self.graded.for_marker(cells, self.mask)

    @property
    def grouping_key(self) -> Hashable:
        """A key that is equal for answers that can share one card."""
        grade = self.answer.grade
        marked = replace(self.answer.manual, given_at=None), grade.auto, grade.override, str(self.auto_grade.earlier)
        if _has_more(self.raw_text) or (not self.raw_text and grade.waiting):
            return self.answer.id
        if self.question.written and self.graded.is_prose(self.question):
            return marked, normalized(self.raw_text), bool(self.raw_text), self.auto_grade.review
        verdict = self.auto_grade.error, str(self.runs), str(self.other_cells)
        if self.auto_grade.values and not self.values:
            # For typed words. Each student has their own data, so the judge's reason for review must be the same too.
            return marked, normalized(self.text), normalized(self.auto_grade.review), verdict
        # In code, case and punctuation matter, and so does what it printed and drew.
        outputs = str([(cell.printed, cell.plots) for cell in self.cells]) if self.needs_notebook else ""
        return marked, tidy(self.text), self.auto_grade.review, str(self.values), outputs, verdict


def _has_more(text: str) -> bool:
    """Whether the answer has pictures, or is longer than the gradebook's copy."""
    return len(text) > MAX_ANSWER * 0.9 or bool(re.search(r"attachment:|data:image|!\[|<img", text))


@dataclass
class Card:
    members: list[MaskedAnswer] = field(default_factory=list)

    @property
    def first(self) -> MaskedAnswer:
        """The answer that is shown for the whole card."""
        return self.members[0]

    @property
    def versions(self) -> dict[str, str]:
        return {member.answer.id: member.answer.version for member in self.members}

    @property
    def wordings(self) -> dict[str, str]:
        """The start of each member's own text, for choosing one to take out."""
        return {member.answer.id: member.mask(member.raw_text[:400])[:160] for member in self.members}


def to_cards(answers: Iterable[MaskedAnswer], opened: int = MAX_OPENED) -> list[Card]:
    """Group answers into cards, in the order of their first members.

    At most `opened` notebooks are read, and answers that need another are left for later.
    """
    cards: dict[Hashable, Card] = {}
    for answer in answers:
        opened -= answer.needs_notebook
        if opened >= 0 or not answer.needs_notebook:
            cards.setdefault(answer.grouping_key, Card()).members.append(answer)
    return list(cards.values())


def state(answer: Answer, rubric: Rubric) -> dict[str, Any]:
    """The part of a card that changes as it is marked, for the page's script."""
    grade, manual = answer.grade, answer.manual
    return {
        "marks": None if grade.waiting else grade.earned,
        "lines": manual.lines,
        "reasons": [prose.text(reason) for reason in manual.reasons(grade.question, rubric)],
        "comment": manual.comment,
        "marker": manual.marker or ("Formgrader or an earlier treegrade" if manual.marks is not None else ""),
        "flag": manual.flag,
        "flaggedBy": manual.flagged_by,
    }


def rubric_state(rubric: Rubric) -> dict[str, Any]:
    lines = [vars(line) | {"html": prose.text(line.text)} for line in rubric.lines]
    return {"lines": lines, "reason": rubric.reason, "reasonHtml": prose.text(rubric.reason)}


def mark_buttons(question: Question, most: int = 7) -> list[float]:
    """The marks that get a button. Any other can be typed."""
    points = question.points
    step = next((step for step in (0.5, 1, points / 4) if step and points / step < most), 1)
    return [round(step * times, 2) for times in range(most) if step * times < points] + [points]
