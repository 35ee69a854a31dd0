from collections import Counter, defaultdict
from contextlib import closing
from functools import partial
from typing import TYPE_CHECKING

import click

from treegrade.cli.output import count, listing, locked, preload_kernels, progress, say, shown, some

if TYPE_CHECKING:
    from treegrade.grading.batch import Batch
    from treegrade.grading.course.assignment import Assignment
    from treegrade.grading.course.folder import Course
    from treegrade.grading.gradebook.results import Result
    from treegrade.grading.marking.pipeline import Outcome


@click.command()
@click.argument("assignments", nargs=-1)
@click.option("--force", is_flag=True, help="Also grade work that has not changed.")
@click.option("--jobs", "-j", type=click.IntRange(min=1), help="How many to grade at once. [default: cores + 1]")
@click.option("--scheduler", metavar="ADDRESS", help="Grade on a Dask cluster that you trust.")
def grade(assignments: tuple[str, ...], force: bool, jobs: int | None, scheduler: str | None) -> None:
    """Grade what is new or changed in submitted/.

    With no ASSIGNMENTS, every assignment that has submissions. Marks go into the gradebook, and
    graded notebooks into autograded/. It is safe to stop at any moment, and to run again.
    """
    if not scheduler:
        preload_kernels()
    from treegrade.grading.course.folder import Course

    course = Course.open()
    names = [course.find(name) for name in assignments] or list(filter(course.handed_in, course.assignments()))
    if not any(map(course.handed_in, names)):
        folder = shown(course.submitted(names[0] if names else "ASSIGNMENT", "STUDENT"))
        say(f"Nothing is handed in yet. Run `treegrade collect`, or put each notebook in {folder}.")
        return
    with locked(course):
        waiting = [name for name in names if grade_assignment(course, name, force, jobs, scheduler)]
    say(f"Marks are in the gradebook, and graded notebooks in {course.directory.autograded_directory}/.")
    review = f"`treegrade review {waiting[0]}`, then " if waiting else ""
    say(f"Next: {review}`treegrade feedback`, `report` or `export` {(waiting or names)[0]}.")


def grade_assignment(
    course: "Course", name: str, force: bool = False, jobs: int | None = None, scheduler: str | None = None
) -> bool:
    """Grade and report. True if answers wait for review."""
    from treegrade.grading.batch import Batch
    from treegrade.grading.course.compile import load
    from treegrade.grading.gradebook import late
    from treegrade.grading.gradebook.results import results, shared_names
    from treegrade.grading.marking import checks

    assignment = load(course, name)
    batch = Batch(course, assignment, force)
    regrading = not batch.store.fingerprints.keys().isdisjoint(batch.pending)
    before = {r.student: r.automatic for r in results(course, assignment, check_files=False)} if regrading else {}
    if batch.pending:
        _run(course, assignment, batch, jobs, scheduler)
    else:
        _report_solution(course, assignment, None)
    attention = [
        f"{student}: {why}" for student, why in (batch.refused | batch.store.unfinished).items()
    ] + late.settle(course, assignment)
    if checks.has_unreleased_tests(course, assignment):
        attention.insert(0, f"source/ has changes that were not used. Run `treegrade release {name}`, then grade.")
    marked = results(course, assignment, check_files=False)

    scores = [result.score for result in marked if result.score is not None]
    statuses = Counter(result.status.replace("_", " ") for result in marked)
    mean = f"; mean {sum(scores) / len(scores):.1f} of {assignment.points:g} so far" if scores else ""
    tally = ", ".join(f"{number} {status}" for status, number in sorted(statuses.items()))
    say(f"{name}: ran {count(len(batch.pending), 'submission')}. Now {tally or 'none'}{mean}.")
    listing("Automatic marks that changed:", _changes(before, marked), most=None)
    listing("Needs your attention:", attention + _attention(marked, shared_names(course, name, marked)), most=40)
    return "needs review" in statuses


def _run(course: "Course", assignment: "Assignment", batch: "Batch", jobs: int | None, scheduler: str | None) -> None:
    from treegrade.grading.marking import checks, workers
    from treegrade.grading.marking.pipeline import grade_work

    solved = checks.solved_work(course, assignment)
    if scheduler:
        start = partial(workers.cluster, assignment, scheduler)
        with start() as team:
            outcome = team.submit(checks.INSTRUCTOR, solved).result() if solved else None
    else:
        start = partial(workers.local, assignment, min(jobs or workers.default_count(assignment), len(batch.pending)))
        # Run here, this also loads what the judge needs, once, before the workers fork.
        outcome = grade_work(assignment, checks.INSTRUCTOR, solved) if solved else None
    _report_solution(course, assignment, outcome)
    with closing(batch.run(start)) as graded:
        for _ in progress(graded, len(batch.pending), assignment.name):
            pass


def _report_solution(course: "Course", assignment: "Assignment", outcome: "Outcome | None") -> None:
    """Say which tests the solution fails: in this run or, without one, in the last."""
    from treegrade.grading.course import database
    from treegrade.grading.marking import checks

    key = f"solution/{assignment.name}"
    with course.db.begin() as db:
        if outcome:
            database.put_setting(db, key, checks.solution_failures(assignment, outcome))
        failures = database.setting(db, key) or []
    listing(
        f"{assignment.name}: your own solution fails these tests, so check them before you trust the marks:",
        failures,
    )


def _changes(before: dict[str, float | None], marked: list["Result"]) -> list[str]:
    return [
        f"{result.student}: {then:g} -> {'held' if now is None else format(now, 'g')}"
        for result in marked
        if (then := before.get(result.student)) is not None and (now := result.automatic) != then
    ]


def _attention(marked: list["Result"], shared: dict[str, list[str]]) -> list[str]:
    lines = [f"{result.student} is held: {result.reason}." for result in marked if result.status == "held"]
    doubts, written = defaultdict(list), 0
    for result in (result for result in marked if result.status == "needs_review"):
        for mark in (mark for mark in result.marks.values() if mark.waiting):
            if mark.auto_grade.earlier:
                doubts[f"{mark.question.id} changed after you marked it"].append(result.student)
            elif mark.auto_grade.review:
                doubts[f"{mark.question.id} needs your decision"].append(result.student)
            else:
                written += 1
    lines += [f"{what}: {some(students)}." for what, students in doubts.items()]
    lines += [
        f"{r.student} did not hand in {title}.ipynb." for r in marked for title, n in r.records.items() if n.absent
    ]
    lines += [f'The name "{name}" is on several: {some(students)}.' for name, students in shared.items()]
    if missing := [result.student for result in marked if result.status == "missing"]:
        lines.append(f"Nothing from {some(missing)}.")
    return lines + ([f"{count(written, 'written answer')} to mark."] if written else [])
