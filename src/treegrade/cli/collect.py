from pathlib import Path

import click

from treegrade.cli.output import count, listing, locked, say, some
from treegrade.errors import UserError


@click.command()
@click.argument("assignment")
@click.argument("path", required=False, type=click.Path(path_type=Path))
@click.option(
    "--roster",
    "roster_file",
    metavar="FILE",
    type=click.Path(path_type=Path),
    help="Your LMS's grade export, or a CSV or .xlsx with names and ids. It is remembered.",
)
@click.option("--teams", is_flag=True, help="What one member hands in marks everyone in their team on the roster.")
@click.option("--match", metavar="TEXT=STUDENT", multiple=True, help="Say whose the file with TEXT in its name is.")
def collect(assignment: str, path: Path | None, roster_file: Path | None, teams: bool, match: tuple[str, ...]) -> None:
    """Bring the class's work into submitted/.

    PATH is a download from Canvas, Moodle, Blackboard or Brightspace, or a folder or zip of
    notebooks. Without it, work comes from the exchange. Each student's latest attempt is the one
    graded, and all are kept in attempts/. It is safe to collect again.
    """
    from treegrade.grading.course.compile import load
    from treegrade.grading.course.deadlines import read_deadline
    from treegrade.grading.course.folder import Course
    from treegrade.lms import formats, moodle
    from treegrade.lms.collect import from_download
    from treegrade.lms.exchange import from_exchange
    from treegrade.lms.roster import Roster

    course = Course.open()
    name = course.find(assignment)
    if not (path or roster_file or course.has_exchange):
        raise UserError(f"This course has no exchange. Name the download: `treegrade collect {name} FILE.zip`.")
    if not all("=" in each.strip("=") for each in match):
        raise UserError("--match needs a part of a file's name and a student, as in --match 61001=mquill.")
    sheet, loaded = roster_file and formats.read_sheet(roster_file), load(course, name)
    zone, remarks, report = read_deadline(course, name).zone, [], None
    with locked(course):
        if sheet:
            roster = Roster.load(course)
            remarks = roster.enrol(sheet.people.values())
            roster.save(course)
            say(f"The roster has {count(len(roster.enrolled), 'student')}, and is remembered.")
        if path:
            chosen = {text: student for text, _, student in (each.rpartition("=") for each in match)}
            report = from_download(course, loaded, path, chosen, teams)
        elif course.has_exchange:
            report = from_exchange(course, loaded)
            if not (report.students or sheet):
                raise UserError(f"The exchange has no work for {name}. Collect again once students have submitted.")
        if sheet and (again := moodle.stamp(course, name, sheet, zone, fresh=bool(path))):
            remarks.append(f"Handed in again since you collected: {some(sorted(again))}.")

    if not report:
        listing("Needs your attention:", remarks, most=None)
        say(f"Next: `treegrade collect {name} FILE.zip`, or `treegrade grade {name}`.")
        return
    kinds = {"new": report.new, "resubmitted": report.replaced, "unchanged": report.unchanged}
    tally = ", ".join(f"{len(students):,} {kind}" for kind, students in kinds.items() if students)
    say(f"{name}: collected {count(len(report.students), 'student')} from {report.source} ({tally or 'none'}).")
    handed_in = set(course.handed_in(name))
    if missing := [each.name or each.id for each in Roster.load(course).enrolled if each.id not in handed_in]:
        report.remarks.append(f"Nothing from {some(missing)}.")
    listing("Not collected (to say whose a file is, add --roster FILE or --match TEXT=STUDENT):", report.left, None)
    listing("Needs your attention:", remarks + report.remarks, most=None)
    say(f"The work is in {course.directory.submitted_directory}/, and every attempt in attempts/.")
    say(f"Next: `treegrade grade {name}`.")
