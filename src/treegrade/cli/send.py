import sys
from typing import TYPE_CHECKING

import click

from treegrade.cli.lms_token import read_token
from treegrade.cli.output import count, listing, locked, progress, say, some
from treegrade.errors import UserError

if TYPE_CHECKING:
    from treegrade.grading.gradebook.results import Result
    from treegrade.lms.api.send import Sender, SendPlan, SendReport

NAMED = 40


@click.command()
@click.argument("assignment")
@click.option("--yes", "-y", is_flag=True, help="Send without asking.")
@click.option("--preview", is_flag=True, help="Show what would be sent, and stop.")
@click.option("--replace", is_flag=True, help="Also replace grades that someone entered in the LMS.")
@click.option("--drafts", is_flag=True, help="Also send grades for work that is still a draft in Moodle.")
def send(assignment: str, yes: bool, preview: bool, replace: bool, drafts: bool) -> None:
    """Send grades and feedback to Canvas or Moodle.

    They go to the address that the work was collected from. Each student whose marks are finished
    gets their grade, a short summary and their page. It shows what will change, and asks first.
    It is safe to send again. Your token comes from TREEGRADE_LMS_TOKEN, or is asked for.
    """
    from treegrade.grading.course.compile import load
    from treegrade.grading.course.folder import Course
    from treegrade.grading.gradebook.results import results
    from treegrade.lms.api.address import remembered
    from treegrade.lms.api.send import Sender
    from treegrade.lms.api.session import connect

    course = Course.open()
    name = course.find(assignment)
    if not (address := remembered(course, name)):
        raise UserError(
            f"{name} was not collected from an address in Canvas or Moodle. Run `treegrade collect {name} URL` first, "
            f"or write a file to import with `treegrade export {name} --into ITS_GRADE_EXPORT`."
        )
    loaded = load(course, name)
    with connect(address, read_token(address)) as session:
        with locked(course):
            say(f"Reading {address.url}")
            sender = Sender(course, loaded, session, replace, drafts)
            marked, remarks = _write_pages(sender)
            plan = sender.plan(marked)
        _show(sender, plan, remarks)
        if not plan.deliveries or preview or not (yes or _confirm(plan, address.lms)):
            say("Nothing was sent.")
            return
        with locked(course):
            if results(course, load(course, name)) != marked:
                raise UserError("Marks changed after this preview, so nothing was sent. Run this again.")
            report = sender.send(plan, lambda steps, length: progress(steps, length, f"Sending to {address.lms}"))
    _conclude(report, address.lms)


def _write_pages(sender: "Sender") -> "tuple[list[Result], list[str]]":
    from treegrade.grading.gradebook import late
    from treegrade.web.feedback import write_feedback

    remarks = late.settle(sender.course, sender.assignment)
    marked = write_feedback(sender.course, sender.assignment, lambda all_: progress(all_, len(all_), "Writing pages"))
    return marked, sender.remarks + remarks


def _show(sender: "Sender", plan: "SendPlan", remarks: list[str]) -> None:
    from treegrade.lms.export import figure

    lms, outgoing, deliveries = sender.client.address.lms, plan.outgoing, plan.deliveries
    changed = [each for each in deliveries if each.participant.grade not in (None, each.grade)]
    others = [each for each in deliveries if each.participant.grade in (None, each.grade)]
    listing("Grades to send:", [f"{each.name}: {figure(each.grade)}" for each in others])
    replaced = [f"{each.name}: {figure(each.participant.grade)} -> {figure(each.grade)}" for each in changed]
    listing(f"Grades that this replaces in {lms}:", replaced, most=None)
    listing(f"Entered in {lms}, and kept (--replace sends ours):", plan.kept, most=None)
    listing("Left untouched:", [f"{why}: {some(who, NAMED)}" for why, who in outgoing.untouched.items()], most=None)
    listing("Needs your attention:", remarks, most=None)
    if deliveries:
        say(f'Each gets their page and a summary, such as: "{deliveries[0].summary}"')
    done = f", and {plan.up_to_date:,} sent already" if plan.up_to_date else ""
    say(
        f'"{sender.remote.title}" in {lms}: {count(len(deliveries), "grade")} to send{done}, {outgoing.scale_in_words}.'
    )


def _confirm(plan: "SendPlan", lms: str) -> bool:
    try:
        return click.confirm(f"Send {count(len(plan.deliveries), 'grade')} with feedback to {lms}?")
    except click.Abort:
        if sys.stdin.isatty():
            raise
        raise UserError("Nothing was sent, because there is nobody to ask. Add --yes.") from None


def _conclude(report: "SendReport", lms: str) -> None:
    listing(f"Entered in {lms} just now, and kept:", report.kept, most=None)
    listing("Not sent:", [f"{some(who, NAMED)}: {why}." for why, who in report.failed.items()], most=None)
    say(f"Sent {count(report.sent, 'grade')} with feedback, and found each in {lms}.")
    if failed := sum(map(len, report.failed.values())):
        raise UserError(f"{count(failed, 'grade')} did not arrive. Run this again: it sends only what is missing.")
