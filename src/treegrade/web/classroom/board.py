"""What the projector shows, worked out for the templates."""

import math
import re
import time
from collections import defaultdict
from dataclasses import dataclass
from functools import lru_cache

import segno

from treegrade.grading.course.assignment import Assignment
from treegrade.grading.gradebook.results import Grade, Result
from treegrade.live.ranking import Standing

RIGHT = "Right"
MOST_WRITTEN, LONGEST_WRITTEN = 30, 400
MOST_EXAMPLES, LONGEST_EXAMPLE = 4, 60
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
class Group:
    """Answers that the judge saw alike. Students have their own data and letters, so their text alone says little."""

    verdict: str
    is_right: bool
    count: int
    answers: list[tuple[str, int]]  # The commonest, with how many gave each.


@dataclass
class Tally:
    title: str
    written: bool
    total: int
    groups: list[Group]


def tallies(assignment: Assignment, marked: list[Result]) -> list[Tally]:
    """The class's answers to each question, in an order that says nothing of who gave them."""
    found = []
    for question in assignment.questions:
        by_verdict = defaultdict(list)
        for mark in (result.marks[question.key] for result in marked if question.key in result.marks):
            if mark.auto_grade.answer or mark.auto is not None:
                by_verdict[_verdict(mark)].append(_answer(mark))
        most = MOST_WRITTEN if question.written else MOST_EXAMPLES
        groups = [
            Group(verdict, verdict == RIGHT, len(texts), _commonest(texts)[:most])
            for verdict, texts in by_verdict.items()
        ]
        groups.sort(key=lambda group: (-group.count, group.verdict))
        found.append(Tally(question.title, question.written, sum(group.count for group in groups), groups))
    return found


def _verdict(mark: Grade) -> str:
    if mark.auto is None:
        return "" if mark.question.written else "To be decided"
    return RIGHT if mark.auto == mark.question.points else mark.auto_grade.mistake


def _answer(mark: Grade) -> str:
    """Words and values, but neither code nor the letter of a shuffled choice."""
    text = mark.auto_grade.answer if mark.question.written else ", ".join(mark.auto_grade.values.values())
    text = " ".join(text.split())
    if re.fullmatch(r"\W*[A-Za-z]\W*", text):
        return ""
    longest = LONGEST_WRITTEN if mark.question.written else LONGEST_EXAMPLE
    return text if len(text) <= longest else f"{text[:longest]}…"


def _commonest(texts: list[str]) -> list[tuple[str, int]]:
    alike = defaultdict(list)
    for text in filter(None, texts):
        alike[text.casefold().rstrip(".")].append(text)
    return sorted(((min(own), len(own)) for own in alike.values()), key=lambda pair: (-pair[1], pair[0]))
