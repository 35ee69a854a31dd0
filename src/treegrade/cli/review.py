import contextlib
import time
import webbrowser

import click

from treegrade.cli.output import count, say


@click.command()
@click.argument("assignment")
@click.option("--port", type=click.IntRange(0, 65535), default=0, help="[default: any free one]")
@click.option("--no-browser", is_flag=True, help="Print the address, but do not open it.")
def review(assignment: str, port: int, no_browser: bool) -> None:
    """Mark written answers in your browser, question by question.

    Names are hidden, equal answers are marked at once, and each mark goes straight into the gradebook.
    Only this computer can reach the page. Stop it with Ctrl+C.
    """
    from treegrade.grading.course.folder import Course
    from treegrade.grading.gradebook import late
    from treegrade.web import server
    from treegrade.web.marked import graded_class
    from treegrade.web.review import Desk, review_app

    course = Course.open()
    desk = Desk(course, course.find(assignment))
    graded_class(course, desk.assignment)
    agenda = desk.agenda(desk.results()[0])
    if not agenda:
        say(f"No answer in {desk.name} needs a person. Next: `treegrade feedback`, `report` or `export` {desk.name}.")
        return
    app = review_app(desk)
    with contextlib.suppress(KeyboardInterrupt), server.serving(app, port) as port:
        url = server.instructor_url(app, port)
        say(f"{count(sum(agenda.values()), 'answer')} to mark. Open this address, and press Ctrl+C here when done:")
        say(f"  {url}")
        if not no_browser:
            webbrowser.open(url)
        desk.prepare()
        while True:
            time.sleep(3600)
    late.settle(course, desk.assignment)
    left = sum(desk.agenda(desk.results()[0]).values())
    say()
    say(f"Your marks are in the gradebook, with {count(left, 'answer')} left to mark.")
    say(f"Next: `treegrade {'review' if left else 'feedback`, `report` or `export'}` {desk.name}.")
