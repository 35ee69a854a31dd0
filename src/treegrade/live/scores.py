"""Reads from a graded hand-in what its sender and the board may be told."""

from enum import StrEnum

from treegrade.grading.course.assignment import Assignment
from treegrade.grading.course.master import Question
from treegrade.grading.marking.marks import AutoGrade
from treegrade.grading.marking.pipeline import Outcome
from treegrade.judge.verdict import NOT_ANSWERED
from treegrade.live.records import HandInScore

LEADERBOARD = "leaderboard"


class QuestionState(StrEnum):
    RIGHT = "Right"
    WRONG = "Wrong answer"
    WAITING = "For the instructor to mark"
    EMPTY = NOT_ANSWERED
    ERROR = "Stops with an error"
    ENDLESS = "Never finishes"


# These say nothing about the right answer, so a sender is always told.
UNFINISHED = (QuestionState.EMPTY, QuestionState.ERROR, QuestionState.ENDLESS)


def state(question: Question, auto_grade: AutoGrade) -> QuestionState:
    mistake = auto_grade.mistake
    if auto_grade.marks is None:
        return QuestionState.WAITING
    if mistake == NOT_ANSWERED:
        return QuestionState.EMPTY
    if auto_grade.marks == question.points and (question.points or not mistake):
        return QuestionState.RIGHT
    if mistake in (QuestionState.ENDLESS, "CellTimeoutError"):
        return QuestionState.ENDLESS
    # An ordinary nbgrader test leaves only the name of its error.
    is_error = mistake.endswith("Error") and mistake != "AssertionError" and " " not in mistake
    return (
        QuestionState.ERROR if is_error or auto_grade.cause or mistake.startswith("Stops with") else QuestionState.WRONG
    )


def verdict(assignment: Assignment, question: Question, auto_grade: AutoGrade) -> str:
    """The verdict in the instructor's words or ours.

    A student can choose the name of an error, so that is never used.
    """
    found = state(question, auto_grade)
    is_judged = question.id in assignment.masters[question.notebook].judged
    return auto_grade.mistake if found == QuestionState.WRONG and is_judged and auto_grade.mistake else found


def ranked_question(assignment: Assignment, solution: Outcome) -> Question | None:
    """An assignment is a challenge if one of its tests records the `leaderboard` fact."""
    facts = ((q, solution.records[q.notebook].auto_grades[q.id].facts) for q in assignment.questions)
    return next((question for question, recorded in facts if LEADERBOARD in recorded), None)


def read_score(assignment: Assignment, ranked: Question | None, outcome: Outcome) -> HandInScore:
    records = outcome.records
    graded = {q: records[q.notebook].auto_grades[q.id] for q in assignment.questions if not records[q.notebook].held}
    challenge = graded.get(ranked) if ranked else None
    return HandInScore(
        tests=assignment.tests_digest,
        entry=challenge.facts.get(LEADERBOARD, {}) if challenge else {},
        hint=_challenge_hint(challenge) if challenge else "",
        challenge_marks=(challenge and challenge.marks) or 0,
        all_marks=round(sum(q.points if got.marks is None else got.marks for q, got in graded.items()), 4),
        answered=sum(got.mistake != NOT_ANSWERED for got in graded.values()),
        typed_name=next((record.name for record in records.values() if record.name), ""),
        questions=[_summary(assignment, question, got) for question, got in graded.items()],
        held=next((record.held for record in records.values() if record.held), ""),
    )


def _challenge_hint(auto_grade: AutoGrade) -> str:
    if auto_grade.marks is None:
        return "The judge could not decide on this answer. Ask your instructor."
    return f"{auto_grade.mistake}. {auto_grade.hint}" if auto_grade.mistake else ""


def _summary(assignment: Assignment, question: Question, auto_grade: AutoGrade) -> dict[str, str]:
    return {
        "title": question.title,
        "state": state(question, auto_grade),
        "verdict": verdict(assignment, question, auto_grade),
        "hint": auto_grade.hint,
    }
