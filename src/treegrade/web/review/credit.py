"""For a low-stakes assignment: which waiting written answers would get full marks for trying."""

from dataclasses import dataclass

from treegrade.grading.course.master import Question
from treegrade.grading.gradebook.shares import question_key
from treegrade.web.graded_notebook import NotebookLayout
from treegrade.web.review.attempts import real_attempts
from treegrade.web.review.cards import MaskedAnswer
from treegrade.web.review.context import Context


@dataclass
class CreditPlan:
    question: Question
    credited: list[MaskedAnswer]  # The shortest first.
    left: list[MaskedAnswer]  # For a person to mark.

    @property
    def key(self) -> str:
        return question_key(self.question)


def plan(context: Context) -> list[CreditPlan]:
    """Choose the answers to credit. Marks that were given stay, and a flagged answer is left for the instructor."""
    plans = []
    for question, entries in context.overview.questions.items():
        layout = NotebookLayout(context.course, context.assignment, question.notebook)
        ids = [entry.id for entry in entries if entry.waiting and not entry.flagged]
        if not ids or question.id not in layout.markdown:
            continue
        answers = [
            MaskedAnswer(answer, layout, context.mask) for answer in context.marking(question).answers(ids).values()
        ]
        answers.sort(key=lambda shown: len(shown.raw_text))
        guide = context.guide(question)
        topic = f"{question.title} {guide.model.striptags()} {guide.rubric}"
        real = real_attempts({shown.answer.id: shown.raw_text for shown in answers}, question.prompt, topic)
        credited = [shown for shown in answers if shown.answer.id in real]
        plans.append(CreditPlan(question, credited, [shown for shown in answers if shown.answer.id not in real]))
    return plans
