import click

from treegrade.cli.output import listing, locked, preload_kernels, say, shown


@click.command()
@click.argument("assignments", nargs=-1)
def release(assignments: tuple[str, ...]) -> None:
    """Check the tests, then compile source/ into release/.

    With no ASSIGNMENTS, all of them. An assignment whose solution fails a test is refused, and its
    earlier release stays. If the course has an exchange, the assignment is published there too.
    """
    preload_kernels()
    from treegrade.cli.output import printable
    from treegrade.errors import UserError
    from treegrade.grading import release as releasing
    from treegrade.grading.course import Course

    course = Course.open()
    course.trust_own_work()
    names, refused = [course.find(name) for name in assignments] or course.assignments(), False
    with locked(course):
        for name in names:
            try:
                released = releasing.release(course, name)
            except UserError as refusal:
                click.ClickException(printable(str(refusal))).show()
                refused = True
                continue
            published = " and the exchange" if course.has_exchange else ""
            say(f"{name}: {released.assignment.points:g} points, released to {shown(course.release(name))}{published}.")
            listing("Check:", released.warnings)
            if released.backup:
                say(f"  The tests changed after grading, so the gradebook is backed up in {shown(released.backup)}.")
                say(f"  Run `treegrade grade {name}` to bring the marks up to date.")
    if refused:
        raise SystemExit(1)
    say("Next: hand out the released files, then `treegrade collect` the work.")
