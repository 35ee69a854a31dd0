"""The table of students by assignments."""

from collections.abc import Container
from typing import Any

from flask import Blueprint, Response, abort, send_file

from treegrade.lms.people import Person
from treegrade.lms.roster import read_people
from treegrade.lms.totals import MISSING, total, write_totals
from treegrade.web.access import current_course
from treegrade.web.desk.state import AssignmentState, read_state
from treegrade.web.render import render

SHOWN = 300  # Rows drawn at first. The rest are in the page, where a search finds them.

blueprint = Blueprint("students", __name__)


@blueprint.get("/students")
def table() -> str:
    course = current_course()
    states, people = [read_state(course, name) for name in course.assignments()], read_people(course).values()
    columns, excluded = [state for state in states if state.scores], course.directory.student_id_exclude.split(",")
    listed = sorted((each for each in people if each.id not in excluded), key=lambda e: (e.name or e.id).casefold())
    stand_ins = [person.id for person in listed if person.is_anonymous]
    anonymous = {
        state.name: own
        for state in columns
        if (own := {each: state.scores[each] for each in stand_ins if each in state.scores})
    }
    rows = [_row(person, columns, anonymous) for person in listed if not person.is_anonymous]
    problems = {state.name: state.problem for state in states if state.problem}
    return render(
        "desk/students.html",
        columns=columns,
        rows=rows,
        anonymous=anonymous,
        sections=sorted({person.section for person in people} - {""}),
        problems=problems,
        shown=SHOWN,
    )


def _row(person: Person, columns: list[AssignmentState], anonymous: Container[str]) -> tuple[Any, ...]:
    """Nobody is called missing from work that is marked anonymously."""
    own = [(state.scores.get(person.id), state) for state in columns]
    cells = [score or (None if state.name in anonymous else MISSING) for score, state in own]
    return person, cells, *total((score, state.points or 0) for score, state in own if score)


@blueprint.get("/totals.csv")
def totals() -> Response:
    course = current_course()
    with course.lock(lambda: abort(409, "Another treegrade command is at work in this course. Try again after it.")):
        return send_file(write_totals(course)[0], as_attachment=True)
