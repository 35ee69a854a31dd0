from pathlib import Path
from typing import TYPE_CHECKING

import click

from treegrade.cli.lms_token import read_token
from treegrade.cli.output import count, listing, locked, progress, say, some
from treegrade.errors import UserError

if TYPE_CHECKING:
    from treegrade.grading.course.assignment import Assignment
    from treegrade.grading.course.folder import Course
    from treegrade.lms.api.address import Address
    from treegrade.lms.collect import Hints
    from treegrade.lms.filing import Collected
    from treegrade.lms.sheet import Sheet


@click.command()
@click.argument("assignment")
@click.argument("source", required=False, metavar="[PATH|URL]")
@click.option(
    "--roster",
    "roster_file",
    metavar="FILE",
    type=click.Path(path_type=Path),
    help="Your LMS's grade export, or a CSV or .xlsx with names and ids. It is remembered.",
)
@click.option("--teams", is_flag=True, help="What one member hands in marks everyone in their team on the roster.")
@click.option("--match", metavar="TEXT=STUDENT", multiple=True, help="Say whose the file with TEXT in its name is.")
@click.option(
    "--lms",
    type=click.Choice(["canvas", "moodle", "blackboard", "brightspace", "none"], case_sensitive=False),
    help="Where the download is from, if it is not recognised.",
)
def collect(
    assignment: str, source: str | None, roster_file: Path | None, teams: bool, match: tuple[str, ...], lms: str | None
) -> None:
    """Bring the class's work into submitted/.

    PATH is a download from Canvas, Moodle, Blackboard or Brightspace, or a folder or zip of
    notebooks. URL is the assignment's address in Canvas or Moodle; your token comes from
    TREEGRADE_LMS_TOKEN, or is asked for. With neither, work comes from the address given last
    time, or else from the exchange. Each student's latest attempt is the one graded, and all are
    kept in attempts/. It is safe to collect again.
    """
    from treegrade.grading.course.compile import load
    from treegrade.grading.course.deadlines import read_deadline
    from treegrade.grading.course.folder import Course
    from treegrade.lms import formats, moodle, worksheet
    from treegrade.lms.collect import Hints

    course = Course.open()
    name = course.find(assignment)
    address = _address(course, name, source, has_roster=bool(roster_file))
    if address and (teams or match or lms):
        raise UserError("--teams, --match and --lms are for downloads. By address, the LMS says whose the work is.")
    hints = Hints(_matches(match), teams, lms)
    sheet, loaded = formats.read_sheet(roster_file) if roster_file else None, load(course, name)
    read_deadline(course, name)  # A mistake in deadlines.toml stops the command before anything changes.
    token = read_token(address) if address else ""
    with locked(course):
        remarks = _enrol(course, sheet) if sheet else []
        report = (
            _from_lms(course, loaded, address, token)
            if address
            else _from_files(course, loaded, source, hints, bool(sheet))
        )
        if sheet and sheet.lms == moodle.NAME and (again := worksheet.apply(course, name, sheet, bool(source))):
            remarks.append(f"Handed in again since you collected: {some(sorted(again))}.")
    if report:
        _summarise(course, name, report, remarks, is_download=not address)
    else:
        listing("Needs your attention:", remarks, most=None)
        say(f"Next: `treegrade collect {name} FILE.zip`, or `treegrade grade {name}`.")


def _matches(options: tuple[str, ...]) -> dict[str, str]:
    if not all("=" in each.strip("=") for each in options):
        raise UserError("--match needs a part of a file's name and a student, as in --match 61001=mquill.")
    return {text: student for text, _, student in (each.rpartition("=") for each in options)}


def _address(course: "Course", name: str, source: str | None, has_roster: bool) -> "Address | None":
    from treegrade.lms.api.address import is_address, parse, remembered

    if source:
        return parse(source) if is_address(source) else None
    if has_roster:
        return None
    if not ((address := remembered(course, name)) or course.has_exchange):
        raise UserError(
            f"This course has no exchange. Name the download, as in `treegrade collect {name} FILE.zip`, "
            "or give the assignment's address in Canvas or Moodle."
        )
    return address


def _from_lms(course: "Course", assignment: "Assignment", address: "Address", token: str) -> "Collected":
    from treegrade.lms.api.collect import from_lms
    from treegrade.lms.api.session import connect

    say(f"Reading {address.url}")
    with connect(address, token) as session:
        report = from_lms(course, assignment, session, lambda steps, n: progress(steps, n, assignment.name))
    if not (report.students or report.failed):
        raise UserError(
            f"Nobody has handed in {report.source} yet. The roster and the address are remembered, "
            f"so `treegrade collect {assignment.name}` is enough next time."
        )
    return report


def _enrol(course: "Course", sheet: "Sheet") -> list[str]:
    from treegrade.lms import anonymous
    from treegrade.lms.roster import Roster

    if all(each.is_anonymous for each in sheet.people.values()):
        say("The worksheet is anonymous, so the roster stays as it is.")
        return []
    roster = Roster.load(course)
    remarks = roster.enrol(sheet.people.values()) + anonymous.reveal(course, roster)
    say(f"The roster has {count(len(roster.enrolled), 'student')}, and is remembered.")
    return remarks


def _from_files(
    course: "Course", assignment: "Assignment", path: str | None, hints: "Hints", may_be_empty: bool
) -> "Collected | None":
    from treegrade.lms.collect import from_download
    from treegrade.lms.exchange import from_exchange

    name = assignment.name
    if path:
        return from_download(course, assignment, Path(path), hints, lambda steps, n: progress(steps, n, name))
    report = from_exchange(course, assignment) if course.has_exchange else None
    if report and not (report.students or may_be_empty):
        raise UserError(f"The exchange has no work for {name}. Collect again once students have submitted.")
    return report


def _summarise(course: "Course", name: str, report: "Collected", remarks: list[str], is_download: bool) -> None:
    from treegrade.grading.gradebook.due import read_statuses
    from treegrade.lms.roster import Roster

    kinds = {"new": report.new, "resubmitted": report.replaced, "unchanged": report.unchanged}
    tally = ", ".join(f"{len(students):,} {kind}" for kind, students in kinds.items() if students)
    say(f"{name}: collected {count(len(report.students), 'student')} from {report.source} ({tally or 'none'}).")
    roster, handed_in, remarks = Roster.load(course), set(course.handed_in(name)), remarks + report.remarks
    if drafts := sorted(student for student, status in read_statuses(course, name).items() if status.is_draft):
        remarks.append(f"Only a draft, never submitted: {some(drafts)}. It is graded, but the grade is not sent.")
    missing = [each.name or each.id for each in roster.enrolled if each.id not in handed_in]
    if missing and not report.failed and not any(roster.people[student].is_anonymous for student in handed_in):
        remarks.append(f"Nothing from {some(missing)}.")
    advice = " (to say whose a file is, add --roster FILE or --match TEXT=STUDENT)" if is_download else ""
    listing(f"Not collected{advice}:", report.left, None)
    listing("Needs your attention:", remarks, most=None)
    listing("Not downloaded:", report.failed, most=None)
    if report.failed:
        raise UserError(f"Some work did not arrive. Run `treegrade collect {name}` again.")
    say(f"The work is in {course.directory.submitted_directory}/, and every attempt in attempts/.")
    say(f"Next: `treegrade grade {name}`.")
