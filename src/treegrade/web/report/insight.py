"""What a class's marks say: where each question went wrong, and what is most worth reteaching."""

import re
import statistics
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

from markupsafe import Markup

from treegrade.grading.course.master import Question
from treegrade.grading.gradebook.results import Grade
from treegrade.judge.verdict import NOT_ANSWERED
from treegrade.web import prose
from treegrade.web.graded_notebook import CellView, GradedNotebook, computed
from treegrade.web.report.diagnosis import UNDERSTOOD, Diagnosis

TO_RETEACH = 3
ENOUGH = 5  # Students, before a share of them means anything.
ENOUGH_TO_CORRELATE = 20
MAX_EXAMPLE = 900
EXAMPLES_READ = 25  # An example is chosen among this many answers, as each may mean opening a notebook.

Mask = Callable[[str], str]


class GradedAnswer(NamedTuple):
    """One student's answer to one question."""

    graded: GradedNotebook
    grade: Grade
    marks: float | None  # See `marks_of`.
    total: float  # Their score for the whole assignment.


def marks_of(grade: Grade) -> float | None:
    """How well the student did. A ruling on a broken question changes the score, but not that."""
    return grade.score if grade.override and not grade.ruling else grade.earned


def is_right(attempt: GradedAnswer) -> bool:
    """Whether the answer is right. A question worth 0 points can be wrong without losing any."""
    points = attempt.grade.question.points
    return (attempt.marks or 0) >= points if points else not attempt.grade.auto_grade.mistake


@dataclass
class CommonMistake:
    """One mistake, and everyone who made it."""

    diagnosis: Diagnosis  # Its name and advice have no student's name in them.
    attempts: list[GradedAnswer] = field(default_factory=list)

    @property
    def name(self) -> str:
        return self.diagnosis.name

    @cached_property
    def students(self) -> int:
        return len({attempt.graded.result.student for attempt in self.attempts})

    @property
    def questions(self) -> list[Question]:
        return list({attempt.grade.question.key: attempt.grade.question for attempt in self.attempts}.values())

    @property
    def source_question(self) -> Question:
        """The one whose answer cell has the mistake, where it failed others too."""
        return next((each for each in self.questions if self.diagnosis.cell in each.answer_cells), self.questions[0])

    def what_to_say(self, model: Markup) -> Markup:
        """`model` is the instructor's own answer to `source_question`."""
        advice = prose.text(self.diagnosis.advice)
        if advice and self.diagnosis.weight == UNDERSTOOD:
            return advice
        if model:
            return advice + Markup("<p>Walk through your own answer:</p>") + model
        blank = self.name == NOT_ANSWERED
        fallback = "Ask whether it was time, or not knowing where to start." if blank else "Ask what this answer lacks."
        return advice or prose.text(fallback)

    def example(self, mask: Mask) -> tuple[CellView, dict[str, str]] | None:
        """A real answer of middling length, and the values that it gave."""
        source = self.source_question
        chosen = [each for each in self.attempts if each.grade.question is source][:EXAMPLES_READ]
        answers = [(text, each) for each in chosen if (text := each.graded.answer(each.grade))]
        if not answers:
            return None
        text, (graded, grade, *_) = sorted(answers, key=lambda answer: len(answer[0]))[(len(answers) - 1) // 2]
        text = mask(text)
        brief = text if len(text) <= MAX_EXAMPLE else f"{text[:MAX_EXAMPLE]} …"
        values = {mask(name): mask(value) for name, value in computed(grade.auto_grade).items()}
        return graded.as_cell(grade.question, brief), values


@dataclass
class QuestionSummary:
    """How the class did on one question."""

    question: Question
    attempts: list[GradedAnswer]
    mistakes: list[CommonMistake] = field(default_factory=list)

    @cached_property
    def marked(self) -> list[GradedAnswer]:
        return [attempt for attempt in self.attempts if attempt.marks is not None]

    @cached_property
    def wrong(self) -> list[GradedAnswer]:
        return [attempt for attempt in self.marked if not is_right(attempt)]

    @property
    def full(self) -> int:
        return len(self.marked) - len(self.wrong)

    @property
    def partial(self) -> int:
        return sum(bool(attempt.marks) for attempt in self.wrong)

    @property
    def waiting(self) -> int:
        return sum(attempt.marks is None and attempt.grade.waiting for attempt in self.attempts)

    @property
    def remedy(self) -> str:
        """The instructor's, if they ruled that the question is broken."""
        ruling = self.attempts[0].grade.ruling
        return ruling.remedy if ruling else ""

    def find_mistakes(self, diagnose: Callable[[GradedAnswer], list[Diagnosis]], mask: Mask) -> None:
        found: dict[tuple[str, str], CommonMistake] = {}
        for attempt in self.wrong:
            for diagnosis in diagnose(attempt):
                if (key := (_pattern(diagnosis), diagnosis.cell)) not in found:
                    masked = diagnosis._replace(name=mask(diagnosis.name), advice=mask(diagnosis.advice))
                    found[key] = CommonMistake(masked)
                found[key].attempts.append(attempt)
        self.mistakes = sorted(found.values(), key=lambda mistake: -mistake.students)

    def doubts(self, mask: Mask) -> list[str]:
        """Signs that the question, and not the class, is at fault."""
        found, everyone = [], len(self.attempts)
        tried = len(self.marked) - sum(each.students for each in self.mistakes if each.name == NOT_ANSWERED)
        if tried >= ENOUGH and self.full <= tried / 10:
            found.append(f"Of the {tried} who tried it, {self.full or 'none'} earned full marks.")
        undecided = [grade.auto_grade.review for _, grade, *_ in self.attempts if grade.auto is None]
        undecided = [reason for reason in undecided if reason]
        if crashes := [reason for reason in undecided if reason.startswith("The test itself failed")]:
            found.append(f"{mask(statistics.mode(crashes))} ({len(crashes)} of {everyone} submissions).")
        elif len(undecided) >= max(ENOUGH, everyone / 3):
            found.append(f"The grader could not decide on {len(undecided)} of {everyone} answers.")
        if self._correlation() < -0.25:
            found.append("Students who did well on the other questions did worse on this one.")
        return found

    def _correlation(self) -> float:
        own = [attempt.marks or 0 for attempt in self.marked]
        rest = [attempt.total - marks for attempt, marks in zip(self.marked, own, strict=True)]
        if len(own) < ENOUGH_TO_CORRELATE or min(max(side) - min(side) for side in (own, rest)) < 1e-3:
            return 0
        return statistics.correlation(own, rest)


def _pattern(diagnosis: Diagnosis) -> str:
    """An error's message without its numbers, which differ for each student."""
    return diagnosis.name if diagnosis.weight == UNDERSTOOD else re.sub(r"-?\d[\d.]*", "#", diagnosis.name)


def to_reteach(summaries: list[QuestionSummary]) -> list[CommonMistake]:
    """The mistakes most worth the class's time.

    One misunderstanding may show in several questions, and one broken cell may fail several. Each counts once.
    """
    merged: dict[object, CommonMistake] = {}
    for summary in (summary for summary in summaries if not summary.remedy):
        for mistake in (mistake for mistake in summary.mistakes if mistake.diagnosis.weight):
            found = mistake.diagnosis
            is_an_idea = found.weight == UNDERSTOOD and found.advice
            key = _pattern(found), found.advice if is_an_idea else (summary.question.notebook, found.cell)
            merged.setdefault(key, CommonMistake(found)).attempts += mistake.attempts

    def worth(mistake: CommonMistake) -> tuple[float, float]:
        lost = sum(attempt.grade.question.points - (attempt.marks or 0) for attempt in mistake.attempts)
        return mistake.diagnosis.weight * mistake.students, lost

    return sorted(merged.values(), key=worth, reverse=True)[:TO_RETEACH]
