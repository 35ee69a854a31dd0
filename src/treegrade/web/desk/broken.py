"""A broken question: see who would gain and lose, then give full marks or drop it."""

from typing import Any, get_args

from flask import Blueprint, abort, redirect, request, url_for

from treegrade.grading.course.assignment import Assignment
from treegrade.grading.course.master import Question
from treegrade.grading.gradebook import decisions
from treegrade.grading.gradebook.adjustments import Remedy, Ruling, read_rulings
from treegrade.grading.gradebook.results import results
from treegrade.web.access import current_course
from treegrade.web.marked import released
from treegrade.web.render import render

REMEDIES: dict[str, Remedy | None] = {remedy: remedy for remedy in get_args(Remedy)} | {"undo": None}

blueprint = Blueprint("broken", __name__, url_prefix="/assignment/<name>/questions")


@blueprint.get("")
def questions(name: str) -> str:
    course = current_course()
    assignment = released(course, name)
    scored = [each for each in results(course, assignment, check_files=False) if each.has_scored_work]
    earned = {
        question: [marks for each in scored if (marks := each.marks[question.key].earned) is not None]
        for question in assignment.questions
    }
    return render("desk/questions.html", assignment=assignment, earned=earned, rulings=_rulings(assignment))


@blueprint.get("/<notebook>/<question_id>")
def page(name: str, notebook: str, question_id: str) -> str:
    course = current_course()
    assignment = released(course, name)
    question, everyone = (
        find_question(assignment, notebook, question_id),
        results(course, assignment, check_files=False),
    )
    ruling = _rulings(assignment).get(question.key)
    offered = ["undo"] if ruling else get_args(Remedy)
    return render(
        "desk/broken.html",
        assignment=assignment,
        question=question,
        ruling=ruling,
        previews={word: decisions.preview(assignment, everyone, question, REMEDIES[word]) for word in offered},
        unmarked=sum(result.status == "needs_review" for result in everyone),
        max_reason=decisions.MAX_REASON,
    )


@blueprint.post("/<notebook>/<question_id>")
def decide(name: str, notebook: str, question_id: str) -> Any:
    course = current_course()
    assignment = released(course, name)
    if (word := request.form["remedy"]) not in REMEDIES:
        abort(400, "Choose full marks, or a way to drop the question.")
    question = find_question(assignment, notebook, question_id)
    decisions.rule(course, assignment, question, REMEDIES[word], request.form.get("reason", ""))
    return redirect(url_for(".page", name=name, notebook=notebook, question_id=question_id), 303)


def find_question(assignment: Assignment, notebook: str, question_id: str) -> Question:
    found = (question for question in assignment.questions if question.key == (notebook, question_id))
    return next(found, None) or abort(404, f"{assignment.name} has no such question.")


def _rulings(assignment: Assignment) -> dict[tuple[str, str], Ruling]:
    with current_course().read() as db:
        return read_rulings(db, assignment.name)
