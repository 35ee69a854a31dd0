"""One student: their marks, attempts and recurring mistakes, and what the instructor can change for them."""

import contextlib
import io
import zipfile
from collections import defaultdict
from collections.abc import Iterable
from functools import partial
from typing import Any

from flask import Blueprint, Response, abort, redirect, request, send_file, url_for

from treegrade.errors import UserError
from treegrade.grading.course.assignment import Assignment
from treegrade.grading.course.folder import Course
from treegrade.grading.gradebook import decisions, late
from treegrade.grading.gradebook.adjustments import WHOLE, read_overrides
from treegrade.grading.gradebook.due import DueDates, set_extension
from treegrade.grading.gradebook.manual import given_by
from treegrade.grading.gradebook.results import Grade, Result, results
from treegrade.grading.gradebook.scores import Score
from treegrade.grading.repair.submitted import read_work
from treegrade.judge.verdict import NOT_ANSWERED
from treegrade.lms import attempts
from treegrade.lms.people import Person
from treegrade.lms.roster import read_people
from treegrade.web import prose
from treegrade.web.access import current_course
from treegrade.web.advice import may_have_mistake
from treegrade.web.desk import jobs
from treegrade.web.desk.broken import find_question
from treegrade.web.desk.runs import both_runs
from treegrade.web.desk.state import has_work
from treegrade.web.feedback import own_pages
from treegrade.web.graded_notebook import GradedNotebook, NotebookLayout, computed
from treegrade.web.marked import released
from treegrade.web.render import render

# A feedback page has its styles inside it, and runs nothing.
FEEDBACK_POLICY = "default-src 'none'; style-src 'unsafe-inline'; img-src data:; frame-ancestors 'none'; sandbox"
UNNAMED = (NOT_ANSWERED, "AssertionError", "Partly right", "Failed the test")  # These say only that marks were lost.

blueprint = Blueprint("student", __name__, url_prefix="/student/<student>")


@blueprint.get("")
@blueprint.get("/<name>")
def page(student: str, name: str | None = None) -> str:
    course, person, work = current_course(), _person(student), {}
    name = name and course.find(name)
    for each in (each for each in course.assignments() if each == name or has_work(course, each)):
        with contextlib.suppress(*[] if each == name else [UserError]):  # The overview says what needs repair.
            work[each] = (assignment := released(course, each)), _result(assignment, student)
    name = name or max(work, key=lambda each: _urgency(work[each][1]), default=None)
    return render(
        "desk/student.html",
        person=person,
        work=work,
        others=[each for each in course.assignments() if each not in work],
        recurring=recurring_mistakes(work.values()),
        chosen=name and _details(course, *work[name]),
        max_reason=decisions.MAX_REASON,
        as_prose=prose.text,
        score_of=Score.of,
        computed=computed,
    )


def _urgency(result: Result) -> tuple[bool, bool, str]:
    """The page opens at work that is unfinished, or else at the latest."""
    return result.status in ("held", "needs_review"), result.status != "missing", str(result.timestamp or "")


def _details(course: Course, assignment: Assignment, result: Result) -> dict[str, Any]:
    name, student = assignment.name, result.student
    graded = {title: GradedNotebook(NotebookLayout(course, assignment, title), result) for title in assignment.masters}
    try:
        dates, problem = DueDates(course, name), ""
    except UserError as error:
        dates, problem = None, str(error)
    with course.read() as db:
        whole_override = read_overrides(db, name).get((student, *WHOLE))
    return {
        "assignment": assignment,
        "whole_override": whole_override,
        "result": result,
        "answers": {key: _answer(graded[key[0]], grade) for key, grade in result.marks.items()},
        "given_by": given_by(course, name, student),
        "attempts": attempts.kept(course, name, student),
        "installed": attempts.installed(course, name, student),
        "dates": dates,
        "dates_problem": problem,
    }


def _answer(graded: GradedNotebook, grade: Grade) -> list[Any]:
    return [] if graded.covers_notebook(grade.question) else graded.for_marker(graded.answer_cells(grade.question), str)


def recurring_mistakes(work: Iterable[tuple[Assignment, Result]]) -> dict[str, list[tuple[str, Grade]]]:
    """The named mistakes that a student made in more than one answer, commonest first, with each one's assignment."""
    found: dict[str, dict[object, tuple[str, Grade]]] = defaultdict(dict)
    for assignment, result in work:
        for grade in filter(may_have_mistake, result.marks.values() if result.score is not None else ()):
            if (mistake := grade.auto_grade.mistake) and mistake not in UNNAMED:
                answer = grade.auto_grade.cause or (grade.question.answer_cells or (grade.question.id,))[-1]
                found[mistake].setdefault((assignment.name, grade.question.notebook, answer), (assignment.name, grade))
    ranked = sorted(found.items(), key=lambda item: -len(item[1]))
    return {mistake: list(places.values()) for mistake, places in ranked if len(places) > 1}


@blueprint.get("/<name>/runs")
def runs(student: str, name: str) -> str:
    course, person = current_course(), _person(student)
    assignment = released(course, name)
    result = _result(assignment, student)
    notebooks = {
        title: both_runs(GradedNotebook(NotebookLayout(course, assignment, title), result))
        for title in assignment.masters
    }
    return render("desk/runs.html", person=person, assignment=assignment, result=result, notebooks=notebooks)


@blueprint.get("/<name>/feedback/<title>")
def feedback(student: str, name: str, title: str) -> Response:
    course = current_course()
    assignment = released(course, name)
    result = _result(assignment, _person(student).id)
    if result.score is None or title not in assignment.masters:
        abort(404, "There is no feedback for this work yet.")
    page = own_pages(course, assignment, result)[f"{title}.html"]
    return Response(page, headers={"Content-Security-Policy": FEEDBACK_POLICY})


@blueprint.get("/<name>/files")
@blueprint.get("/<name>/files/<int:number>")
def files(student: str, name: str, number: int | None = None) -> Response:
    """An attempt or, with no number, what is in submitted/."""
    course, student = current_course(), _person(student).id
    name = course.find(name)
    work = read_work(course, name, student) if number is None else _attempt(name, student, number).work()
    if not work.files:
        abort(404, f"There are no files: {work.problem or 'nothing was handed in'}.")
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w", zipfile.ZIP_DEFLATED) as archive:
        for path, data in work.files.items():
            archive.writestr(path.encode(errors="replace").decode(), data)
    content.seek(0)
    return send_file(content, as_attachment=True, download_name=f"{student}-{name}-{number or 'latest'}.zip")


@blueprint.post("/<name>/attempt")
def choose_attempt(student: str, name: str) -> Any:
    course = current_course()
    attempt = _attempt(name := course.find(name), _person(student).id, request.form.get("number", 0, int))
    tasks: list[jobs.Task] = [partial(_install, course, attempt), ["grade", "--", name]]
    jobs.start(course, jobs.Job(name, "grade", f"Grading attempt {attempt.number} of {student}", tasks))
    return redirect(url_for("week.page", name=name), 303)


def _install(course: Course, attempt: attempts.Attempt) -> None:
    with course.lock():
        attempts.install(course, attempt, preferred=True, by_hand=True)


@blueprint.post("/<name>/extension")
def extend(student: str, name: str) -> dict[str, Any]:
    course = current_course()
    assignment = released(course, name)
    set_extension(
        course, assignment.name, _person(student).id, None if "remove" in request.form else request.form["until"]
    )
    late.settle(course, assignment, student)
    return {}


@blueprint.post("/<name>/override/<notebook>/<question_id>")
def override(student: str, name: str, notebook: str, question_id: str) -> dict[str, Any]:
    course = current_course()
    assignment = released(course, name)
    question, result = find_question(assignment, notebook, question_id), _result(assignment, _person(student).id)
    if "take-back" in request.form:
        decisions.take_back(course, assignment, student, question)
        return {}
    grade = result.marks.get(question.key) or abort(409, "This work has not been graded yet. Grade it first.")
    if request.form["answer"] != grade.auto_grade.answer_digest:
        abort(409, "This answer was handed in again since you opened the page. Reload the page to see it.")
    decisions.override(course, assignment, student, grade, _typed_marks(), request.form.get("reason", ""))
    return {}


@blueprint.post("/<name>/override")
def mark_missing(student: str, name: str) -> dict[str, Any]:
    course = current_course()
    assignment = released(course, name)
    result = _result(assignment, _person(student).id)
    if "take-back" in request.form:
        decisions.take_back(course, assignment, student, None)
    elif result.status == "missing" or result.override:
        decisions.mark_missing(course, assignment, student, _typed_marks(), request.form.get("reason", ""))
    else:
        abort(409, "Work was handed in since you opened the page. Reload the page to see it.")
    return {}


def _typed_marks() -> float:
    marks = request.form.get("marks", type=float)
    return abort(400, "Type the mark as a number, such as 1.5.") if marks is None else marks


def _person(student: str) -> Person:
    return read_people(current_course()).get(student) or abort(404, "This course has no such student.")


def _result(assignment: Assignment, student: str) -> Result:
    return next(iter(results(current_course(), assignment, students=[student])), Result(student))


def _attempt(name: str, student: str, number: int) -> attempts.Attempt:
    found = (attempt for attempt in attempts.kept(current_course(), name, student) if attempt.number == number)
    return next(found, None) or abort(404, "There is no such attempt.")
