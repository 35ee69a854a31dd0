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
    from treegrade.grading.gradebook.names import NameRemarks
    from treegrade.grading.gradebook.results import Grade, Result


NAMED = 100
WRITTEN, UNACCEPTED = "written", "unaccepted"


@click.command()
@click.argument("assignments", nargs=-1)
@click.option("--force", is_flag=True, help="Also grade work that has not changed.")
@click.option("--jobs", "-j", type=click.IntRange(min=1), help="How many to grade at once. [default: cores + 1]")
@click.option("--scheduler", metavar="ADDRESS", help="Grade on a Dask cluster that you trust.")
@click.option("--accept", is_flag=True, help="Let the marks stand on tests that your own solution fails.")
def grade(assignments: tuple[str, ...], force: bool, jobs: int | None, scheduler: str | None, accept: bool) -> None:
    """Grade what is new or changed in submitted/.

    With no ASSIGNMENTS, every assignment that has submissions. Marks go into the gradebook, and
    graded notebooks into autograded/. It is safe to stop at any moment, and to run again.
    """
    if not scheduler:
        preload_kernels()
    from treegrade.grading.course.folder import Course
    from treegrade.lms.api.address import remembered

    course = Course.open()
    names = [course.find(name) for name in assignments] or list(filter(course.handed_in, course.assignments()))
    if not any(map(course.handed_in, names)):
        folder = shown(course.submitted(names[0] if names else "ASSIGNMENT", "STUDENT"))
        say(f"Nothing is handed in yet. Run `treegrade collect`, or put each notebook in {folder}.")
        return
    with locked(course):
        waiting = [name for name in names if grade_assignment(course, name, force, jobs, scheduler, accept)]
    say(f"Marks are in the gradebook, and graded notebooks in {course.directory.autograded_directory}/.")
    review = f"`treegrade review {waiting[0]}`, then " if waiting else ""
    name = (waiting or names)[0]
    say(f"Next: {review}`treegrade feedback`, `report` or `{'send' if remembered(course, name) else 'export'}` {name}.")


def grade_assignment(
    course: "Course",
    name: str,
    force: bool = False,
    jobs: int | None = None,
    scheduler: str | None = None,
    accept: bool = False,
) -> bool:
    """Grade and report. True if answers wait for review."""
    from treegrade.grading.batch import Batch
    from treegrade.grading.course.compile import load
    from treegrade.grading.gradebook import late, solution
    from treegrade.grading.gradebook.names import name_remarks
    from treegrade.grading.gradebook.results import results
    from treegrade.grading.marking import validation

    assignment = load(course, name)
    batch = Batch(course, assignment, force)
    regrading = not batch.store.fingerprints.keys().isdisjoint(batch.pending)
    before = {r.student: r.automatic for r in results(course, assignment, check_files=False)} if regrading else {}
    if batch.pending:
        _run(course, assignment, batch, jobs, scheduler)
    if accept:
        say(f"{name}: accepted {count(solution.accept(course, assignment), 'mark')} on tests that your solution fails.")
    listing(f"{name}: your own solution fails these tests:", solution.failures(course, name))
    attention = [
        f"{student}: {why}" for student, why in (batch.refused | batch.store.unfinished).items()
    ] + late.settle(course, assignment)
    if validation.has_unreleased_tests(course, assignment):
        attention.insert(0, f"source/ has changes that were not used. Run `treegrade release {name}`, then grade.")
    marked = results(course, assignment, check_files=False)

    scores = [result.score for result in marked if result.score is not None]
    statuses = Counter(result.status.replace("_", " ") for result in marked)
    mean = f"; mean {sum(scores) / len(scores):.1f} of {assignment.points:g} so far" if scores else ""
    tally = ", ".join(f"{number} {status}" for status, number in sorted(statuses.items()))
    say(f"{name}: ran {count(len(batch.pending), 'submission')}. Now {tally or 'none'}{mean}.")
    listing("Automatic marks that changed:", _changes(before, marked), most=None)
    listing(
        "Needs your attention:",
        attention + _held(marked) + _names(name_remarks(course, assignment, marked)) + _waiting(name, marked),
        most=60,
    )
    listing("To mark these here, install or allow what they need, then grade again:", _needs(marked), most=20)
    return "needs review" in statuses


def _run(course: "Course", assignment: "Assignment", batch: "Batch", jobs: int | None, scheduler: str | None) -> None:
    from treegrade.grading.gradebook.solution import record_solution
    from treegrade.grading.marking import validation, workers
    from treegrade.grading.marking.pipeline import grade_work
    from treegrade.grading.marking.signature import trusted

    solved, own = validation.solved_work(course, assignment), trusted(assignment)
    if scheduler:
        start = partial(workers.cluster, assignment, scheduler)
        with start() as team:
            outcome = team.submit(validation.INSTRUCTOR, solved).result() if solved else None
    else:
        start = partial(workers.local, assignment, min(jobs or workers.default_count(assignment), len(batch.pending)))
        # Running the solution here also loads the judge's libraries once, before the workers fork.
        outcome = grade_work(own, validation.INSTRUCTOR, solved) if solved else None
    if outcome:
        record_solution(course, assignment, outcome)
    with closing(batch.run(start)) as graded:
        for _ in progress(graded, len(batch.pending), assignment.name):
            pass


def _changes(before: dict[str, float | None], marked: list["Result"]) -> list[str]:
    return [
        f"{result.student}: {then:g} -> {'held' if now is None else format(now, 'g')}"
        for result in marked
        if (then := before.get(result.student)) is not None and (now := result.automatic) != then
    ]


def _held(marked: list["Result"]) -> list[str]:
    lines = [f"{result.student} is held: {result.reason}." for result in marked if result.status == "held"]
    return lines + [
        f"{result.student} did not hand in {title}.ipynb."
        for result in marked
        for title, record in result.records.items()
        if record.absent
    ]


def _names(remarks: "NameRemarks") -> list[str]:
    foreign = [f'{student} ("{name}")' for student, name in remarks.foreign.items()]
    lines = [f"Worked with an empty name: {some(remarks.empty, NAMED)}."] if remarks.empty else []
    lines += [f"Worked under a name that is not theirs: {some(foreign, NAMED)}."] if foreign else []
    return lines + [f'The name "{name}" is on several: {some(who)}.' for name, who in remarks.shared.items()]


def _waiting(name: str, marked: list["Result"]) -> list[str]:
    reasons = defaultdict(list)
    for result in (result for result in marked if result.status == "needs_review"):
        for grade in (grade for grade in result.marks.values() if grade.waiting):
            reasons[_why_it_waits(grade)].append(result.student)
    written, unaccepted = len(reasons.pop(WRITTEN, [])), len(reasons.pop(UNACCEPTED, []))
    lines = [f"{reason}: {some(students)}." for reason, students in reasons.items()]
    if unaccepted:
        advice = f"Correct the tests, or let those marks stand: `treegrade grade {name} --accept`."
        lines.append(f"On the tests that your solution fails, {count(unaccepted, 'lost mark')} must wait. {advice}")
    if missing := [result.student for result in marked if result.status == "missing"]:
        lines.append(f"Nothing from {some(missing)}.")
    return lines + ([f"{count(written, 'written answer')} to mark."] if written else [])


def _why_it_waits(grade: "Grade") -> str:
    from treegrade.grading.gradebook.solution import SOLUTION_FAILS

    found, question = grade.auto_grade, grade.question.id
    if found.earlier:
        return f"{question} changed after you marked it"
    if found.runs:
        return f"{question} ran differently on their machine"
    if found.review == SOLUTION_FAILS:
        return UNACCEPTED
    return f"{question} needs your decision" if found.review else WRITTEN


def _needs(marked: list["Result"]) -> list[str]:
    students: dict[str, dict[str, None]] = defaultdict(dict)
    for result in marked:
        for grade in (grade for grade in result.marks.values() if grade.auto_grade.needs and grade.manual is None):
            students[grade.auto_grade.needs][result.student] = None
    return [f"For {some(list(who))}, {need}." for need, who in students.items()]
