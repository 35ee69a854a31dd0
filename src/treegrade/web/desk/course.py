"""The course at a glance."""

from flask import Blueprint

from treegrade.web.access import current_course
from treegrade.web.desk.jobs import latest_job
from treegrade.web.desk.state import read_state
from treegrade.web.render import render

blueprint = Blueprint("course", __name__)


@blueprint.get("/course")
def overview() -> str:
    course = current_course()
    states = [read_state(course, name) for name in course.assignments()]
    states.sort(key=lambda state: not state.scores)
    return render("desk/course.html", states=states, job=latest_job())
