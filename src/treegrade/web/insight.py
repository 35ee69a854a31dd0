"""What a class's marks say: where each question went wrong, and what is most worth reteaching."""

import re
import statistics
from dataclasses import dataclass, field

from markupsafe import Markup

from treegrade.grading.course.master import Question
from treegrade.grading.gradebook.results import Grade
from treegrade.judge.verdict import NOT_ANSWERED
from treegrade.web import prose
from treegrade.web.advice import explain
from treegrade.web.graded_notebook import CellView, GradedNotebook
from treegrade.web.guide import Guide

LESSONS = 3
ENOUGH = 5  # Students, before a share of them means anything.
ENOUGH_TO_CORRELATE = 20
MAX_EXAMPLE = 900

Case = tuple[GradedNotebook, Grade]


@dataclass
class Slip:
    """One mistake, and everyone who made it."""

    name: str
    say: Markup  # What to tell the class.
    diagnosed: bool = False  # A test or a comment says what was misunderstood, not only that it failed.
    cases: list[Case] = field(default_factory=list)

    @property
    def students(self) -> int:
        return len({graded.result.student for graded, _ in self.cases})

    @property
    def questions(self) -> list[Question]:
        return list(dict.fromkeys(mark.question for _, mark in self.cases))

    @property
    def example(self) -> tuple[CellView, dict[str, str]] | None:
        """A real answer of middling length, without its author's name, and the values that it gave."""
        answers = [(text, graded, mark) for graded, mark in self.cases if (text := graded.answer(mark))]
        if not answers:
            return None
        text, graded, mark = sorted(answers, key=lambda answer: len(answer[0]))[(len(answers) - 1) // 2]
        text = graded.anonymous(text)
        brief = text if len(text) <= MAX_EXAMPLE else f"{text[:MAX_EXAMPLE]} …"
        return graded.as_cell(mark.question, brief), graded.anonymous_values(mark.auto_grade)


@dataclass
class Standing:
    """How the class did on one question."""

    question: Question
    cases: list[Case]
    slips: list[Slip]

    @property
    def scores(self) -> list[float]:
        return [mark.score for _, mark in self.cases if mark.score is not None]

    @property
    def full(self) -> int:
        return sum(score >= self.question.points for score in self.scores)

    @property
    def partial(self) -> int:
        return sum(0 < score < self.question.points for score in self.scores)

    @property
    def waiting(self) -> int:
        return len(self.cases) - len(self.scores)

    def doubts(self) -> list[str]:
        """Signs that the question, and not the class, is at fault."""
        found = []
        tried = len(self.scores) - sum(slip.students for slip in self.slips if slip.name == NOT_ANSWERED)
        if tried >= ENOUGH and self.full <= tried / 10:
            found.append(f"Of the {tried} who tried it, {self.full or 'none'} earned full marks.")
        undecided = [p.anonymous(m.auto_grade.review) for p, m in self.cases if m.auto_grade.review and m.auto is None]
        if crashes := [reason for reason in undecided if reason.startswith("The test itself failed")]:
            found.append(f"{statistics.mode(crashes)} ({len(crashes)} of {len(self.cases)} submissions).")
        elif len(undecided) >= max(ENOUGH, len(self.cases) / 3):
            found.append(f"The grader could not decide on {len(undecided)} of {len(self.cases)} answers.")
        if self._correlation() < -0.25:
            found.append("Students who did well on the other questions did worse on this one.")
        return found

    def _correlation(self) -> float:
        pairs = [(m.score, (p.result.score or 0) - m.score) for p, m in self.cases if m.score is not None]
        own, rest = ([round(pair[side], 4) for pair in pairs] for side in (0, 1))
        if len(pairs) < ENOUGH_TO_CORRELATE or len(set(own)) < 2 or len(set(rest)) < 2:
            return 0
        return statistics.correlation(own, rest)


def standing(question: Question, notebooks: list[GradedNotebook], guide: Guide) -> Standing:
    cases = [(graded, graded.result.marks[question.key]) for graded in notebooks]
    slips: dict[str, Slip] = {}
    for graded, mark in cases:
        if mark.score is not None and mark.score < question.points:
            for slip in _slips(graded, mark, guide):
                # An error's message is the same but for each student's own numbers.
                key = slip.name if slip.diagnosed else re.sub(r"-?\d[\d.]*", "#", slip.name)
                slips.setdefault(key, slip).cases.append((graded, mark))
    return Standing(question, cases, sorted(slips.values(), key=lambda slip: -slip.students))


def _slips(graded: GradedNotebook, mark: Grade, guide: Guide) -> list[Slip]:
    question, auto_grade = mark.question, mark.auto_grade
    model = Markup("<p>Walk through your own answer:</p>") + guide.model if guide.model else Markup()
    blank = Slip(NOT_ANSWERED, model or prose.text("Ask whether it was time, or not knowing where to start."))
    if auto_grade.mistake == NOT_ANSWERED or (question.written and mark.manual is None):
        return [blank]
    if question.written or mark.auto is None or mark.auto >= question.points:
        say = model or prose.text(guide.rubric or "Show this answer, and ask the class what it lacks.")
        remarks = dict.fromkeys(filter(str.strip, graded.anonymous(mark.comment).splitlines()))
        return [Slip(remark, say, diagnosed=True) for remark in remarks] or [Slip("Lost marks in review", say)]
    if question.id in graded.master.judged and graded.has_record:
        return [
            Slip(
                auto_grade.mistake, prose.text(auto_grade.reteach or auto_grade.hint) or model, bool(auto_grade.reteach)
            )
        ]
    error, message = graded.error(question)
    if error == "NotImplementedError" or not (graded.answer(mark) or graded.covers_notebook(question)):
        return [blank]
    name, advice = explain(error, mark)
    detail = graded.anonymous(message).split("\n")[0][:120]
    return [Slip(f"{error}: {detail}" if detail else error or name, prose.text(advice) + model)]


def lessons(standings: list[Standing]) -> list[Slip]:
    """The mistakes most worth the class's time. One misunderstanding may show in several questions."""
    merged: dict[object, Slip] = {}
    for each in standings:
        for slip in each.slips:
            key = (slip.name, slip.say) if slip.diagnosed else (slip.name, each.question.key)
            merged.setdefault(key, Slip(slip.name, slip.say, slip.diagnosed)).cases += slip.cases

    def worth(slip: Slip) -> tuple[float, float]:
        weight = 1 if slip.diagnosed else 0.2 if slip.name == NOT_ANSWERED else 0.5
        return weight * slip.students, sum(mark.question.points - (mark.score or 0) for _, mark in slip.cases)

    return sorted(merged.values(), key=worth, reverse=True)[:LESSONS]
