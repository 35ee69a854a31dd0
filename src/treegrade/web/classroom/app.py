"""The three pages of a live lesson: `/` for students, `/board` for the projector, and `/desk` for the instructor."""

import hashlib
import ipaddress
import secrets
import time
from collections.abc import Collection
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

from flask import Flask, Response, abort, g, redirect, request, send_file
from werkzeug.exceptions import RequestEntityTooLarge

from treegrade.grading.gradebook.results import results
from treegrade.live import ranking
from treegrade.live.grader import Grader
from treegrade.live.intake import UPLOAD_MB, Intake, Refused
from treegrade.live.journal import CODE_LENGTH, new_code
from treegrade.lms.handout import write_handout
from treegrade.sandbox.policy import MB
from treegrade.web import server
from treegrade.web.classroom import board
from treegrade.web.render import render
from treegrade.web.server import public

BROWSER_COOKIE, CODE_COOKIE, COOKIE_DAYS = "treegrade-browser", "treegrade-code", 30
MAX_MINUTES = 600
WRONG_CODE = "That is not the join code. Copy it from the board."
# Every phone in the room keeps a connection open. Windows can watch 512.
SERVER_OPTIONS = {"connection_limit": 480, "channel_timeout": 10, "cleanup_interval": 1, "threads": 6}


def create_app(grader: Grader, hosts: Collection[str] = ()) -> Flask:
    """Set `app.config["JOIN"]` to the students' address, once the port is known."""
    app = server.create_app(UPLOAD_MB * MB, hosts)
    app.config["JOIN"] = ""
    lesson = Lesson(app, grader)
    _add_student_pages(app, lesson)
    _add_board(app, lesson)
    _add_desk(app, lesson)
    return app


@dataclass
class Lesson:
    app: Flask
    grader: Grader

    def page(self, template: str, **values: Any) -> str:
        controls = self.grader.journal.controls
        return render(
            f"live/{template}.html",
            title=self.grader.name.replace("_", " ").capitalize(),
            ranked=bool(self.grader.ranked),
            controls=controls,
            code=f"{controls.code[: CODE_LENGTH // 2]} {controls.code[CODE_LENGTH // 2 :]}",
            address=self.app.config["JOIN"],
            countdown=board.countdown(controls.deadline),
            clock=lambda when: time.strftime("%H:%M:%S", time.localtime(when)),
            **values,
        )


def _add_student_pages(app: Flask, lesson: Lesson) -> None:
    grader, journal, intake = lesson.grader, lesson.grader.journal, Intake(lesson.grader)
    # Each browser has one cookie for the code of each lesson, since cookies do not tell ports apart.
    code_cookie = f"{CODE_COOKIE}-{hashlib.sha256(grader.name.encode()).hexdigest()[:8]}"
    handout = lru_cache(maxsize=1)(lambda release: write_handout(grader.course, grader.name))

    def has_joined() -> bool:
        offered = request.values.get("code", request.cookies.get(code_cookie, ""))
        letters = "".join(filter(str.isalpha, offered)).upper()
        if joined := secrets.compare_digest(letters.encode(), journal.controls.code.encode()):
            browser = request.cookies.get(BROWSER_COOKIE) or secrets.token_urlsafe(24)
            g.cookies = {BROWSER_COOKIE: browser, code_cookie: letters}
            g.sender = hashlib.sha256(browser.encode()).hexdigest()[:32]
        return joined

    @app.after_request
    def remember(response: Response) -> Response:
        for name, value in g.get("cookies", {}).items():
            response.set_cookie(name, value, max_age=COOKIE_DAYS * 86400, httponly=True, samesite="Lax")
        return response

    def own_page(error: str = "", name: str = "", members: str = "") -> str:
        own = list(journal.by_sender.get(g.sender, []))
        last = own[-1] if own else None
        table = ranking.standings(journal) if last and grader.ranked else []
        standing = next((row for row in table if last and row.team == last.team), None)
        if last and not name:
            name, members = last.label, "\n".join(last.students) if last.team not in last.students else ""
        return lesson.page(
            "hand_in",
            own=own,
            standing=standing if last and journal.owner(last.team) == g.sender else None,
            gave_up=bool(last and grader.lanes.gave_up(last)),
            slow=bool(last and last.number in grader.lanes.slow),
            error=error,
            name=name,
            members=members,
            has_roster=intake.has_roster,
            upload_mb=UPLOAD_MB,
        )

    @app.get("/")
    @public
    def home() -> Any:
        if has_joined():
            return redirect("/") if "code" in request.args else own_page()
        if "code" in request.args:
            return lesson.page("join", error=WRONG_CODE), 403
        return lesson.page("join", error="")

    @app.get("/notebook")
    @public
    def notebook() -> Response:
        if not has_joined():
            abort(403, WRONG_CODE)
        with journal.lock:
            return send_file(handout(grader.release), as_attachment=True)

    @app.post("/")
    @public
    def hand_in() -> Any:
        try:
            if not has_joined():
                return lesson.page("join", error=f"Nothing was handed in. {WRONG_CODE}"), 403
        except RequestEntityTooLarge:
            abort(413, f"Nothing was handed in: it is over {UPLOAD_MB} MB. Clear its outputs, save, and send it again.")
        name, members = request.form.get("name", ""), request.form.get("members", "")
        files = {file.filename[-200:]: file.read() for file in request.files.getlist("notebook") if file.filename}
        try:
            intake.accept(g.sender, name, members, files)
        except Refused as refusal:
            return own_page(str(refusal), name, members), refusal.status
        except OSError as error:
            grader.warn(f"A hand-in could not be stored: {error.strerror}.")
            return own_page("It could not be stored. Tell your instructor, then send it again.", name, members), 507
        return redirect("/", 303)


def _add_board(app: Flask, lesson: Lesson) -> None:
    grader, journal = lesson.grader, lesson.grader.journal

    @lru_cache(maxsize=1)
    def answers(*as_of: object) -> list[board.Tally]:
        return board.tallies(grader.assignment, results(grader.course, grader.assignment, check_files=False))

    @app.get("/board")
    @public
    def show_board() -> str:
        if not (ipaddress.ip_address(request.remote_addr or "0.0.0.0").is_loopback or server.is_instructor()):
            abort(403, "The board opens on the instructor's computer.")
        table = ranking.standings(journal)
        revealed = journal.controls.revealed and not grader.ranked
        return lesson.page(
            "board",
            qr_code=board.qr_code(f"{app.config['JOIN']}/?code={journal.controls.code}"),
            table=table,
            rows_in_view=board.rows_in_view,
            plot=board.plot(table),
            tallies=answers(journal.last, len(grader.behind), grader.release) if revealed else None,
        )


def _add_desk(app: Flask, lesson: Lesson) -> None:
    grader, journal = lesson.grader, lesson.grader.journal

    @app.get("/desk")
    def desk() -> str:
        rows = [
            (row, journal.members(row.team), journal.owner(row.team) is None)
            for row in sorted(ranking.standings(journal), key=lambda row: row.name.casefold())
        ]
        return lesson.page("desk", rows=rows, behind=grader.behind, warnings=grader.warnings, most_minutes=MAX_MINUTES)

    @app.post("/desk/<action>")
    def control(action: str) -> Any:
        team, minutes = request.form.get("team", ""), request.form.get("minutes", 0.0, float)
        match action:
            case "start" if 0 < minutes <= MAX_MINUTES:
                journal.change(deadline=time.time() + 60 * minutes)
            case "stop":
                journal.change(deadline=None)
            case "close":
                journal.change(closed=True, deadline=None)
            case "open":
                journal.change(closed=False, revealed=False)
            case "reveal":  # Nobody may hand in what they have just read on the board.
                journal.change(closed=True, revealed=True, deadline=None)
            case "new-code":
                journal.change(code=new_code())
            case "free" if team in journal.by_team:
                journal.free(team)
            case "hide" if team in journal.by_team:
                journal.change(hidden=sorted({*journal.controls.hidden} ^ {team}))
            case _:
                abort(400, "That cannot be done. Go back, and reload the page.")
        return redirect("/desk", 303)
