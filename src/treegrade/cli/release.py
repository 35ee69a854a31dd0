from typing import TYPE_CHECKING

import click

from treegrade.cli.output import listing, locked, preload_kernels, printable, say, shown
from treegrade.errors import UserError

if TYPE_CHECKING:
    from treegrade.grading.course.folder import Course


@click.command()
@click.argument("assignments", nargs=-1)
def release(assignments: tuple[str, ...]) -> None:
    """Check the tests, then compile source/ into release/.

    With no ASSIGNMENTS, all of them. An assignment is refused, and its earlier release stays, if its
    solution fails a test, or the blank or a wrong sample answer passes one.
    Each one also goes into upload/, ready for an LMS, and into the exchange
    if the course has one.
    """
    preload_kernels()
    from treegrade.grading.course.folder import Course

    course = Course.open()
    course.trust_own_work()
    names, refused = [course.find(name) for name in assignments] or course.assignments(), False
    with locked(course):
        for name in names:
            try:
                _release(course, name)
            except UserError as refusal:
                click.ClickException(printable(str(refusal))).show()
                refused = True
    if refused:
        raise SystemExit(1)
    say("Next: hand them out, then `treegrade collect` the work.")


def _release(course: "Course", name: str) -> None:
    from treegrade.grading.release import release
    from treegrade.lms.handout import write_handout

    released = release(course, name)
    places = [shown(course.release(name)), shown(write_handout(course, name))] + ["the exchange"] * course.has_exchange
    say(f"{name}: {released.assignment.points:g} points, in {' and '.join(places)}.")
    listing("Check:", released.warnings)
    if released.backup:
        say(f"  The tests changed after grading, so the gradebook is backed up in {shown(released.backup)}.")
        say(f"  Run `treegrade grade {name}` to bring the marks up to date.")
