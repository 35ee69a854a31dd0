"""How a browser gets into the lesson: the join code, then a name."""

import hashlib
import secrets
from typing import Any

from flask import Blueprint, Response, g, request

from treegrade.live import codes
from treegrade.live.errors import NameInUse, NeedsConfirmation, NotAccepted
from treegrade.web.access import public
from treegrade.web.classroom.common import current_lesson

BROWSER_COOKIE, CODE_COOKIE, COOKIE_DAYS = "treegrade-browser", "treegrade-code", 30

pages = Blueprint("joining", __name__)


def code_cookie() -> str:
    """Each lesson has its own, since cookies do not tell ports apart."""
    first = next(iter(current_lesson().graders))
    return f"{CODE_COOKIE}-{hashlib.sha256(first.encode()).hexdigest()[:8]}"


def joined_browser() -> str | None:
    """A digest of the browser's cookie, if it knows the join code."""
    code = current_lesson().code
    if not codes.matches(request.args.get("code", request.cookies.get(code_cookie(), "")), code):
        return None
    browser = request.cookies.get(BROWSER_COOKIE) or secrets.token_urlsafe(24)
    if "code" in request.args or BROWSER_COOKIE not in request.cookies:
        g.lesson_cookies = {BROWSER_COOKIE: browser, code_cookie(): code}
    return hashlib.sha256(browser.encode()).hexdigest()[:32]


def require_browser() -> str:
    if not (browser := joined_browser()):
        raise NotAccepted("The join code has changed. Reload the page, and copy the new one from the board.", 401)
    return browser


@pages.after_app_request
def remember(response: Response) -> Response:
    for name, value in g.get("lesson_cookies", {}).items():
        response.set_cookie(name, value, max_age=COOKIE_DAYS * 86400, httponly=True, samesite="Lax")
    return response


@pages.app_errorhandler(NotAccepted)
def explain(error: NotAccepted) -> tuple[dict[str, Any], int]:
    choices = list(error.choices.items()) if isinstance(error, NeedsConfirmation) else []
    return {"error": str(error), "choices": choices, "needs_code": isinstance(error, NameInUse)}, error.status


@pages.post("/class/sign-in")
@public
def sign_in() -> dict[str, Any]:
    form = request.form
    current_lesson().attendance.sign_in(require_browser(), form.get("name", ""), "new" in form, form.get("device", ""))
    return {"reload": True}


@pages.post("/class/sign-out")
@public
def sign_out() -> dict[str, Any]:
    current_lesson().attendance.sign_out(require_browser())
    return {"reload": True}
