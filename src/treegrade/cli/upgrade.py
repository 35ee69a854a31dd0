from contextlib import closing
from functools import partial
from typing import TYPE_CHECKING

import click

from treegrade.cli.output import count, listing, locked, preload_kernels, progress, say, shown

if TYPE_CHECKING:
    from treegrade.grading.course.folder import Course
    from treegrade.grading.upgrade.apply import Upgrade


@click.command()
def upgrade() -> None:
    """Bring this version's notebooks and checks into the course.

    It backs up first, keeps your edits, and lists conflicts. It changes no mark: it lists those that the next
    `treegrade grade` would change. It is safe to stop at any moment, and to run again.
    """
    preload_kernels()
    from treegrade.grading.course.folder import Course
    from treegrade.grading.upgrade import apply, shipped

    course = Course.open(upgrading=True)
    with locked(course):
        if begun := apply.begin(course, shipped.files()):
            _finish(course, begun)
        else:
            say("The course's files are up to date.")
        course = Course.open()
        changing = [name for name in course.assignments() if course.handed_in(name) and _compare_marks(course, name)]
    if changing:
        say(f"Those students keep their marks, and are held until you run `treegrade grade {' '.join(changing)}`.")
    else:
        say("No mark would change.")


def _finish(course: "Course", begun: "Upgrade") -> None:
    from treegrade.grading.course.compile import load
    from treegrade.grading.course.folder import Course
    from treegrade.grading.upgrade import apply, conflicts
    from treegrade.lms.handout import write_handout

    backup = course.backups / begun.backup
    say(f"The course as it was is in {shown(backup)}.")
    if not course.database_file:
        say("Its gradebook is on a database server, so that is not part of the backup.")
    apply.move_files(course, begun)
    course = Course.open(upgrading=True)  # The config may have changed.
    faults = []
    names = apply.release_again(course, begun)
    for name in progress(names, len(names), "Trying the solutions"):
        write_handout(course, name)
        faults += [f"{name}: {fault}" for fault in conflicts.faults(course, load(course, name))]
    files = count(len(begun.written) + len(begun.deleted), "file")
    say(f"Updated {files}, and released {count(len(names), 'assignment')} again.")
    say("Notebooks that you have handed out still work, with the same data.")
    listing(f"Conflicts, with both versions in {shown(backup / apply.CONFLICTS)}:", begun.conflicts, most=None)
    put_off = [f"{name}: {', '.join(questions)}" for name, questions in begun.put_off.items()]
    listing("Work is handed in, so these changes to the questions wait for next term:", put_off, most=None)
    listing("Needs your attention:", begun.notes + faults, most=None)
    apply.finish(course)


def _compare_marks(course: "Course", name: str) -> bool:
    """List the marks that would change. True if there are any."""
    from treegrade.grading.course.compile import load
    from treegrade.grading.marking import workers
    from treegrade.grading.upgrade.marks import Comparison

    assignment = load(course, name)
    comparison = Comparison(course, assignment)
    if pending := len(comparison.pending):
        start = partial(workers.local, assignment, min(workers.default_count(assignment), pending))
        with closing(comparison.run(start)) as graded:
            for _ in progress(graded, pending, f"Comparing marks in {name}"):
                pass
    lines = [f"{student}, {change}" for student, changes in sorted(comparison.changes.items()) for change in changes]
    listing(f"Marks that would change in {name}:", lines, most=None)
    return bool(lines)
