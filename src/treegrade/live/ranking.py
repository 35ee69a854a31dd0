"""Which of a team's attempts at a challenge is its best, and how the teams rank. Lower ranks are better."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

from treegrade.live.journal import Journal
from treegrade.live.records import HandIn
from treegrade.lms.people import squashed


def rank(hand_in: HandIn) -> float:
    """Infinite for a hand-in that has not qualified."""
    found = hand_in.score.entry.get("rank") if hand_in.score else None
    return math.inf if found is None else float(found)


def best(hand_ins: Iterable[HandIn]) -> HandIn:
    """A team's best attempt.

    Marks count before small differences in rank, or an early entry would cost a team the rest of its answers.
    """

    def merit(hand_in: HandIn) -> tuple[float, ...]:
        marks = (hand_in.score.challenge_marks, hand_in.score.all_marks) if hand_in.score else (-1, -1)
        return rank(hand_in) < math.inf, *marks, -rank(hand_in), hand_in.number

    return max(hand_ins, key=merit)


@dataclass
class LeaderboardRow:
    team: str
    name: str
    best: HandIn
    is_hidden: bool
    # A later hand-in answers more questions, but does not count because its challenge earns less.
    left_behind: bool
    borrowed_name: str  # The NAME of its best attempt, if that gives it another team's data.
    place: int | None = None  # None has not qualified, or waits for the instructor because of its NAME.

    @property
    def entry(self) -> dict[str, Any]:
        return self.best.score.entry if self.best.score else {}


def leaderboard(journal: Journal) -> dict[str, LeaderboardRow]:
    """By team, best first. Teams of equal rank share a place."""
    with journal.lock:
        return _leaderboard(journal, journal.version)


@lru_cache(maxsize=8)
def _leaderboard(journal: Journal, version: int) -> dict[str, LeaderboardRow]:
    owners = name_owners(journal)
    present = (team for team in journal.by_team if journal.counting(team) and journal.members(team))
    rows = sorted((_row(journal, team, owners) for team in present), key=lambda row: rank(row.best))
    places: dict[float, int] = {}
    for place, row in enumerate((r for r in rows if rank(r.best) < math.inf and not r.borrowed_name), 1):
        row.place = places.setdefault(rank(row.best), place)
    return {row.team: row for row in rows}


def name_owners(journal: Journal) -> dict[str, str]:
    """For each NAME, squashed, the team or student who first handed in work with it."""
    return {
        squashed(each.score.typed_name): each.team
        for each in reversed(journal.hand_ins)
        if each.score and squashed(each.score.typed_name) and not each.is_borrowed
        if each.number not in journal.controls.removed and journal.members(each.team)
    }


def borrowed_name(hand_in: HandIn, owners: dict[str, str]) -> str:
    """Its NAME, if that is someone else's."""
    typed = hand_in.score.typed_name if hand_in.score else hand_in.typed_name
    return typed if hand_in.is_borrowed or owners.get(squashed(typed), hand_in.team) != hand_in.team else ""


def is_hidden(journal: Journal, team: str) -> bool:
    """Whether a team's name is kept off the board.

    It goes by the people and their browsers, or a new team name would undo it.
    """
    return not set(journal.controls.hidden).isdisjoint(_identities(journal, team))


def set_hidden(journal: Journal, team: str, hidden: bool) -> None:
    journal.include("hidden", _identities(journal, team), hidden)


def _identities(journal: Journal, team: str) -> list[str]:
    return [team, *journal.members(team), *(each.sender for each in journal.by_team.get(team, []) if each.sender)]


def _row(journal: Journal, team: str, owners: dict[str, str]) -> LeaderboardRow:
    hand_ins = journal.counting(team)
    counted = best(hand_ins)
    then, now = counted.score, hand_ins[-1].score
    typed = then.typed_name if then else ""
    return LeaderboardRow(
        team=team,
        name=hand_ins[0].label or typed or team,
        best=counted,
        is_hidden=is_hidden(journal, team),
        left_behind=bool(then and now and now.answered > then.answered and now.challenge_marks < then.challenge_marks),
        borrowed_name="" if team in journal.controls.cleared else borrowed_name(counted, owners),
    )
