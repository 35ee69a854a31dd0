import contextlib
import tomllib
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING

import click

from treegrade.cli.grade import grade_assignment
from treegrade.cli.new import create_course
from treegrade.cli.output import preload_kernels, say

if TYPE_CHECKING:
    from treegrade.grading.course.folder import Course

CLASS_SIZE = 30


@click.command()
@click.argument("folder", metavar="[DIR]", type=click.Path(path_type=Path), required=False)
def demo(folder: Path | None) -> None:
    """See the whole cycle on a simulated class of 30.

    Makes a course in DIR (by default, a new folder named demo), hands in and grades its core
    assignments, and writes their feedback, reports and grades.
    """
    preload_kernels()
    from treegrade.grading.course.compile import load
    from treegrade.web.feedback import write_feedback
    from treegrade.web.report import write_report

    unused = (Path("demo" if number == 1 else f"demo-{number}") for number in count(1))
    folder = folder or next(path for path in unused if not path.exists())
    course = create_course(folder)
    course.trust_own_work()
    plan = tomllib.loads((course.root / "checks" / "demo.toml").read_text(encoding="utf-8"))
    names, first = plan["assignments"], plan["assignments"][0]
    _hand_in(course, names)
    say(f"Made {folder}, where {CLASS_SIZE} simulated students have handed in the core lesson.")
    with contextlib.chdir(folder):
        for name in names:
            say()
            grade_assignment(course, name)
            assignment = load(course, name)
            write_feedback(course, assignment)
            write_report(course, assignment)
    say()
    page = f"{first}.html"
    say("Open these in a browser:")
    say(f"  What to reteach:       {folder / 'reports' / page}")
    say(f"  A student's feedback:  {folder / 'feedback' / 'sim04' / first / page}")
    commands = " or ".join(f"`treegrade {command} {plan[command]}`" for command in ("review", "live"))
    say(f"Next: change into {folder}, and try {commands}.")


def _hand_in(course: "Course", assignments: list[str]) -> None:
    from treegrade.grading.authoring.simulate import students
    from treegrade.lms.people import person
    from treegrade.lms.roster import Roster
    from treegrade.sandbox import folders

    simulated = list(students(CLASS_SIZE))
    roster = Roster.load(course)
    roster.enrol([person(student.name, login=student.id) for student in simulated])
    roster.save(course)
    for name in assignments:
        released = (course.release(name) / f"{name}.ipynb").read_bytes()
        for student in simulated:
            work = student.fill_in(course.root, name, released)
            if (name, student) == (assignments[0], simulated[-1]):
                work = work[: len(work) // 2]  # One upload is cut off, to show what is held.
            folders.write(course.submitted(name, student.id), {f"{name}.ipynb": work})
