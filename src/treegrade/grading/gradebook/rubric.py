"""A question's rubric: lines that each take marks off and tell the student why."""

import re
from collections.abc import Collection
from dataclasses import asdict, dataclass, replace

from sqlalchemy import Connection

from treegrade.grading.course.database import put_setting, setting
from treegrade.grading.course.master import Question

MISSING = "Missing: "  # How the line for one part of an answer begins.
_NUMBER = r"(?P<marks>[-+−–]?\d*[.,]?\d+)"
_UNIT = r"(?:points?|marks?|pts?)"
_ITEM_START = re.compile(rf"^(?= ?(?:[-*+]|\d+[.)])[ \t]|[\d.]+ ?{_UNIT}?:)|\n\s*\n", re.MULTILINE)
_SCORED = [  # Such as "1 point: text", "(0.5) text", "1 mark for text" and "text (2 marks)".
    re.compile(rf"[*(\[]*{_NUMBER} ?{_UNIT}?\**(?::|[)\]]:?| [-–—] )\** *(?P<text>.*\w.*)", re.IGNORECASE),
    re.compile(rf"\**{_NUMBER} {_UNIT}\** for (?P<text>.+)", re.IGNORECASE),
    re.compile(rf"(?P<text>.+?) [(\[]{_NUMBER} ?{_UNIT}[)\]]\.?", re.IGNORECASE),
]
_NOT_ENOUGH = "Your marker found that this does not fully answer the question."
_NOT_RIGHT = "A person checked this answer, and found that it is not fully right."


@dataclass(frozen=True)
class Line:
    text: str  # Markdown, for the student.
    deduction: float | None = None  # None is a comment that leaves the mark alone.
    author: str = ""  # Empty for a line from the source notebook.
    is_level: bool = False  # It describes the whole answer, so an answer has at most one such line.
    removed: bool = False


@dataclass(frozen=True)
class Rubric:
    """A line is known by its position, which never changes: a removed line keeps its place."""

    points: float
    lines: tuple[Line, ...] = ()
    reason: str = ""  # For a student who lost marks that no line explains.
    source: str = ""  # The text in the source notebook that it started from.

    def given(self, positions: Collection[int | None]) -> list[Line]:
        return [line for position, line in enumerate(self.lines) if position in positions and not line.removed]

    def marks(self, positions: Collection[int]) -> float:
        lost = sum(line.deduction or 0 for line in self.given(positions))
        return round(min(max(self.points - lost, 0), self.points), 4)

    def with_line(self, position: int, line: Line) -> "Rubric":
        return replace(self, lines=(*self.lines[:position], line, *self.lines[position + 1 :]))

    def scaled(self, points: float) -> "Rubric":
        """For a question whose points have changed."""
        factor = points / self.points if self.points else 1
        lines = (replace(line, deduction=line.deduction and round(line.deduction * factor, 4)) for line in self.lines)
        return replace(self, points=points, lines=tuple(lines))


def fallback_reason(question: Question) -> str:
    """What a student reads who lost marks with no line, no reason in the rubric and no comment."""
    return _NOT_ENOUGH if question.written else _NOT_RIGHT


def parse(source: str, points: float) -> tuple[Rubric, str]:
    """The rubric that a source notebook spells out, and the rest of that text, which is advice for markers."""
    scored, advice = _items(source)
    earned = [marks for marks, _ in scored if marks >= 0]
    are_too_many = round(sum(earned), 4) > points
    # "2: both ideas, 1: one of them, 0: neither" are levels to choose from, not parts to add up.
    are_levels = 0 in earned or (are_too_many and len(set(earned)) == len(earned))
    if are_too_many and not are_levels:  # As in "any two of these", where a missing part need not cost anything.
        return Rubric(points, source=source.strip()), source
    lines = tuple(_line(marks, text, points, are_levels) for marks, text in scored)
    wanted = [f"- {text}" for marks, text in scored if marks >= (points if are_levels else 0)]
    return Rubric(points, lines, "\n".join(["For full marks:", *wanted]) if wanted else "", source.strip()), advice


def _items(source: str) -> tuple[list[tuple[float, str]], str]:
    """The items that have marks, and the rest of the text."""
    scored, advice = [], []
    for item in filter(str.strip, _ITEM_START.split("\n".join(source.splitlines()))):
        text = re.sub(r"^([-*+]|\d+[.)]) ", "", " ".join(item.split()))
        if found := next(filter(None, (pattern.fullmatch(text) for pattern in _SCORED)), None):
            scored.append((float(re.sub("[−–]", "-", found["marks"]).replace(",", ".")), found["text"].strip()))
        else:
            advice.append(item.strip())
    return scored, "\n\n".join(advice)


def _line(marks: float, text: str, points: float, is_level: bool) -> Line:
    if marks < 0:
        return Line(text, min(-marks, points))
    if is_level:
        return Line(text, max(points - marks, 0), is_level=True)
    return Line(MISSING + text, min(marks, points))


def load(db: Connection, assignment: str, question: Question, source: str = "") -> Rubric:
    """The stored rubric or, until marking begins, the one in `source`."""
    stored = setting(db, _key(assignment, question))
    if stored is None:
        return parse(source, question.points)[0]
    return Rubric(**stored | {"lines": tuple(Line(**line) for line in stored["lines"])}).scaled(question.points)


def store(db: Connection, assignment: str, question: Question, rubric: Rubric) -> None:
    put_setting(db, _key(assignment, question), asdict(rubric))


def _key(assignment: str, question: Question) -> str:
    return f"rubric/{assignment}/{question.notebook}/{question.id}"
