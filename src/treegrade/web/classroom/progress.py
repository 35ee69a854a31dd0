"""How the class is doing on each question, from the marks in the gradebook."""

from collections import Counter
from dataclasses import dataclass
from datetime import datetime
from functools import lru_cache

from treegrade.grading.course.master import Question
from treegrade.grading.gradebook.results import Result, results
from treegrade.grading.marking.marks import AutoGrade
from treegrade.live import scores
from treegrade.live.grader import Grader
from treegrade.live.scores import QuestionState


@dataclass
class LiveAnswer:
    typed_name: str
    auto_grade: AutoGrade
    state: QuestionState
    verdict: str


@dataclass
class Progress:
    question: Question
    answers: list[LiveAnswer]  # One for each student with marks, in the order in which they handed in.

    @property
    def answered(self) -> int:
        return len(self.answers) - self.count(QuestionState.EMPTY)

    def count(self, state: QuestionState) -> int:
        return sum(answer.state == state for answer in self.answers)

    @property
    def commonest_mistake(self) -> tuple[str, int, str] | None:
        """Its name, how many made it, and what to say about it."""
        wrong = [
            each
            for each in self.answers
            if each.state in (QuestionState.WRONG, QuestionState.ERROR, QuestionState.ENDLESS)
        ]
        for name, count in Counter(each.verdict for each in wrong).most_common(1):
            return name, count, next(each.auto_grade.reteach for each in wrong if each.verdict == name)
        return None


def class_progress(grader: Grader) -> list[Progress]:
    return _progress(grader, grader.activity.stamp, grader.updates)


@lru_cache(maxsize=8)
def _progress(grader: Grader, *as_of: int) -> list[Progress]:
    assignment = grader.assignment
    marked = [each for each in results(grader.course, assignment, check_files=False) if each.score is not None]
    marked.sort(key=lambda result: result.timestamp or datetime.min)

    def answer(result: Result, question: Question) -> LiveAnswer:
        found, counted = result.marks[question.key].auto_grade, grader.counted(result.student)
        name = result.typed_name or (counted.typed_name if counted else "")  # Only the judge records a name.
        return LiveAnswer(name, found, scores.state(question, found), scores.verdict(assignment, question, found))

    return [Progress(q, [answer(each, q) for each in marked if q.key in each.marks]) for q in assignment.questions]
