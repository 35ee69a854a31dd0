"""One assignment's week, from release to returned grades."""

from flask import Blueprint, Response, abort, request, send_file

from treegrade.grading.gradebook import solution
from treegrade.grading.gradebook.adjustments import read_rulings
from treegrade.grading.gradebook.manual import flags
from treegrade.grading.gradebook.results import results
from treegrade.lms.api.address import remembered
from treegrade.lms.handout import write_handout
from treegrade.web.access import current_course
from treegrade.web.desk import returned
from treegrade.web.desk.actions import previews
from treegrade.web.desk.jobs import Job, latest_job
from treegrade.web.desk.state import read_state
from treegrade.web.lookalike import find_pairs
from treegrade.web.marked import released
from treegrade.web.render import render

blueprint = Blueprint("week", __name__, url_prefix="/assignment/<name>")


@blueprint.get("")
def page(name: str) -> str:
    course = current_course()
    state = read_state(course, name := course.find(name))
    rulings, unaccepted, titles = {}, set(), {}
    if state.scores:
        assignment = released(course, name)
        titles = {question.key: question.title for question in assignment.questions}
        with course.read() as db:
            rulings, unaccepted = read_rulings(db, name), solution.unaccepted(db, assignment)
    return render(
        "desk/week.html",
        state=state,
        job=_job_of(name),
        held={student: s.reason for student, s in sorted(state.scores.items()) if s.reason and not s.needs_grading},
        failures=solution.failures(course, name),
        can_accept=bool(unaccepted - {key for key, ruling in rulings.items() if ruling.remedy != "bonus"}),
        is_previewed=previews().get(name, [None])[0] == state.digest,
        rulings=rulings,
        flags=flags(course, name),
        titles=titles,
        grade_file=returned.kept_grade_file(course, name),
        address=remembered(course, name),
        has_exchange=course.has_exchange,
    )


@blueprint.get("/job")
def job(name: str) -> str:
    """The part of the page that changes while a command runs."""
    return render("desk/job.html", job=_job_of(name))


@blueprint.get("/handout")
def handout(name: str) -> Response:
    course = current_course()
    if not any(course.release(name := course.find(name)).glob("*.ipynb")):
        abort(404, f"{name} has no hand-out yet. Release it first.")
    return send_file(write_handout(course, name), as_attachment=True)


@blueprint.get("/download/<filename>")
def download(name: str, filename: str) -> Response:
    course = current_course()
    return send_file(returned.prepared_file(course, course.find(name), filename), as_attachment=True)


@blueprint.get("/lookalike")
def lookalike(name: str) -> str:
    return render("desk/lookalike.html", name=released(current_course(), name).name)


@blueprint.get("/lookalike/pairs")
def pairs(name: str) -> str:
    course = current_course()
    assignment = released(course, name)
    found = find_pairs(course, assignment, results(course, assignment, check_files=False))
    return render("desk/pairs.html", pairs=found, folded="folded" in request.args)


def _job_of(name: str) -> Job | None:
    return latest if (latest := latest_job()) and latest.assignment == name else None
