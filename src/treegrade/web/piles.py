"""One question's answers, sorted for marking: equal ones in a pile, and similar piles side by side."""

import re
from collections.abc import Hashable
from dataclasses import dataclass, field

from markupsafe import Markup

from treegrade.grading.course.assignment import Assignment
from treegrade.grading.course.folder import Course
from treegrade.grading.course.master import Question, tidy
from treegrade.grading.gradebook.manual import ManualGrade
from treegrade.grading.gradebook.results import Grade, Result
from treegrade.grading.marking.marks import MAX_ANSWER
from treegrade.web import prose
from treegrade.web.graded_notebook import CellView, GradedNotebook, NotebookLayout
from treegrade.web.grouping import essence, families


@dataclass
class Pile:
    """Answers that are equal and are marked alike. The first stands for them all."""

    text: str
    parts: list[CellView]
    mark: Grade
    manual: ManualGrade
    review: Markup  # Why the grader left it to a person.
    values: dict[str, str]
    versions: dict[str, str] = field(default_factory=dict)  # By grade id.

    @property
    def size(self) -> int:
        return len(self.versions)

    @property
    def state(self) -> dict[str, object]:
        """For the page's script."""
        return {"versions": self.versions, "auto": self.mark.auto, **state_of(self.manual)}


def state_of(manual: ManualGrade) -> dict[str, object]:
    return {"marks": manual.marks, "waiting": manual.waiting, "comment": manual.comment}


def is_for_a_person(mark: Grade) -> bool:
    return mark.question.written or mark.waiting or mark.manual is not None


def sorted_piles(
    course: Course, assignment: Assignment, question: Question, marked: list[Result], manuals: dict[str, ManualGrade]
) -> list[list[Pile]]:
    """Families of similar piles. Those that wait come first, then the largest."""
    layout = NotebookLayout(course, assignment, question.notebook)
    piles: dict[Hashable, Pile] = {}
    # Grade ids are random, so the order says nothing about who wrote what.
    for result in sorted(marked, key=lambda result: result.marks[question.key].grade_id):
        mark = result.marks[question.key]
        if not is_for_a_person(mark) or not (manual := manuals.get(mark.grade_id)):
            continue
        graded = GradedNotebook(layout, result)
        pile = _pile(graded, mark, manual)
        key = (
            _sameness(graded, pile),
            manual.marks,
            manual.waiting,
            manual.comment,
            mark.auto,
            str(mark.auto_grade.earlier),
        )
        piles.setdefault(key, pile).versions[mark.grade_id] = manual.version

    by_text: dict[str, list[Pile]] = {}
    for pile in piles.values():
        by_text.setdefault(" ".join(pile.mark.auto_grade.values.values()) or pile.text, []).append(pile)
    texts = tuple(sorted(by_text))
    grouped = [[pile for position in family for pile in by_text[texts[position]]] for family in families(texts)]
    return sorted(grouped, key=lambda family: (not any(p.manual.waiting for p in family), -sum(p.size for p in family)))


def _pile(graded: GradedNotebook, mark: Grade, manual: ManualGrade) -> Pile:
    question, auto_grade = mark.question, mark.auto_grade
    text = graded.anonymous(graded.answer(mark))
    is_all_there = graded.is_prose(question) if question.written else bool(auto_grade.values)
    if is_all_there and not graded.covers_notebook(question) and not _has_more(text):
        parts = [graded.as_cell(question, text)] if text else []
    else:
        parts = graded.for_marker(graded.answer_cells(question)) or ([graded.as_cell(question, text)] if text else [])
    return Pile(
        text, parts, mark, manual, prose.text(graded.anonymous(auto_grade.review)), graded.anonymous_values(auto_grade)
    )


def _has_more(text: str) -> bool:
    """Whether the answer has pictures, or is longer than the gradebook's copy."""
    return len(text) > MAX_ANSWER * 0.9 or bool(re.search("attachment:|data:image", text))


def _sameness(graded: GradedNotebook, pile: Pile) -> Hashable:
    question = pile.mark.question
    if _has_more(pile.text) or (not pile.parts and pile.manual.waiting):
        return pile.mark.grade_id
    if graded.is_prose(question):
        return essence(pile.text), bool(pile.text), pile.review
    if pile.mark.auto_grade.values and not pile.values:
        # Typed words. Each student has their own data, so the judge's doubt must be the same too.
        return essence(pile.text), essence(pile.review.striptags())
    # In code, case and punctuation matter, and so does what it printed and drew.
    return tidy(pile.text), pile.review, str(pile.values), tuple((part.printed, *part.plots) for part in pile.parts)
