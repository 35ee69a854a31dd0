import click

from treegrade.cli.desk import desk_options, open_desk
from treegrade.cli.output import count, say


@click.command()
@click.argument("assignment")
@desk_options
def review(assignment: str, port: int | None, no_browser: bool, proxy: str | None) -> None:
    """Mark written answers in your browser, question by question.

    This opens the desk at the assignment's marking page. Names are hidden, a rubric line gives a mark and its reason
    with one key, and each mark goes straight into the gradebook. Stop it with Ctrl+C.
    """
    from treegrade.grading.course.folder import Course
    from treegrade.grading.gradebook import late
    from treegrade.grading.gradebook.answers import overview
    from treegrade.web.marked import graded_class, released

    course = Course.open()
    name = course.find(assignment)
    work = overview(course, released(course, name))
    afterwards = f"`treegrade feedback {name}`, `report` or `export`"
    if not work.questions:
        graded_class(course, released(course, name))  # It explains if nothing is graded yet.
        say(f"No answer in {name} needs a person. Next: {afterwards}.")
        return
    say(f"{count(work.waiting, 'answer')} to mark.")
    open_desk(course, f"/review/{name}/", port, no_browser, proxy)
    late.settle(course, released(course, name))
    left = overview(course, released(course, name)).waiting
    say()
    say(f"Your marks are in the gradebook, with {count(left, 'answer')} left to mark.")
    say(f"Next: `treegrade review {name}`." if left else f"Next: {afterwards}.")
