"""The instructor's controls. Each button names the state that it wants, so pressing it twice does no harm."""

import time
from collections import Counter
from dataclasses import dataclass
from typing import Any

from flask import Blueprint, abort, request

from treegrade.live import ranking, teams
from treegrade.live.grader import Grader
from treegrade.live.intake import has_work_from_elsewhere
from treegrade.live.lesson import MAX_MINUTES, Lesson
from treegrade.live.records import HandIn
from treegrade.live.scores import QuestionState
from treegrade.lms.people import squashed
from treegrade.web.classroom import reveal
from treegrade.web.classroom.common import current_lesson, grader_of, page
from treegrade.web.classroom.progress import class_progress

MAX_CHECKS, MOST_QUOTES = 100, 200
STALE = "That cannot be done now. Reload the page."

pages = Blueprint("controls", __name__)


@dataclass
class PersonRow:
    id: str
    name: str
    is_here: bool
    team: str
    counted: HandIn | None
    own: list[HandIn]  # Those that they handed in alone.
    is_claimed: bool
    borrowed_name: str


def _people(lesson: Lesson, grader: Grader) -> list[PersonRow]:
    """Everyone who is enrolled, has joined, or has work. Namesakes are told apart by id."""
    attendance, journal = lesson.attendance, grader.journal
    with attendance.lock, journal.lock:
        enrolled = (each.id for each in attendance.roster.enrolled)
        owners = ranking.name_owners(journal)
        rows = []
        for student in {*enrolled, *attendance.people, *journal.teams_of, *journal.by_copy}:
            is_here = student in attendance.people and bool(attendance.people[student].browsers)
            counted, team = grader.counted(student), journal.controls.teams.get(journal.team_of(student) or "")
            rows.append(
                PersonRow(
                    id=student,
                    name=attendance.name_of(student),
                    is_here=is_here,
                    team=team.name if team else "",
                    counted=counted,
                    own=list(journal.by_team.get(student, [])),
                    is_claimed=is_here or student in journal.by_team and has_work_from_elsewhere(grader, student),
                    borrowed_name=ranking.borrowed_name(counted, owners) if counted and not team else "",
                )
            )
    namesakes = Counter(squashed(row.name) for row in rows)
    for row in (row for row in rows if namesakes[squashed(row.name)] > 1):
        row.name = f"{row.name} ({row.id})"
    return sorted(rows, key=lambda row: (squashed(row.name), row.id))


@pages.get("/desk")
def show() -> str:
    lesson = current_lesson()
    grader = grader_of(request.args.get("activity", lesson.current.name))
    people = _people(lesson, grader)
    return page(
        "desk",
        grader,
        people=people,
        names={row.id: row.name for row in people},
        progress=class_progress(grader),
        leaderboard=ranking.leaderboard(grader.journal) if grader.activity.ranked else {},
        is_hidden=lambda team: ranking.is_hidden(grader.journal, team),
        QuestionState=QuestionState,
        most_minutes=MAX_MINUTES,
    )


@pages.get("/desk/<activity>/answers")
def pick_answers(activity: str) -> str:
    grader = grader_of(activity)
    questions = [(each.question, reveal.quotes(grader.activity, each)) for each in class_progress(grader)]
    return page("pick", grader, questions=questions, mask=reveal.name_mask(current_lesson(), grader), most=MOST_QUOTES)


@pages.post("/desk/<activity>/<any(start, extend, clear):action>")
def set_countdown(activity: str, action: str) -> dict[str, Any]:
    journal, minutes = grader_of(activity).journal, request.form.get("minutes", 0.0, float)
    if action != "clear" and not 0 < minutes <= MAX_MINUTES:
        abort(400, f"Give a number of minutes above 0, and at most {MAX_MINUTES}.")
    with journal.lock:
        start = max(time.time(), (action == "extend" and journal.controls.deadline) or 0)
        journal.change(deadline=None if action == "clear" else start + 60 * minutes)
    return {}


@pages.post("/desk/<activity>/<any(move, close, open, reveal, conceal, checks, 'new-code'):action>")
def run_activity(activity: str, action: str) -> dict[str, Any]:
    lesson, journal = current_lesson(), grader_of(activity).journal
    match action:
        case "move":
            lesson.move_to(activity)
        case "close":
            journal.change(closed=True, deadline=None)
        case "open":
            journal.change(closed=False, revealed=False)
        case "reveal":  # Nobody may hand in what they have just read on the board.
            journal.change(closed=True, revealed=True, deadline=None)
            lesson.move_to(activity)
        case "conceal":
            journal.change(revealed=False)
        case "checks" if 0 <= (checks := request.form.get("checks", -1, int)) <= MAX_CHECKS:
            journal.change(checks=checks)
        case "checks":
            abort(400, f"Give a whole number of checks from 0 to {MAX_CHECKS}.")
        case _:
            lesson.change_code()
    return {}


@pages.post("/desk/<activity>/<any(pick, unpick):action>")
def pick(activity: str, action: str) -> dict[str, Any]:
    grader_of(activity).journal.include("picked", [request.form["answer"]], action == "pick")
    return {}


@pages.post("/desk/<activity>/<any(hide, show, rank):action>")
def moderate_team(activity: str, action: str) -> dict[str, Any]:
    journal, team = grader_of(activity).journal, request.form.get("team", "")
    if not journal.members(team):
        abort(400, STALE)
    if action == "rank":
        journal.include("cleared", [team], True)
    else:
        ranking.set_hidden(journal, team, action == "hide")
    return {}


@pages.post("/desk/<activity>/<any(remove, restore):action>")
def moderate_hand_in(activity: str, action: str) -> dict[str, Any]:
    journal, number = grader_of(activity).journal, request.form.get("hand_in", 0, int)
    hand_in = next((each for each in journal.hand_ins if each.number == number), None) or abort(400, STALE)
    journal.set_removed(hand_in, action == "remove")
    return {}


@pages.post("/desk/<activity>/<any(free, 'remove-member', 'add-member'):action>")
def moderate_student(activity: str, action: str) -> dict[str, Any]:
    attendance, journal = current_lesson().attendance, grader_of(activity).journal
    student, team = request.form.get("student", ""), request.form.get("team", "")
    if student not in attendance.roster.people and student not in journal.by_copy:
        abort(400, STALE)
    if action == "free":
        attendance.free(student)
    elif team not in journal.controls.teams:
        abort(400, STALE)
    else:
        (teams.remove if action == "remove-member" else teams.add)(journal, team, student)
    return {}
