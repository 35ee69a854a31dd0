"""Grades as a plain CSV, or in a copy of the LMS's own file."""

import re
from collections import defaultdict
from dataclasses import dataclass, field
from pathlib import Path

from treegrade.errors import UserError
from treegrade.grading.course.assignment import Assignment
from treegrade.grading.gradebook.results import Result
from treegrade.lms import moodle, plain
from treegrade.lms.people import Person, distinct, squashed, words
from treegrade.lms.roster import Roster
from treegrade.lms.sheet import NAMES, Column, Sheet
from treegrade.lms.table import Table, as_text, number

_UNTOUCHED = {"held": "held", "missing": "nothing handed in", "needs_review": "not yet reviewed"}
_EXCUSED = ("ex", "excused", "exempt")


def plain_csv(assignment: Assignment, marked: list[Result]) -> bytes:
    questions, several = assignment.questions, len(assignment.masters) > 1
    titles = [as_text(f"{each.notebook}/{each.id}" if several else each.id) for each in questions]
    rows = [["student", "status", "score", "max_score", *titles]]
    for result in marked:
        marks = result.marks if result.score is not None else {}
        scores = [marks[each.key].score if each.key in marks else None for each in questions]
        rows.append([as_text(result.student), result.status, *map(figure, [result.score, assignment.points, *scores])])
    return spreadsheet(rows)


def spreadsheet(rows: list[list[str]]) -> bytes:
    content = Table([]).encode(rows)
    return content if content.isascii() else b"\xef\xbb\xbf" + content  # Without the mark, Excel garbles accents.


def figure(value: float | None, places: int = 4) -> str:
    return "" if value is None else f"{value:.{places}f}".rstrip("0").rstrip(".")


def choose_column(path: Path, sheet: Sheet, assignment: str, wanted: str | None) -> Column:
    """The one that is named for the assignment, or the only one if it is still empty. A plain list gains one."""
    title, header = wanted or assignment, sheet.headings[0]
    tests = [
        lambda column: sheet.table.cell(header, column.index) == title,
        lambda column: squashed(column.title) == squashed(title),
        lambda column: f" {' '.join(words(title))} " in f" {' '.join(words(sheet.table.cell(header, column.index)))} ",
    ]
    fits = next(filter(None, (list(filter(test, sheet.columns)) for test in tests)), [])
    if not fits and sheet.lms == plain.NAME:
        index = max(map(len, sheet.table.rows))
        _put(sheet.table.rows[header], index, as_text(title))
        return Column(index, title)
    if len(sheet.columns) == 1 and not fits:
        is_empty = not any(number(sheet.table.cell(row, sheet.columns[0].index)) is not None for row in sheet.people)
        fits = sheet.columns if sheet.lms == moodle.NAME or is_empty and not wanted else []
    if len(fits) == 1:
        return fits[0]
    if not sheet.columns:
        raise UserError(f"{path} has no column of points. Add the assignment in {sheet.lms}, then download it again.")
    titles = ", ".join(f'"{sheet.table.cell(header, column.index)}"' for column in (fits or sheet.columns)[:30])
    raise UserError(f"{path} has no one column named {title}. Choose with --column from: {titles}.")


@dataclass
class Filled:
    content: bytes = b""
    count: int = 0
    changed: list[str] = field(default_factory=list)  # Grades that the file had already.
    untouched: dict[str, list[str]] = field(default_factory=lambda: defaultdict(list))  # By reason.


def fill(sheet: Sheet, column: Column, points: float, marked: list[Result], roster: Roster, stale: set[str]) -> Filled:
    """Put each finished score in `column`, scaled to its points. `stale` students have handed in again."""
    table, filled = sheet.table, Filled()
    results = {result.student: result for result in marked}
    scale = column.points / points if column.points and points else 1
    comma, grades, students = _has_decimal_comma(sheet), {}, _students(sheet, roster, results)
    seen = {each.id for fits in students.values() for each in fits}
    for row, fits in students.items():
        who, before = sheet.people[row], table.cell(row, column.index)
        result = results.get(fits[0].id) if fits else None
        if len(fits) > 1:
            reason = "could be more than one student"
        elif not result or result.status != "graded":
            reason = _UNTOUCHED[result.status if result else "missing"]
        elif result.student in stale:
            reason = "handed in again since you collected"
        elif before.lower() in _EXCUSED:
            reason = "excused"
        else:
            score = (result.score or 0) * scale
            if sheet.lms == moodle.NAME and column.points:  # It would skip a grade above the maximum.
                score = min(score, column.points)
            grades[row] = figure(score, 2).replace(".", "," if comma else ".")
            if number(before) not in (None, number(grades[row])):
                filled.changed.append(f"{who.name or who}: {before} -> {grades[row]}")
            continue
        filled.untouched[reason].append(who.name or str(who))
    for result in (result for result in marked if result.status != "missing" and result.student not in seen):
        filled.untouched["no row in this file"].append(result.student)
    filled.count, filled.content = len(grades), table.encode(_rows(sheet, column, grades))
    return filled


def _students(sheet: Sheet, roster: Roster, results: dict[str, Result]) -> dict[int, list[Person]]:
    """Whom each row could be. A member with no work of their own gets what was collected under the team's name."""
    rows = distinct(sheet.people.values())
    found = dict(zip(rows, roster.identify(list(rows.values())), strict=True))
    working = {student for student, result in results.items() if result.status != "missing"}
    students = {}
    for row, who in sheet.people.items():
        fits = found[who.signature]
        if len(fits) < 2 and not (fits and fits[0].id in working):
            team = roster.match(name) if (name := who.team or "".join(each.team for each in fits)) else None
            fits = [team] if team and not team.enrolled and team.id in working else fits
        students[row] = fits
    return students


def _has_decimal_comma(sheet: Sheet) -> bool:
    table = sheet.table
    for cells in (table.rows[row] for row in (*sheet.headings, *sheet.people)):
        for index, cell in enumerate(cells):
            if index not in sheet.fields.values() and (
                found := re.search(r"(?:^|:\s?)\d+([.,])\d+(?:$|[\s>\]])", cell)
            ):
                return found[1] == ","
    return table.separator == ";"


def _rows(sheet: Sheet, column: Column, grades: dict[int, str]) -> list[list[str]]:
    """Where an import would take every cell as a change, only ours stay: the rest may be out of date by then."""
    rows = [list(cells) for cells in sheet.table.rows]
    for row, grade in grades.items():
        _put(rows[row], column.index, grade)
    for row in sheet.people:
        for index in (index for kind, index in sheet.fields.items() if kind in NAMES and index < len(rows[row])):
            rows[row][index] = as_text(rows[row][index])
    if sheet.needed is None:
        return rows[sheet.headings[0] :] if sheet.lms else rows
    kept = sorted({*sheet.needed, column.index})
    return [[rows[row][i] if i < len(rows[row]) else "" for i in kept] for row in (*sheet.headings, *grades)]


def _put(cells: list[str], index: int, text: str) -> None:
    cells += [""] * (index + 1 - len(cells))
    cells[index] = text
