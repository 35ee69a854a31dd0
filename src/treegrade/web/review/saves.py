"""The requests that the marking page's script makes. Each sends and receives JSON."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

from flask import Blueprint, abort, request

from treegrade.grading.course.master import Question
from treegrade.grading.gradebook.hand_marking import Edit, StaleEdit, UndoRecord
from treegrade.grading.gradebook.mirror import mirror
from treegrade.grading.gradebook.rubric import Line, Rubric
from treegrade.web.access import for_markers
from treegrade.web.render import number, render
from treegrade.web.review.batches import MOST, Batches, Filter, Reply
from treegrade.web.review.cards import rubric_state, state
from treegrade.web.review.context import Context
from treegrade.web.review.credit import plan

blueprint = Blueprint("marking", __name__, url_prefix="/review/<assignment>")
NUMBER = (int, float)
EDIT_FIELDS: dict[str, Any] = {"marks": NUMBER, "add_line": int, "remove_line": int}
EDIT_FIELDS |= {"comment": str, "add_comment": str, "flag": str}


@blueprint.errorhandler(StaleEdit)
def explain_stale_rubric(error: StaleEdit) -> tuple[Reply, int]:
    return {"error": "Someone else has changed this rubric line since you saw it. Look at it again."}, 409


@blueprint.post("/<notebook>/<question>/cards")
@for_markers
def cards(assignment: str, notebook: str, question: str) -> Reply:
    context = Context(assignment)
    batches = Batches(context, context.question(notebook, question))
    if (groups := _field("groups", list)) is not None:
        return batches.again([_ids(group) for group in groups])
    page_id, shown = _field("page", str) or "", set(_ids(_field("shown", list)))
    return batches.next(page_id, Filter.read(request.args), shown, bool(_field("take_over", bool)))


@blueprint.post("/<notebook>/<question>/marks")
@for_markers
def marks(assignment: str, notebook: str, question: str) -> Reply:
    context, seen = Context(assignment), _field("seen", dict) or abort(400, "The request names no answer.")
    asked = context.question(notebook, question)
    marking, edit = context.marking(asked), Edit(**{name: _field(name, kind) for name, kind in EDIT_FIELDS.items()})
    context.check_share(asked, marking.answers(list(seen)).values())
    try:
        change = marking.give(seen, edit, context.user.name)
    except StaleEdit:
        abort(409, _what_changed(context, asked, seen))
    _remember(context, asked, change)
    gone = context.memory.claims.renew(_field("page", str) or "") - set(seen)
    return _states(context, asked, list(seen)) | {"gone": list(gone)}


def _what_changed(context: Context, question: Question, seen: dict[str, str]) -> str:
    answers = context.marking(question).answers(list(seen)).values()
    other = next((answer.manual for answer in answers if answer.version != seen[answer.id]), None)
    if other and other.marker and other.marks is not None:
        who = f"{other.marker}, in another window," if other.marker == context.user.name else other.marker
        return f"{who} gave this answer {number(other.marks)} after your page loaded it."
    return "This answer was handed in again, or changed elsewhere, after your page loaded it."


def _remember(context: Context, question: Question, change: UndoRecord) -> None:
    """A request that `amends` the last one, as 1.5 does 1, is undone with it."""
    history = context.history(_field("tab", str) or "")
    last = history[-1][0][1] if history else UndoRecord()
    if _field("amends", bool) and change.before and last.before.keys() == change.before.keys():
        last.versions = change.versions
    elif change.before or change.rubrics:
        history.append([(question, change)])


@blueprint.post("/<notebook>/<question>/states")
@for_markers
def states(assignment: str, notebook: str, question: str) -> Reply:
    context = Context(assignment)
    return _states(context, context.question(notebook, question), _ids(_field("shown", list)))


def _states(context: Context, question: Question, ids: list[str]) -> Reply:
    marking = context.marking(question)
    rubric, answers = marking.rubric(), marking.answers(ids).values()
    own = [answer for answer in answers if context.may_see(question, answer.student)]
    return {
        "answers": {answer.id: {"version": answer.version, **state(answer, rubric)} for answer in own},
        "rubric": rubric_state(rubric),
    }


@blueprint.post("/<notebook>/<question>/rubric")
@for_markers
def edit_rubric(assignment: str, notebook: str, question: str) -> Reply:
    context = Context(assignment)
    asked = context.question(notebook, question)
    if not (context.user.is_instructor or context.visible(asked)):
        abort(403, "This question is not in your share.")
    change = context.marking(asked).edit_rubric(_rubric_edit(context), context.user.name)
    _remember(context, asked, change)
    mirror(context.course, context.assignment)
    return _states(context, asked, _ids(_field("shown", list)))


def _rubric_edit(context: Context) -> Callable[[Rubric], Rubric]:
    """Read an edit of the rubric.

    `was` has the text and deduction that the marker saw, so that one edit cannot overwrite another.
    """
    position, was, user = _field("position", (int, str)), _field("was", list), context.user
    text, deduction = _field("text", str) or "", _field("deduction", NUMBER)

    def check(line: Line) -> None:
        if not user.is_instructor and line.author != user.name:
            abort(403, "Only the instructor, or whoever added a line, can change it.")
        if was != [line.text, line.deduction] or line.removed:
            raise StaleEdit

    def edit(rubric: Rubric) -> Rubric:
        if position is None:
            return rubric.with_line(len(rubric.lines), Line(text, deduction, user.name))
        if position == "reason":
            check(Line(rubric.reason))
            return replace(rubric, reason=text)
        if position not in range(len(rubric.lines)):
            raise StaleEdit
        check(line := rubric.lines[position])
        changes = {"removed": True} if _field("removed", bool) else {"text": text, "deduction": deduction}
        return rubric.with_line(position, replace(line, **changes))

    return edit


@blueprint.post("/undo")
@for_markers
def undo(assignment: str) -> Reply:
    context = Context(assignment)
    history = context.history(_field("tab", str) or "")
    step = history.pop() if history else abort(409, "There is nothing to undo in this window.")
    restored = []
    for earlier, change in step:
        question = context.question(*earlier.key)
        marking = context.marking(question)
        context.check_share(question, marking.answers(list(change.before)).values())
        restored += marking.undo(change, context.user.name)
    mirror(context.course, context.assignment)
    is_large = len(step) > 1 or len(restored) > MOST  # Then the page is loaded anew.
    first = {"answer": restored[0]} if restored and not is_large else {}
    return {
        "page": context.address(step[0][0]),
        "address": context.address(step[0][0], **first),
        "restored": restored,
        "isLarge": is_large,
        "kept": sum(len(change.before) for _, change in step) - len(restored),
    }


@blueprint.post("/credit")
def credit(assignment: str) -> Reply:
    """Credit every attempt at the `questions`. Without them, it only returns a preview."""
    context, chosen = Context(assignment), _field("questions", list)
    plans = plan(context)
    if chosen is None:
        return {"html": render("review/credit.html", plans=plans, assignment=context.assignment, mask=context.mask)}
    step = []
    for each in (each for each in plans if each.key in chosen and each.credited):
        seen, edit = {shown.answer.id: shown.answer.version for shown in each.credited}, Edit(each.question.points)
        step.append((each.question, context.marking(each.question).give(seen, edit, context.user.name, True)))
    if step:
        context.history(_field("tab", str) or "").append(step)
    return {"credited": sum(len(change.before) for _, change in step)}


@blueprint.post("/leave/<page>")
@for_markers
def leave(assignment: str, page: str) -> Reply:
    Context(assignment).memory.claims.release(page)
    return {}


def _field(name: str, kind: type | tuple[type, ...]) -> Any:
    body = request.get_json()
    value = body.get(name) if isinstance(body, dict) else abort(400, "The request is not a JSON object.")
    if value is not None and type(value) not in (kind if isinstance(kind, tuple) else (kind,)):
        abort(400, f"The request's `{name}` is of the wrong type.")
    return value.encode(errors="replace").decode().strip() if isinstance(value, str) else value


def _ids(values: Any) -> list[str]:
    return [value for value in values if isinstance(value, str)] if isinstance(values, list) else []
