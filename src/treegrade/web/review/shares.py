"""The page where the instructor divides an assignment among the markers, and sees how far each has got."""

from collections import defaultdict
from typing import Any

from flask import Blueprint, abort, redirect, request, url_for

from treegrade.grading.gradebook import shares
from treegrade.grading.gradebook.markers import INSTRUCTOR, markers
from treegrade.web.render import render
from treegrade.web.review.context import Context

blueprint = Blueprint("shares", __name__, url_prefix="/review/<assignment>/shares")


@blueprint.get("")
def page(assignment: str) -> str:
    context = Context(assignment)
    questions = [q for q in context.assignment.questions if q.written or q in context.overview.questions]
    students = {entry.student for entries in context.overview.questions.values() for entry in entries}
    found = {*context.sections.values(), *(context.sections.get(student, "") for student in students)}
    sections = sorted(found, key=lambda section: (not section, section))
    given: dict[Any, dict[str, list[float]]] = defaultdict(lambda: defaultdict(list))
    for question, entries in context.overview.questions.items():
        for answer in context.marking(question).answers([e.id for e in entries if not e.waiting]).values():
            if answer.manual.marker and answer.manual.marks is not None:
                given[question][answer.manual.marker].append(answer.manual.marks)
    return render(
        "review/shares.html",
        assignment=context.assignment,
        shares=context.shares,
        markers=[INSTRUCTOR, *markers(context.course)],
        questions={shares.question_key(question): question for question in questions},
        sections=sections if any(sections) else [],
        agenda=context.agenda(),
        given=given,
        address=context.address,
    )


@blueprint.post("")
def save(assignment: str) -> Any:
    context, way = Context(assignment), request.form.get("way")
    if way not in shares.WAYS:
        abort(400, "Choose how the answers are shared.")
    ticked = {name.removeprefix(f"{way}:"): names for name, names in request.form.lists() if name.startswith(f"{way}:")}
    shares.store(context.course, context.assignment.name, shares.Shares(way, ticked))
    return redirect(url_for(".page", assignment=assignment, saved=1))
