"""One page for the instructor: what the class did not understand."""

import statistics
from pathlib import Path

from treegrade.grading.course import database
from treegrade.grading.course.assignment import Assignment
from treegrade.grading.course.folder import Course
from treegrade.grading.gradebook.names import name_remarks
from treegrade.grading.gradebook.results import Result
from treegrade.web.graded_notebook import GradedNotebook, NotebookLayout
from treegrade.web.guide import guides
from treegrade.web.insight import Slip, lessons, standing
from treegrade.web.marked import graded_class, heading
from treegrade.web.render import render

BINS = 10
STRUGGLING = 0.5  # Of the points that are marked so far.


def write_report(
    course: Course, assignment: Assignment, path: Path | None = None, hide_names: bool = False
) -> tuple[Path, list[Slip]]:
    """Write the page, by default to reports/<assignment>.html. Returns its path and the things to reteach."""
    everyone = graded_class(course, assignment)
    scored = [result for result in everyone if result.score is not None]
    scores = [result.score or 0 for result in scored]
    layouts = {title: NotebookLayout(course, assignment, title) for title in assignment.masters}
    notebooks = {title: [GradedNotebook(layout, result) for result in scored] for title, layout in layouts.items()}
    guide = guides(course, assignment)
    standings = [standing(q, notebooks[q.notebook], guide[q.key]) for q in assignment.questions]
    reteach = lessons(standings)
    with course.db.begin() as db:
        failures = database.setting(db, f"solution/{assignment.name}") or []
    page = render(
        "report.html",
        assignment=assignment,
        heading=heading(*assignment.masters.values()) if len(assignment.masters) == 1 else assignment.name,
        hide_names=hide_names,
        lessons=reteach,
        standings=standings,
        doubts=[(each.question, doubts) for each in standings if (doubts := each.doubts())],
        solution_failures=failures,
        scores=scores,
        median=statistics.median(scores),
        mean=statistics.mean(scores),
        bins=_histogram(scores, assignment.points),
        missing=[result for result in everyone if result.status == "missing"],
        held=[result for result in everyone if result.status == "held"],
        struggling=_struggling(scored),
        shared=name_remarks(course, assignment, everyone).shared,
        labels={result.student: _label(result) for result in everyone},
    )
    path = path or course.root / "reports" / f"{assignment.name}.html"
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(page.encode(errors="replace"))
    return path, reteach


def _label(result: Result) -> str:
    return f"{result.full_name} ({result.student})" if result.full_name else result.student


def _histogram(scores: list[float], points: float) -> list[int]:
    counts = [0] * BINS
    for score in scores:
        counts[min(int(round(BINS * score / points, 6)), BINS - 1) if points else 0] += 1
    return counts


def _struggling(scored: list[Result]) -> list[tuple[Result, float, float]]:
    """Each with their marks and the points that those are out of. Being late is not struggling."""
    found = []
    for result in scored:
        marks = [mark for mark in result.marks.values() if mark.score is not None]
        earned, points = sum(mark.score or 0 for mark in marks), sum(mark.question.points for mark in marks)
        if earned < STRUGGLING * points:
            found.append((result, earned, points))
    return sorted(found, key=lambda entry: entry[1] / entry[2])
