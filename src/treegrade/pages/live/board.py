"""What the projector shows, worked out for the templates."""

import math
import time
from collections import defaultdict
from dataclasses import dataclass, field
from functools import lru_cache

import segno

from treegrade.grading.assignment import Assignment
from treegrade.grading.marks import Finding
from treegrade.grading.matching import tidy
from treegrade.grading.results import Result
from treegrade.judge.verdict import NOT_ANSWERED
from treegrade.pages.live.ranking import Standing

MOST_ANSWERS, LONGEST_ANSWER = 8, 280
FIXED_ROWS, TURNING_ROWS, TURN_SECONDS = 3, 5, 6


@lru_cache(maxsize=1)
def qr_code(address: str) -> str:
    return str(segno.make_qr(address, error="m").svg_data_uri(border=2, light="#fff", omitsize=True))


def countdown(deadline: float | None) -> str:
    if deadline is None:
        return ""
    minutes, seconds = divmod(max(math.ceil(deadline - time.time()), 0), 60)
    return f"{minutes}:{seconds:02}"


def rows_in_view(count: int) -> set[int]:
    """The leaders stay, and the others take turns, since nobody can scroll a projector."""
    starts = range(FIXED_ROWS, max(count, FIXED_ROWS + 1), TURNING_ROWS)
    start = min(starts[int(time.time() / TURN_SECONDS) % len(starts)], max(count - TURNING_ROWS, FIXED_ROWS))
    return {*range(FIXED_ROWS), *range(start, start + TURNING_ROWS)}


@dataclass
class Axis:
    title: str
    low: float
    high: float
    is_share: bool

    @classmethod
    def over(cls, readings: list[tuple[str, float]]) -> "Axis":
        """Shares are drawn from 0 to 100%, so that the plot holds still as points arrive."""
        low, high = min(value for _, value in readings), max(value for _, value in readings)
        is_share = low >= 0 and high <= 1
        return cls(readings[0][0], min(low, 0), 1 if is_share else max(high, 0), is_share)

    def at(self, value: float) -> float:
        return (value - self.low) / (self.high - self.low)

    def label(self, at: float) -> str:
        return f"{at:.0%}" if self.is_share else f"{self.low + at * (self.high - self.low):.3g}"


@dataclass
class Plot:
    x: Axis
    y: Axis
    points: list[tuple[float, float, int | None]]  # From 0 to 1, with the team's place. The leader comes last, on top.


def plot(table: list[Standing]) -> Plot | None:
    entries = [(row.entry, row.place) for row in reversed(table) if "x" in row.entry and "y" in row.entry]
    if not entries:
        return None
    x, y = (Axis.over([entry[axis] for entry, _ in entries]) for axis in "xy")
    return Plot(x, y, [(x.at(entry["x"][1]), y.at(entry["y"][1]), place) for entry, place in entries])


@dataclass
class Answer:
    text: str
    count: int
    right: bool


@dataclass
class Tally:
    title: str
    written: bool
    total: int = 0
    answers: list[Answer] = field(default_factory=list)  # The commonest.

    @property
    def others(self) -> int:
        return self.total - sum(answer.count for answer in self.answers)


def tallies(assignment: Assignment, marked: list[Result]) -> list[Tally]:
    """The class's answers to each question, in an order that says nothing of who gave them."""
    found = []
    for question in assignment.questions:
        groups = defaultdict(list)
        for mark in (result.marks[question.key] for result in marked if question.key in result.marks):
            if text := _answer(mark.finding):
                groups["".join(text.casefold().split()), mark.auto == question.points].append(text)
        answers = [Answer(min(texts), len(texts), right) for (_, right), texts in groups.items()]
        answers.sort(key=lambda answer: (-answer.count, answer.text))
        total = sum(answer.count for answer in answers)
        found.append(Tally(question.title, question.written, total, answers[:MOST_ANSWERS]))
    return found


def _answer(finding: Finding) -> str:
    if finding.mistake == NOT_ANSWERED:
        return ""
    text = " · ".join(finding.values.values()) or tidy(finding.answer)
    return text if len(text) <= LONGEST_ANSWER else f"{text[:LONGEST_ANSWER]}…"
