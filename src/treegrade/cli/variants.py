import contextlib
import tempfile
from pathlib import Path
from statistics import fmean
from typing import TYPE_CHECKING

import click

from treegrade.cli.output import count, listing, locked, progress, say, shown
from treegrade.errors import UserError

if TYPE_CHECKING:
    from treegrade.grading.authoring.rehearsal import Rehearsal
    from treegrade.grading.authoring.variants import Fairness
    from treegrade.grading.course.folder import Course


@click.command()
@click.argument("assignment")
@click.option("--rebuild", is_flag=True, help="Choose the pool again with checks/ASSIGNMENT/variants.py.")
@click.option("--most", type=click.IntRange(2), metavar="N", help="Try only N variants.")
def variants(assignment: str, rebuild: bool, most: int | None) -> None:
    """Check that every student's data is fair.

    Shows what your solution, the right sample answers, a neighbour's answers and the best constant
    guess earn over the notebook's POOL. It runs your notebook here, once for each variant.
    """
    import matplotlib

    from treegrade.grading.authoring.rehearsal import Rehearsal
    from treegrade.grading.course.compile import compile_source
    from treegrade.grading.course.folder import Course
    from treegrade.sandbox import folders

    matplotlib.use("agg")  # A notebook that plots must not open windows.
    course = Course.open()
    name = course.find(assignment)
    rehearsal = Rehearsal(course.root, name, course.directory.source_directory)
    label = shown(rehearsal.path)
    with tempfile.TemporaryDirectory() as scratch, contextlib.chdir(scratch):
        folders.write(Path(scratch), compile_source(course, name).files)
        if rebuild:
            _rebuild(course, rehearsal, label)
        else:
            _measure(course, rehearsal, most)


def _rebuild(course: "Course", rehearsal: "Rehearsal", label: str) -> None:
    from treegrade.grading.authoring.variants import choose_pool, write_pool

    name, seeds = rehearsal.folder.name, choose_pool(rehearsal)
    if seeds == list(getattr(rehearsal.setup(), "POOL", [])):
        say(f"{label} already has these {count(len(seeds), 'variant')}.")
        return
    with locked(course):
        if course.handed_in(name):
            raise UserError(f"{name} has work handed in, whose data a new pool would change. Rebuild it next term.")
        write_pool(rehearsal, seeds)
    say(f"Wrote {count(len(seeds), 'variant')} to {label}. Every name now gets other data.")
    say(f"Next: `treegrade release {name}`, and replace any copy that you have handed out.")


def _measure(course: "Course", rehearsal: "Rehearsal", most: int | None) -> None:
    from treegrade.grading.authoring import samples
    from treegrade.grading.authoring.variants import Survey

    survey = Survey(rehearsal, samples.read(course.root, rehearsal.folder.name))
    names = rehearsal.some_names(most)
    for name in progress(names, len(names), "Trying"):
        survey.add(name)
    say(f"The share of each test's points that is earned, over {count(len(names), 'variant')}:")
    width = max(map(len, survey.found), default=0)
    say(f"  {'':{width}}  solution  worst right sample  neighbour  best guess")
    for test, found in survey.found.items():
        worst = min(map(fmean, found.samples.values()), default=None)
        shares = fmean(found.solution.values()), worst, fmean(found.copied) if found.copied else None, found.best_guess
        cells = ("-" if share is None else f"{share:.1%}" for share in shares)
        say(f"  {test:{width}}" + "".join(map(str.rjust, cells, (10, 20, 11, 12))))
    listing("Right answers that lose marks:", [line for pair in survey.found.items() for line in _losses(*pair, names)])
    if any(min(found.solution.values()) < 1 for found in survey.found.values()):
        raise SystemExit(1)


def _losses(test: str, found: "Fairness", names: list[str]) -> list[str]:
    lines = []
    for answer, credits in {"your solution": list(found.solution.values()), **found.samples}.items():
        if lost := [name for name, credit in zip(names, credits, strict=True) if credit < 1]:
            lines.append(f'{test}: {answer}, on {count(len(lost), "variant")}, such as NAME = "{lost[0]}"')
    return lines
