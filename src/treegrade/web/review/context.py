"""What a request to the marking pages starts from: who is marking, and what is theirs to mark."""

from collections import defaultdict, deque
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property

from flask import abort, current_app, url_for

from treegrade.grading.course.master import Question
from treegrade.grading.gradebook import shares
from treegrade.grading.gradebook.answers import Answer, AnswerSummary, Overview, overview
from treegrade.grading.gradebook.hand_marking import HandMarking, UndoRecord
from treegrade.lms.roster import sections_by_student
from treegrade.web.access import current_course, signed_in
from treegrade.web.guide import Guide, guide
from treegrade.web.marked import released
from treegrade.web.names import NameMask, class_mask
from treegrade.web.review.claims import Claims

MAX_UNDO = 500
Step = list[tuple[Question, UndoRecord]]  # What one Undo takes back.


@dataclass
class MarkingState:
    """What the marking pages remember while the app runs."""

    claims: Claims = field(default_factory=Claims)
    # By marker, browser tab and assignment, so that nobody's Undo reaches what was done elsewhere.
    history: dict[tuple[str, str, str], deque[Step]] = field(
        default_factory=lambda: defaultdict(lambda: deque(maxlen=MAX_UNDO))
    )


class Context:
    def __init__(self, assignment: str) -> None:
        self.course, self.user = current_course(), signed_in() or abort(403)
        self.assignment = released(self.course, assignment)
        self.memory: MarkingState = current_app.extensions.setdefault("review", MarkingState())

    @cached_property
    def overview(self) -> Overview:
        return overview(self.course, self.assignment)

    @cached_property
    def shares(self) -> shares.Shares:
        return shares.load(self.course, self.assignment.name)

    @cached_property
    def sections(self) -> dict[str, str]:
        return sections_by_student(self.course)

    @cached_property
    def mask(self) -> NameMask:
        return class_mask(self.course, self.assignment, self.overview.typed_names)

    def question(self, notebook: str, name: str) -> Question:
        found = (question for question in self.assignment.questions if question.key == (notebook, name))
        return next(found, None) or abort(404, "This assignment has no such question.")

    def guide(self, question: Question) -> Guide:
        return guide(self.course, self.assignment, question)

    def marking(self, question: Question) -> HandMarking:
        return HandMarking(self.course, self.assignment.name, question, self.guide(question).rubric)

    def history(self, tab: str) -> deque[Step]:
        return self.memory.history[self.user.name, tab, self.assignment.name]

    def is_for(self, marker: str, question: Question, student: str) -> bool:
        section = self.sections.get(student, "") if self.shares.way == shares.BY_SECTION else ""
        return self.shares.is_for(marker, question, section)

    def may_see(self, question: Question, student: str) -> bool:
        return self.user.is_instructor or self.is_for(self.user.name, question, student)

    def visible(self, question: Question) -> list[AnswerSummary]:
        return [entry for entry in self.overview.questions.get(question, []) if self.may_see(question, entry.student)]

    def check_share(self, question: Question, answers: Iterable[Answer]) -> None:
        if not all(self.may_see(question, answer.student) for answer in answers):
            abort(403, "This answer is no longer in your share. Reload the page to see those that are.")

    def to_mark(self, question: Question) -> list[AnswerSummary]:
        """The answers that this user has to mark. A flag moves an answer from its marker's list to the instructor's."""
        return [
            entry
            for entry in self.overview.questions.get(question, [])
            if (self.user.is_instructor if entry.flagged else entry.waiting)
            and (entry.flagged or self.is_for(self.user.name, question, entry.student))
        ]

    def agenda(self) -> dict[Question, tuple[int, int]]:
        """For each question that this user can open: how many answers are left for them, and for anyone."""
        return {
            question: (len(self.to_mark(question)), sum(entry.waiting or entry.flagged for entry in entries))
            for question in self.overview.questions
            if (entries := self.visible(question))
        }

    def address(self, question: Question, **query: object) -> str:
        place = {"assignment": self.assignment.name, "notebook": question.notebook, "question": question.id}
        return url_for("review.answers", **place, **query)  # type: ignore[arg-type]
