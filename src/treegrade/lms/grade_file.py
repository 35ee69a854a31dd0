"""Puts grades and summaries into a copy of the LMS's own file."""

from collections.abc import Collection
from pathlib import Path

from treegrade.errors import UserError
from treegrade.lms import blackboard, generic, moodle, summary
from treegrade.lms.export import figure
from treegrade.lms.outgoing import Outgoing, Scale
from treegrade.lms.people import Person, distinct, squashed, words
from treegrade.lms.roster import Roster
from treegrade.lms.sent import Sent
from treegrade.lms.sheet import NAMES, Column, Sheet
from treegrade.lms.table import as_text

_EXCUSED = ("ex", "excused", "exempt")


def choose_column(path: Path, sheet: Sheet, assignment: str, wanted: str | None) -> Column:
    """Choose the column that is named for the assignment, or the only one if it is still empty.

    A plain class list gains one.
    """
    title, table = wanted or assignment, sheet.table
    tests = [
        lambda column: sheet.heading(column) == title,
        lambda column: squashed(column.title) == squashed(title),
        lambda column: f" {' '.join(words(title))} " in f" {' '.join(words(sheet.heading(column)))} ",
    ]
    fits = next(filter(None, (list(filter(test, sheet.columns)) for test in tests)), [])
    if not fits and sheet.lms == generic.NAME:
        index = max(map(len, table.rows))
        _put(table.rows[sheet.headings[0]], index, as_text(title))
        return Column(index, title)
    if len(sheet.columns) == 1 and not fits:
        is_empty = not any(table.cell(row, sheet.columns[0].index)[:1].isdecimal() for row in sheet.people)
        fits = sheet.columns if sheet.lms == moodle.NAME or is_empty and not wanted else []
    if len(fits) == 1:
        return fits[0]
    if not sheet.columns:
        raise UserError(f"{path} has no column of points. Add the assignment in {sheet.lms}, then download it again.")
    titles = ", ".join(f'"{sheet.heading(column)}"' for column in (fits or sheet.columns)[:30])
    raise UserError(f"{path} has no one column named {title}. Choose with --column from: {titles}.")


def read_scale(path: Path, sheet: Sheet, column: Column, out_of: float | None) -> Scale:
    """The column's scale. `out_of` is a maximum that the instructor gave."""
    if column.display not in ("points", "percent"):
        raise UserError(
            f'{path}: "{column.title}" is shown as {column.display}, so it takes no score. '
            f"Set its primary display to Score in {sheet.lms}, and download it again."
        )
    if out_of is None and column.display == "percent":
        out_of = 100
    if out_of is None and column.maximum is not None:
        out_of = sheet.table.number(column.maximum)
        if out_of is None or out_of < 0:
            raise UserError(
                f'{path}: the maximum for "{column.title}" is "{column.maximum[:40]}", which is not clearly a number, '
                "so scores cannot be scaled. Download the file again, or give the maximum with --out-of."
            )
    return Scale(out_of, is_capped=sheet.lms == moodle.NAME)


class GradeFile:
    def __init__(self, sheet: Sheet, column: Column, outgoing: Outgoing) -> None:
        self.sheet, self.column, self.outgoing = sheet, column, outgoing
        self.rows = [list(cells) for cells in sheet.table.rows]
        self.grades: dict[int, float] = {}  # By row.
        self.changed: list[str] = []  # Grades that the file had already.

    def fill(self, roster: Roster, resubmitted: Collection[str], sent: dict[str, Sent]) -> None:
        """Put each finished score in the column, and add it to `sent`."""
        outgoing, students = self.outgoing, self._students(roster)
        for row, fits in students.items():
            who = self.sheet.people[row]
            if len(fits) > 1:
                reason = "could be more than one student"
            elif self.sheet.table.cell(row, self.column.index).lower() in _EXCUSED:
                reason = "excused"
            else:
                reason = outgoing.obstacle(fits[0].id if fits else "", resubmitted)
            if reason:
                outgoing.untouched[reason].append(who.name or str(who))
            else:
                self._fill_row(row, fits[0].id, sent[fits[0].id])
        outgoing.note_absent({each.id for fits in students.values() for each in fits}, "no row in this file")

    def content(self) -> bytes:
        """The filled file.

        Where an import would take every cell as a change, only ours stay, since the rest may be out of date by then.
        """
        sheet, rows = self.sheet, self.rows
        names = [index for kind, index in sheet.fields.items() if kind in NAMES]
        for row in sheet.people:
            for index in (index for index in names if index < len(rows[row])):
                rows[row][index] = as_text(rows[row][index])
        if sheet.needed is None:
            return sheet.table.encode(rows[sheet.headings[0] :] if sheet.lms else rows)
        kept = sorted({*sheet.needed, self.column.index, *self._comment_columns()})
        cells = ([rows[row][i] if i < len(rows[row]) else "" for i in kept] for row in (*sheet.headings, *self.grades))
        return sheet.table.encode(cells)

    def _comment_columns(self) -> range:
        """The columns for a comment.

        Blackboard takes one only with the columns that it wrote between the grade and the comment's format.
        """
        last = max(self.sheet.comment or 0, self.sheet.comment_format or 0)
        return range(self.column.index + 1, last + 1) if self.sheet.comment else range(0)

    def _fill_row(self, row: int, student: str, sent: Sent) -> None:
        table, who = self.sheet.table, self.sheet.people[row]
        grade, text = self.outgoing.grade(student), self.outgoing.summary(student)
        before, written = table.cell(row, self.column.index), figure(grade, 2).replace(".", table.decimal_mark or ".")
        if table.number(before.rstrip("% ")) not in (None, grade):
            self.changed.append(f"{who.name or who}: {before} -> {written}")
        _put(self.rows[row], self.column.index, written)
        self.grades[row] = grade
        if (index := self.sheet.comment) is not None:
            comment = "".join(self.rows[row][index : index + 1])
            is_html = self.sheet.lms in (moodle.NAME, blackboard.NAME)
            _put(self.rows[row], index, as_text(summary.merge(comment, text, sent.summaries, is_html)))
            if self.sheet.comment_format is not None:
                _put(self.rows[row], self.sheet.comment_format, "HTML")
        sent.add(grade, text)

    def _students(self, roster: Roster) -> dict[int, list[Person]]:
        """Whom each row could be. A member with no work of their own gets what was collected under the team's name."""
        rows = distinct(self.sheet.people.values())
        found = dict(zip(rows, roster.identify(list(rows.values())), strict=True))
        working = {student for student, result in self.outgoing.results.items() if result.status != "missing"}
        students = {}
        for row, who in self.sheet.people.items():
            fits = found[who.signature]
            if len(fits) < 2 and not (fits and fits[0].id in working):
                team = roster.match(name) if (name := who.team or "".join(each.team for each in fits)) else None
                fits = [team] if team and not team.enrolled and team.id in working else fits
            students[row] = fits
        return students


def _put(cells: list[str], index: int, text: str) -> None:
    cells += [""] * (index + 1 - len(cells))
    cells[index] = text
