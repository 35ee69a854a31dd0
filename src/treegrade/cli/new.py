from pathlib import Path
from typing import TYPE_CHECKING

import click

from treegrade.cli.output import count, say, some
from treegrade.errors import UserError

if TYPE_CHECKING:
    from treegrade.grading.course.folder import Course


@click.command()
@click.argument("folder", metavar="DIR", type=click.Path(path_type=Path))
@click.option(
    "--from",
    "earlier",
    metavar="COURSE",
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    help="Start next term from this course, with your edits and without its students.",
)
def new(folder: Path, earlier: Path | None) -> None:
    """Make a course, with assignments ready to hand out.

    Each course gets a term key of its own, so a name picks other data than it did last term.
    """
    from treegrade.grading.course import term
    from treegrade.grading.course.folder import Course

    course = create_course(folder, term.new_key(), Course.open(earlier) if earlier else None)
    size = count(len(course.assignments()), "assignment")
    say(f"Made {folder} with {size}: your copies are in source/, and the students' in release/ and upload/.")
    if earlier:
        if same := [path.name for path in course.source_notebooks() if term.find(path.read_text("utf-8")) is None]:
            say(f"The same as last term, having no TERM line in a set-up cell: {some(same)}.")
        if course.has_exchange:
            say("Give nbgrader_config.py a new course_id before you release, or both terms share the exchange.")
    say("Next: change into it, and run `treegrade desk`, or hand out a file from upload/.")


def create_course(folder: Path, term_key: str = "", earlier: "Course | None" = None) -> "Course":
    """Make a course, or leave nothing behind. An empty term key gives the same data as the repository's release/."""
    if folder.exists() and (not folder.is_dir() or any(not entry.name.startswith(".") for entry in folder.iterdir())):
        raise UserError(f"{folder} is not empty, and nothing in it was changed. Name a new folder.")
    from treegrade.grading.authoring.vetting import count_as_tried
    from treegrade.grading.release import release
    from treegrade.grading.upgrade.start import start_course
    from treegrade.lms.handout import write_handout
    from treegrade.sandbox import folders

    try:
        course = start_course(folder, term_key, earlier)
        for name in course.assignments():
            released = release(course, name, check=False, publish=False)
            if not earlier:  # The test suite has already validated the shipped assignments.
                count_as_tried(course, released.assignment)
            write_handout(course, name)
    except BaseException:
        for entry in folder.glob("[!.]*"):
            folders.remove(entry) if entry.is_dir() else entry.unlink()
        raise
    return course
