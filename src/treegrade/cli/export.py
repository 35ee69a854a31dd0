from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING

import click

from treegrade.cli.output import count, listing, locked, say, shown, some
from treegrade.errors import UserError

if TYPE_CHECKING:
    from treegrade.grading.course.assignment import Assignment
    from treegrade.grading.course.folder import Course

NAMED = 40


@click.command()
@click.argument("assignment", required=False)
@click.option("-o", "output", metavar="FILE", type=click.Path(path_type=Path), help="[default: in upload/]")
@click.option("--into", metavar="LMS_FILE", type=click.Path(path_type=Path), help="Your LMS's grade export.")
@click.option("--column", metavar="TITLE", help="Which of its columns to fill, if not the one named for ASSIGNMENT.")
def export(assignment: str | None, output: Path | None, into: Path | None, column: str | None) -> None:
    """Write the grades as a CSV, or as a file for your LMS.

    With --into, a copy of the LMS's own file gets this assignment's column filled. Work that is
    held, missing or not yet reviewed is left untouched, and never uploaded as a zero. With no
    ASSIGNMENT, the file has a column for each assignment, and each student's total.
    """
    from treegrade.grading.course.compile import load
    from treegrade.grading.course.folder import Course

    course = Course.open()
    if not assignment:
        if into or column:
            raise UserError("--into and --column fill one assignment's column. Name the assignment.")
        _export_totals(course, output)
        return
    loaded = load(course, course.find(assignment))
    if column and not into:
        raise UserError("--column names a column of your LMS's file. Give that file with --into.")
    if into:
        _export_into(course, loaded, into, column, output)
    else:
        _export_plain(course, loaded, output)


def _export_totals(course: "Course", output: Path | None) -> None:
    from treegrade.lms.totals import write_totals

    with locked(course):
        output, remarks = write_totals(course, output)
    listing("Needs your attention:", remarks, most=NAMED)
    say(f"Wrote {shown(output)}. Each total counts finished work only, and `out_of` is what that work was worth.")


def _export_plain(course: "Course", assignment: "Assignment", output: Path | None) -> None:
    from treegrade.grading.gradebook import late
    from treegrade.grading.gradebook.results import results
    from treegrade.lms.export import plain_csv
    from treegrade.lms.handout import upload_path

    with locked(course):
        remarks, marked = late.settle(course, assignment), results(course, assignment)
    output = output or upload_path(course, f"{assignment.name}.csv")
    output.write_bytes(plain_csv(assignment, marked))
    statuses = Counter(result.status.replace("_", " ") for result in marked)
    tally = ", ".join(f"{number:,} {status}" for status, number in sorted(statuses.items()))
    held = [f"{result.student} is held: {result.reason}." for result in marked if result.status == "held"]
    listing("Needs your attention:", remarks + held, most=NAMED)
    say(f"Wrote {shown(output)}: {tally or 'no students yet'}.")
    say(f"Next, for a file that your LMS imports: `treegrade export {assignment.name} --into ITS_GRADE_EXPORT`.")


def _export_into(
    course: "Course", assignment: "Assignment", into: Path, title: str | None, output: Path | None
) -> None:
    from treegrade.grading.course import database
    from treegrade.grading.course.deadlines import read_deadline
    from treegrade.grading.gradebook import late
    from treegrade.grading.gradebook.results import results
    from treegrade.lms import export, formats, moodle
    from treegrade.lms.handout import upload_path
    from treegrade.lms.roster import Roster

    name, sheet = assignment.name, formats.read_sheet(into)
    suffix = ".csv" if into.suffix.lower() in (".xlsx", ".xlsm") else into.suffix
    output = output or upload_path(course, f"{name}-{into.stem}{suffix}")
    if output.exists() and output.samefile(into):
        raise UserError(f"{into} is your LMS's own file, and stays as it is. Name another file with -o.")
    with course.db.begin() as db:
        remembered = database.setting(db, f"column/{name}")
    headings = [sheet.table.cell(sheet.headings[0], each.index) for each in sheet.columns]
    column = export.choose_column(into, sheet, name, title or (remembered if remembered in headings else None))
    with locked(course):
        moodle.check_worksheet(course, name, sheet, into)
        stale = moodle.stamp(course, name, sheet, read_deadline(course, name).zone, fresh=False)
        remarks, marked = late.settle(course, assignment), results(course, assignment)
    filled = export.fill(sheet, column, assignment.points, marked, Roster.load(course), stale)
    untouched = [f"{reason}: {some(who, NAMED)}" for reason, who in filled.untouched.items()]
    if not filled.count:
        listing("Left untouched:", untouched)
        advice = (
            "Check that it is this class's file, and download it with names included."
            if any(result.status == "graded" for result in marked)
            else f"Run `treegrade grade {name}` and `treegrade review {name}` first."
        )
        raise UserError(f"No row of {into} has a finished grade, so nothing was written. {advice}")
    output.write_bytes(filled.content)
    with course.db.begin() as db:
        database.put_setting(db, f"column/{name}", sheet.table.cell(sheet.headings[0], column.index))

    listing("Grades that this replaces:", filled.changed, most=NAMED)
    listing("Left untouched:", untouched)
    listing("Needs your attention:", remarks)
    scaled = column.points and column.points != assignment.points
    scale = (
        f", scaled from {assignment.points:g} points to {column.points:g}"
        if scaled
        else f", out of {assignment.points:g}"
    )
    say(f'Wrote {shown(output)}: {count(filled.count, "grade")} in the column "{column.title}"{scale}.')
    say(f"Next: import it into {sheet.lms}." if sheet.lms else "Next: open it in your spreadsheet.")
