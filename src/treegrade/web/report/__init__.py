"""One page for the instructor: what the class did not understand. It is a page of the desk, and also a file."""

import base64
import hashlib
import io
import statistics
from collections import defaultdict
from functools import partial
from pathlib import Path
from typing import Any

from flask import Blueprint, Response, request, send_file

from treegrade.errors import UserError
from treegrade.grading.course.assignment import Assignment
from treegrade.grading.course.folder import Course
from treegrade.grading.course.master import Question
from treegrade.grading.gradebook import rubric, solution
from treegrade.grading.gradebook.manual import HandMarked, given_by
from treegrade.grading.gradebook.names import name_remarks
from treegrade.grading.gradebook.results import Result, results
from treegrade.web.access import current_course
from treegrade.web.graded_notebook import GradedNotebook, NotebookLayout
from treegrade.web.guide import guide
from treegrade.web.lookalike import find_pairs
from treegrade.web.marked import graded_class, heading, released
from treegrade.web.names import class_mask
from treegrade.web.render import STATIC, render
from treegrade.web.report.diagnosis import Diagnosis, diagnose
from treegrade.web.report.insight import CommonMistake, GradedAnswer, QuestionSummary, marks_of, to_reteach

BINS = 10
STRUGGLING = 0.5  # Of the points that are marked so far.

blueprint = Blueprint("report", __name__, url_prefix="/report/<assignment>")


class Report:
    def __init__(self, course: Course, assignment: Assignment, everyone: list[Result]) -> None:
        self.course, self.assignment, self.everyone = course, assignment, everyone
        self.scored = [result for result in everyone if result.has_scored_work]
        if not self.scored:
            raise UserError(f"No work in {assignment.name} has a score, so there is nothing to report.")
        self.scores = [result.score or 0 for result in self.scored]
        self.mask = class_mask(course, assignment, (result.typed_name for result in everyone))
        self._own_words = "\n".join(
            [content.decode(errors="replace") for content in assignment.checks.values()]
            + [source for master in assignment.masters.values() for source in master.sources.values()]
        )
        layouts = {title: NotebookLayout(course, assignment, title) for title in assignment.masters}
        notebooks = {title: [GradedNotebook(layout, each) for each in self.scored] for title, layout in layouts.items()}
        by_hand = given_by(course, assignment.name)
        self.summaries = [self._summary(q, notebooks[q.notebook], by_hand) for q in assignment.questions]
        self.reteach = to_reteach(self.summaries)

    def _summary(
        self, question: Question, notebooks: list[GradedNotebook], by_hand: dict[str, HandMarked]
    ) -> QuestionSummary:
        with self.course.read() as db:
            lines = rubric.load(db, self.assignment.name, question)
        grades = [each.result.marks[question.key] for each in notebooks]
        summary = QuestionSummary(
            question, list(map(GradedAnswer, notebooks, grades, map(marks_of, grades), self.scores))
        )

        def diagnosis_of(attempt: GradedAnswer) -> list[Diagnosis]:
            return diagnose(attempt.graded, attempt.grade, lines, by_hand)

        summary.find_mistakes(diagnosis_of, self._mask_unless_instructors)
        return summary

    def _mask_unless_instructors(self, text: str) -> str:
        """Mask names, unless the instructor wrote the text.

        A student called Max must not blank out a mistake named "Max is too large".
        """
        return text if text in self._own_words else self.mask(text)

    def values(self) -> dict[str, Any]:
        """For the template."""
        assignment, masters = self.assignment, self.assignment.masters
        doubts = ((each.question, each.doubts(self.mask)) for each in self.summaries if not each.remedy)
        return {
            "assignment": assignment,
            "heading": heading(*masters.values()) if len(masters) == 1 else assignment.name,
            "mask": self.mask,
            "guide": partial(guide, self.course, assignment),
            "reteach": self.reteach,
            "summaries": self.summaries,
            "doubts": [(question, reasons) for question, reasons in doubts if reasons],
            "solution_failures": solution.failures(self.course, assignment.name),
            "scores": self.scores,
            "median": statistics.median(self.scores),
            "mean": statistics.fmean(self.scores),
            "bins": _histogram(self.scores, assignment.points),
            "missing": [result for result in self.everyone if result.status == "missing" or result.override],
            "held": [result for result in self.everyone if result.status == "held"],
            "struggling": _struggling(self.summaries),
            "typed": name_remarks(self.course, assignment, self.everyone),
            "labels": {result.student: _label(result) for result in self.everyone},
        }

    def as_file(self, hide_names: bool) -> bytes:
        """One page that needs no other file and no network."""
        script = (STATIC / "report.js").read_text(encoding="utf-8")
        digest = base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
        pairs = find_pairs(self.course, self.assignment, self.everyone)
        more = {"hide_names": hide_names, "pairs": pairs, "script": script, "script_digest": digest}
        return render("report/file.html", **self.values(), **more).encode(errors="replace")


def write_report(
    course: Course, assignment: Assignment, path: Path | None = None, hide_names: bool = False
) -> tuple[Path, list[CommonMistake]]:
    """Write the page, by default to reports/<assignment>.html. Returns its path and the things to reteach."""
    report = Report(course, assignment, graded_class(course, assignment))
    page = report.as_file(hide_names)
    path = path or course.root / "reports" / f"{assignment.name}.html"
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(page)
    return path, report.reteach


@blueprint.get("")
def page(assignment: str) -> str:
    course = current_course()
    graded = released(course, assignment)
    everyone = results(course, graded, check_files=False)
    if not any(result.has_scored_work for result in everyone):
        return render("report/empty.html", assignment=graded)
    return render("report/page.html", **Report(course, graded, everyone).values())


@blueprint.get("/download")
def download(assignment: str) -> Response:
    course = current_course()
    graded = released(course, assignment)
    content = Report(course, graded, graded_class(course, graded)).as_file("hide-names" in request.args)
    return send_file(io.BytesIO(content), "text/html", as_attachment=True, download_name=f"{graded.name}-report.html")


def _label(result: Result) -> str:
    return f"{result.full_name} ({result.student})" if result.full_name else result.student


def _histogram(scores: list[float], points: float) -> list[int]:
    counts = [0] * BINS
    for score in scores:
        counts[min(int(round(BINS * score / points, 6)), BINS - 1) if points else 0] += 1
    return counts


def _struggling(summaries: list[QuestionSummary]) -> list[tuple[str, float, float]]:
    """Each student with their marks and what those are out of. Lateness and broken questions do not count."""
    earned: dict[str, float] = defaultdict(float)
    points: dict[str, float] = defaultdict(float)
    for summary in (summary for summary in summaries if not summary.remedy):
        for attempt in summary.marked:
            earned[attempt.graded.result.student] += attempt.marks or 0
            points[attempt.graded.result.student] += summary.question.points
    found = [(student, earned[student], own) for student, own in points.items() if earned[student] < STRUGGLING * own]
    return sorted(found, key=lambda entry: entry[1] / entry[2])
