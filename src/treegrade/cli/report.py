from pathlib import Path

import click

from treegrade.cli.output import count, listing, locked, say, shown
from treegrade.errors import UserError


@click.command()
@click.argument("assignment")
@click.option(
    "--output",
    "-o",
    type=click.Path(dir_okay=False, path_type=Path),
    help="Where to write it. [default: reports/ASSIGNMENT.html]",
)
@click.option("--hide-names", is_flag=True, help="Leave every name out of the file, for projecting or sharing.")
def report(assignment: str, output: Path | None, hide_names: bool) -> None:
    """Write one page on what the class did not understand.

    It starts with three things to reteach, then has the scores, each question's mistakes, questions that
    look broken, and who is missing or struggling.
    """
    from treegrade.grading.course.compile import load
    from treegrade.grading.course.folder import Course
    from treegrade.web.report import write_report

    if output and output.is_file() and output.suffix.lower() not in (".html", ".htm"):
        raise UserError(f"{output} exists and is not a web page. Choose a name that ends in .html.")
    course = Course.open()
    with locked(course):
        path, mistakes = write_report(course, load(course, course.find(assignment)), output, hide_names)
    lines = [f"{each.source_question.title}: {each.name} ({count(each.students, 'student')})" for each in mistakes]
    listing("Worth reteaching:", lines)
    say(f"Wrote {shown(path)}. Next: open it in a browser.")
