"""A challenge is an assignment with a test that records the `leaderboard` fact. Lower ranks are better."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from treegrade.grading.course.assignment import Assignment
from treegrade.grading.course.master import Question
from treegrade.grading.marking.pipeline import Outcome
from treegrade.judge.verdict import NOT_ANSWERED
from treegrade.live.journal import HandIn, Journal, Score

FACT = "leaderboard"


def ranked_question(assignment: Assignment, solution: Outcome) -> Question | None:
    return next((q for q in assignment.questions if FACT in solution.records[q.notebook].auto_grades[q.id].facts), None)


def read_score(assignment: Assignment, ranked: Question, outcome: Outcome) -> Score:
    record = outcome.records[ranked.notebook]
    own = record.auto_grades[ranked.id]
    auto_grades = [(q, outcome.records[q.notebook].auto_grades[q.id]) for q in assignment.questions]
    readable = [(q, auto_grade) for q, auto_grade in auto_grades if not outcome.records[q.notebook].held]
    if record.held:
        hint = "The notebook could not be run to its end. Restart it, run all cells, and look for one that hangs."
    elif own.marks is None:
        hint = "The judge could not decide on this answer. Ask your instructor."
    else:
        hint = f"{own.mistake}. {own.hint}" if own.mistake else ""
    return Score(
        tests=assignment.tests_digest,
        entry=own.facts.get(FACT, {}),
        hint=hint,
        challenge_marks=own.marks or 0,
        all_marks=round(sum(q.points if got.marks is None else got.marks for q, got in readable), 4),
        answered=sum(auto_grade.mistake != NOT_ANSWERED for _, auto_grade in readable),
        typed_name=record.name,
    )


def rank(hand_in: HandIn) -> float:
    """Infinite for a hand-in that has not qualified."""
    found = hand_in.score.entry.get("rank") if hand_in.score else None
    return math.inf if found is None else float(found)


def best(hand_ins: Iterable[HandIn]) -> HandIn:
    """Marks come before small differences in rank, or an early entry would cost a team the rest of its answers."""

    def merit(hand_in: HandIn) -> tuple[float, ...]:
        marks = (hand_in.score.challenge_marks, hand_in.score.all_marks) if hand_in.score else (-1, -1)
        return rank(hand_in) < math.inf, *marks, -rank(hand_in), hand_in.number

    return max(hand_ins, key=merit)


@dataclass
class Standing:
    team: str
    name: str
    best: HandIn
    attempts: int
    # A later hand-in answers more questions, but does not count because its challenge earns less.
    left_behind: bool
    place: int | None = None  # None has not qualified.

    @property
    def entry(self) -> dict[str, Any]:
        return self.best.score.entry if self.best.score else {}


def standings(journal: Journal) -> list[Standing]:
    """Teams of equal rank share a place."""
    table = [_standing(team, hand_ins) for team, hand_ins in journal.teams().items()]
    table.sort(key=lambda standing: rank(standing.best))
    places: dict[float, int] = {}
    for place, standing in enumerate(table, 1):
        if rank(standing.best) < math.inf:
            standing.place = places.setdefault(rank(standing.best), place)
    return table


def _standing(team: str, hand_ins: list[HandIn]) -> Standing:
    counted = best(hand_ins)
    then, now = counted.score, hand_ins[-1].score
    left_behind = bool(then and now and now.answered > then.answered and now.challenge_marks < then.challenge_marks)
    name = hand_ins[0].label or (then and then.typed_name) or team
    return Standing(team, name, counted, len(hand_ins), left_behind)
