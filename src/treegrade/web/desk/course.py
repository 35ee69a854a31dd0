"""The course at a glance."""

from flask import Blueprint

from treegrade.web.access import current_course
from treegrade.web.render import render

blueprint = Blueprint("course", __name__)


@blueprint.get("/course")
def overview() -> str:
    return render("desk/course.html", names=current_course().assignments())
