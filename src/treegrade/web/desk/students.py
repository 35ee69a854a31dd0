"""The table of students by assignments."""

from flask import Blueprint, Response, abort, send_file

from treegrade.lms.roster import read_people
from treegrade.lms.totals import MISSING, total, write_totals
from treegrade.web.access import current_course
from treegrade.web.desk.state import read_state
from treegrade.web.render import render

SHOWN = 300  # Rows drawn at first. The rest are in the page, where a search finds them.

blueprint = Blueprint("students", __name__)


@blueprint.get("/students")
def table() -> str:
    course = current_course()
    states, people = [read_state(course, name) for name in course.assignments()], read_people(course).values()
    columns, excluded, rows = (
        [state for state in states if state.scores],
        course.directory.student_id_exclude.split(","),
        [],
    )
    for person in sorted(people, key=lambda person: (person.name or person.id).casefold()):
        if person.id not in excluded:
            own = [(state.scores.get(person.id, MISSING), state.points or 0) for state in columns]
            rows.append((person, [score for score, _ in own], *total(own)))
    problems = {state.name: state.problem for state in states if state.problem}
    return render(
        "desk/students.html",
        columns=columns,
        rows=rows,
        sections=sorted({person.section for person in people} - {""}),
        problems=problems,
        shown=SHOWN,
    )


@blueprint.get("/totals.csv")
def totals() -> Response:
    course = current_course()
    with course.lock(lambda: abort(409, "Another treegrade command is at work in this course. Try again after it.")):
        return send_file(write_totals(course)[0], as_attachment=True)
