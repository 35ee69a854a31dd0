"""The pages that markers open."""

import secrets
from typing import Any

from flask import Blueprint, redirect, request

from treegrade.grading.gradebook.answers import graded_assignments
from treegrade.grading.gradebook.hand_marking import MAX_COMMENT
from treegrade.grading.gradebook.markers import INSTRUCTOR, markers
from treegrade.web import prose
from treegrade.web.access import current_course, for_markers
from treegrade.web.render import render
from treegrade.web.review.batches import VIEWS, Batches, Filter
from treegrade.web.review.claims import IDLE_MINUTES
from treegrade.web.review.context import Context

blueprint = Blueprint("review", __name__, url_prefix="/review")


@blueprint.get("")
@for_markers
def index() -> str:
    course = current_course()
    known = course.assignments()
    return render("review/index.html", names=[name for name in graded_assignments(course) if name in known])


@blueprint.get("/<assignment>/left")
@for_markers
def left(assignment: str) -> dict[str, int]:
    """How many answers are left to mark.

    The list of assignments fetches each count separately, so it opens at once however many there are.
    """
    return {"left": sum(own for own, _ in Context(assignment).agenda().values())}


@blueprint.get("/<assignment>/", strict_slashes=False)
@for_markers
def start(assignment: str) -> Any:
    context = Context(assignment)
    agenda = context.agenda()
    if not agenda:
        return render("review/nothing.html", assignment=context.assignment, held=len(context.overview.held))
    return redirect(context.address(max(agenda, key=lambda question: bool(agenda[question][0]))))


@blueprint.get("/<assignment>/<notebook>/<question>")
@for_markers
def answers(assignment: str, notebook: str, question: str) -> str:
    context, wanted, page_id = Context(assignment), Filter.read(request.args), secrets.token_hex(8)
    asked = context.question(notebook, question)
    batches, guide = Batches(context, asked), context.guide(asked)
    source_changed = batches.marking.rubric().source != guide.rubric.strip()
    return render(
        "review/question.html",
        assignment=context.assignment,
        question=asked,
        address=context.address,
        agenda=context.agenda(),
        held=len(context.overview.held),
        flagged=sum(entry.flagged for entry in context.visible(asked)),
        guide=guide,
        new_source=prose.text(guide.rubric) if source_changed else "",
        views=VIEWS,
        wanted=wanted,
        markers=[INSTRUCTOR, *markers(context.course)],
        page_id=page_id,
        batch=batches.next(page_id, wanted),
        max_comment=MAX_COMMENT,
        idle_minutes=IDLE_MINUTES,
    )


@blueprint.get("/<assignment>/<notebook>/<question>/notebook/<answer>")
@for_markers
def whole_notebook(assignment: str, notebook: str, question: str, answer: str) -> str:
    context = Context(assignment)
    shown = Batches(context, context.question(notebook, question)).anonymous(answer)
    cells = [(cell, shown.masked([cell])) for cell in shown.graded.notebook.cells]
    return render("review/notebook.html", shown=[(cell, parts) for cell, parts in cells if parts])
