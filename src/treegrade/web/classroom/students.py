"""The students' page: a team, a form or a notebook to hand in, and the receipt."""

import contextlib
import hashlib
import threading
from concurrent.futures import CancelledError
from functools import lru_cache
from pathlib import Path
from typing import Any

from flask import Blueprint, Response, abort, redirect, request, send_file
from werkzeug.exceptions import RequestEntityTooLarge

from treegrade.grading.course.folder import Course
from treegrade.grading.course.master import NAME_CELL
from treegrade.live import ranking, scores, teams
from treegrade.live.errors import NotAccepted
from treegrade.live.forms.filling import Answers, read_answers
from treegrade.live.forms.preview import FormPreview
from treegrade.live.grader import Grader
from treegrade.live.intake import NO_UPLOADS, Intake, check_no_other_work
from treegrade.live.uploads import UPLOAD_MB
from treegrade.lms.handout import write_handout
from treegrade.sandbox.policy import MB
from treegrade.web import prose
from treegrade.web.access import public
from treegrade.web.classroom import form_view
from treegrade.web.classroom.common import current_lesson, grader_of, page
from treegrade.web.classroom.joining import code_cookie, joined_browser, require_browser

PICTURE_WAIT = 0.05  # Seconds. A longer wait would keep the server's threads from the scores.

pages = Blueprint("students", __name__)
_handout_lock = threading.Lock()


def _reached(activity: str) -> Grader:
    if (grader := grader_of(activity)) not in current_lesson().reached:
        raise NotAccepted("The class has not got to this activity yet.", 401)
    return grader


def _intake(activity: str) -> Intake:
    browser, attendance = require_browser(), current_lesson().attendance
    if not (attendee := attendance.of(browser)):
        raise NotAccepted("Say who you are first. Reload the page.", 401)
    return Intake(_reached(activity), attendance, attendee, browser)


@pages.get("/")
@public
def home() -> Any:
    lesson = current_lesson()
    grader = next((each for each in lesson.reached if each.name == request.args.get("activity")), lesson.current)
    if not (browser := joined_browser()):
        if "code" in request.args:
            return page("join", grader, error="That is not the join code. Copy it from the board."), 403
        return page("join", grader, error="The join code has changed." if code_cookie() in request.cookies else "")
    if "code" in request.args:
        return redirect("/")
    if not lesson.attendance.of(browser):
        return page("name", grader)
    intake, problem = _intake(grader.name), ""
    try:
        blocks = [] if intake.needs_team else form_view.blocks(intake.activity, intake.name)
    except NotAccepted as error:
        lesson.warn(f"The form of {grader.name} cannot be shown. {error}")
        blocks, problem = [], str(error)
    return page(
        "student",
        grader,
        blocks=blocks,
        problem=problem,
        has_name_cell=any(NAME_CELL in master.sources for master in grader.assignment.masters.values()),
        upload_mb=UPLOAD_MB,
        no_uploads=NO_UPLOADS,
        **_status(intake),
    )


@pages.get("/class/<activity>/status")
@public
def status(activity: str) -> str:
    """The parts of the page that change while it is open."""
    intake = _intake(activity)
    return page("status", intake.grader, **_status(intake))


def _status(intake: Intake) -> dict[str, Any]:
    grader, own = intake.grader, intake.hand_ins
    whose = f"{grader.course.root}/{grader.name}/{intake.attendee.id}/{intake.name}/{intake.needs_team}"
    return {
        "intake": intake,
        "own": own,
        "row": ranking.leaderboard(grader.journal).get(intake.key) if own and intake.activity.ranked else None,
        "draft_key": hashlib.sha256(whose.encode()).hexdigest()[:16],
        "sent_fields": next((each.fields for each in reversed(own) if each.fields), {}),
        "unfinished": scores.UNFINISHED,
        "text": prose.text,
    }


@pages.get("/notebook")
@public
def notebook() -> Response:
    if not joined_browser():
        abort(403, "Open the lesson's first page, and give the join code.")
    grader = _reached(request.args.get("activity", current_lesson().current.name))
    with _handout_lock:
        return send_file(_handout(grader.course, grader.name, grader.activity.stamp), as_attachment=True)


@lru_cache(maxsize=16)
def _handout(course: Course, name: str, release_stamp: int) -> Path:
    return write_handout(course, name)


@pages.post("/class/<activity>/team/<any(create, join, add, leave):action>")
@public
def change_team(activity: str, action: str) -> dict[str, Any]:
    intake, form = _intake(activity), request.form
    journal, student = intake.journal, intake.attendee.id
    if not intake.activity.ranked:
        raise NotAccepted("This activity is done alone.")
    if journal.controls.closed:
        raise NotAccepted("Handing in has closed, so teams cannot change. Ask your instructor.", 403)
    if action == "leave":
        teams.remove(journal, intake.key, student)
    elif action == "add":
        _add_teammate(intake)
    else:
        check_no_other_work(intake.grader, intake.attendee)
        (teams.create if action == "create" else teams.join)(journal, student, form.get("team", ""))
    return {}


def _add_teammate(intake: Intake) -> None:
    if not intake.team:
        raise NotAccepted("Start or join a team first.", 409)
    with intake.attendance.lock:
        teammate = intake.attendance.find(request.form.get("name", ""), "new" in request.form)
        check_no_other_work(intake.grader, teammate)
        teams.add(intake.journal, intake.key, teammate.id)
        intake.attendance.enter(teammate)


@pages.post("/class/<activity>/<any(upload, answers):way>")
@public
def hand_in(activity: str, way: str) -> dict[str, Any]:
    intake = _intake(activity)
    request.max_content_length = UPLOAD_MB * MB
    try:
        form = request.form
        if way == "upload":
            files = {each.filename[-200:]: each.read() for each in request.files.getlist("notebook") if each.filename}
            stored = intake.accept_upload(files, "check" in form, "confirmed" in form)
        else:
            stored = intake.accept_form(form.get("made_for", ""), form.to_dict(flat=False), "check" in form)
    except RequestEntityTooLarge:
        raise NotAccepted(f"It is over {UPLOAD_MB} MB. Clear its outputs, save, and send it again.", 413) from None
    except OSError as error:
        current_lesson().warn(f"A hand-in could not be stored: {error.strerror}.")
        raise NotAccepted("It could not be stored. Tell your instructor, then send it again.", 507) from None
    return {"receipt": stored.number}


def _typed_answers(intake: Intake) -> tuple[FormPreview, Answers]:
    if not (preview := intake.activity.preview) or intake.needs_team:
        raise NotAccepted("This page is out of date. Reload it.", 409)
    return preview, read_answers(preview.form, preview.page(intake.name).options, request.form.to_dict(flat=False))


@pages.post("/class/<activity>/try/<int:cell>")
@public
def try_out(activity: str, cell: int) -> dict[str, Any]:
    preview, answers = _typed_answers(intake := _intake(activity))
    if cell not in preview.form.tries:
        abort(404, "This page is out of date. Reload it.")
    return {"html": form_view.outputs(preview.try_out(intake.name, answers, cell))}


@pages.post("/class/<activity>/pictures/<int:cell>")
@public
def pictures(activity: str, cell: int) -> dict[str, Any]:
    """The page asks again until they are drawn."""
    preview, answers = _typed_answers(intake := _intake(activity))
    if cell not in preview.form.tries and cell not in preview.form.plots:
        abort(404, "This page is out of date. Reload it.")
    with contextlib.suppress(TimeoutError, CancelledError):
        drawing = preview.pictures(intake.name, answers, cell, intake.browser)
        return {"html": form_view.outputs(drawing.result(PICTURE_WAIT))}
    return {"pending": True}
