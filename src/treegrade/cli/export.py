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
@click.option("--out-of", type=click.FloatRange(0, 10**6), metavar="N", help="Its maximum, if the file does not say.")
@click.option("--drafts", is_flag=True, help="Also fill in work that is still a draft in Moodle.")
def export(
    assignment: str | None,
    output: Path | None,
    into: Path | None,
    column: str | None,
    out_of: float | None,
    drafts: bool,
) -> None:
    """Write the grades as a CSV, or as a file for your LMS.

    With --into, a copy of the LMS's own file gets this assignment's column filled, and a summary
    in any comment column. Work that is held, missing or not yet reviewed is left untouched, and
    never uploaded as a zero. With no ASSIGNMENT, the file has a column for each assignment, and each
    student's total.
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
    if (column or out_of is not None) and not into:
        raise UserError("--column and --out-of are about a column of your LMS's file. Give that file with --into.")
    if into:
        _export_into(course, loaded, into, output, column, out_of, drafts)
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
    course: "Course",
    assignment: "Assignment",
    into: Path,
    output: Path | None,
    title: str | None,
    out_of: float | None,
    drafts: bool,
) -> None:
    from treegrade.grading.course import database
    from treegrade.grading.gradebook import late
    from treegrade.grading.gradebook.results import results
    from treegrade.lms import formats, grade_file, moodle, worksheet
    from treegrade.lms.outgoing import Outgoing
    from treegrade.lms.roster import Roster
    from treegrade.lms.sent import read_sent, save_sent

    name, sheet, output = assignment.name, formats.read_sheet(into), _output(course, assignment.name, into, output)
    with course.read() as db:
        remembered = database.setting(db, f"column/{name}")
    title = title or (remembered if remembered in map(sheet.heading, sheet.columns) else None)
    column = grade_file.choose_column(into, sheet, name, title)
    scale, is_moodle = grade_file.read_scale(into, sheet, column, out_of), sheet.lms == moodle.NAME
    with locked(course):
        remarks, resubmitted = worksheet.prepare_export(course, name, sheet, into) if is_moodle else ([], set())
        remarks += late.settle(course, assignment)
        outgoing = Outgoing(course, assignment, results(course, assignment), scale, drafts)
        filled, sent = grade_file.GradeFile(sheet, column, outgoing), read_sent(course, name)
        filled.fill(Roster.load(course), resubmitted, sent)
        untouched = [f"{reason}: {some(who, NAMED)}" for reason, who in outgoing.untouched.items()]
        if not filled.grades:
            listing("Left untouched:", untouched)
            is_graded = any(result.status == "graded" for result in outgoing.results.values())
            raise UserError(
                f"No row of {into} has a finished grade, so nothing was written. {_advice(name, is_graded)}"
            )
        remarks += worksheet.check_age(course, name, sheet, into, filled.grades) if is_moodle else []
        output.write_bytes(filled.content())
        save_sent(course, name, sent)
        with course.db.begin() as db:
            database.put_setting(db, f"column/{name}", sheet.heading(column))

    if sheet.lms and not scale.out_of:
        remarks.append(f"{into} gives the column no maximum, so scores are not scaled. Set one with --out-of.")
    listing("Grades that this replaces:", filled.changed, most=NAMED)
    listing("Left untouched:", untouched)
    listing("Needs your attention:", remarks)
    grades = count(len(filled.grades), "grade")
    say(f'Wrote {shown(output)}: {grades} in the column "{column.title}", {outgoing.scale_in_words}.')
    if is_moodle:
        say("Next: import it into Moodle before any feedback zip, which would make Moodle skip these grades.")
    else:
        say(f"Next: import it into {sheet.lms}." if sheet.lms else "Next: open it in your spreadsheet.")


def _output(course: "Course", name: str, into: Path, chosen: Path | None) -> Path:
    from treegrade.lms.handout import upload_path

    suffix = ".csv" if into.suffix.lower() in (".xlsx", ".xlsm") else into.suffix
    output = chosen or upload_path(course, f"{name}-{into.stem}{suffix}")
    if output.exists() and output.samefile(into):
        raise UserError(f"{into} is your LMS's own file, and stays as it is. Name another file with -o.")
    return output


def _advice(name: str, is_graded: bool) -> str:
    if is_graded:
        return "Check that it is this class's file, and download it with names included."
    return f"Run `treegrade grade {name}` and `treegrade review {name}` first."
