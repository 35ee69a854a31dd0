"""The buttons of an assignment's week. Each starts the commands that one would type."""

import shutil
import tempfile
from functools import partial
from pathlib import Path
from typing import Any

from flask import Blueprint, abort, current_app, request
from werkzeug.datastructures import FileStorage

from treegrade.errors import UserError
from treegrade.lms import formats
from treegrade.web.access import current_course
from treegrade.web.desk import jobs, returned
from treegrade.web.desk.jobs import Job, Task
from treegrade.web.desk.state import read_state
from treegrade.web.server import MAX_UPLOAD

MAX_FILES = 5000

blueprint = Blueprint("actions", __name__, url_prefix="/assignment/<name>")
Reply = dict[str, Any]


@blueprint.before_request
def _admit() -> None:
    name = (request.view_args or {})["name"]
    if name not in current_course().assignments():
        abort(404, f"{name} is not an assignment of this course.")
    request.max_content_length, request.max_form_parts = MAX_UPLOAD, MAX_FILES


@blueprint.post("/release")
def release(name: str) -> Reply:
    return _start(Job(name, "release", "Releasing", [["release", "--", name]]))


@blueprint.post("/collect")
def collect(name: str) -> Reply:
    """Collect the files that were dropped or, with none, from the exchange. Then grade."""
    jobs.refuse_if_busy()
    course, options = current_course(), _flags("teams") + _values("lms")
    options += [f"--match={line.strip()}" for line in request.form.get("match", "").splitlines() if line.strip()]
    if grade_file := _keep_grade_file(name):
        options.append(f"--roster={grade_file}")
    folder = tempfile.TemporaryDirectory(prefix="treegrade-")  # It is also removed if the job never starts.
    work = _save_work(Path(folder.name))
    if not (work or grade_file or course.has_exchange):
        raise UserError("Choose the zip that you downloaded from your LMS, or the students' notebooks.")
    tasks: list[Task] = [["collect", *options, "--", name, *work], ["grade", "--", name]]
    return _start(
        Job(name, "collect", "Collecting and grading", tasks, afterwards=lambda _: folder.cleanup(), folder=folder.name)
    )


@blueprint.post("/fetch")
def fetch(name: str) -> Reply:
    address = request.form.get("address", "").strip()
    if not address.lower().startswith(("https://", "http://")):
        raise UserError("Paste the assignment's whole address from Canvas or Moodle, starting with https://.")
    tasks: list[Task] = [["collect", "--", name, address], ["grade", "--", name]]
    return _start(Job(name, "collect", "Collecting and grading", tasks, _token()))


@blueprint.post("/grade")
def grade(name: str) -> Reply:
    return _start(Job(name, "grade", "Grading", [["grade", *_flags("force", "accept"), "--", name]]))


@blueprint.post("/prepare")
def prepare(name: str) -> Reply:
    """Write the feedback pages and the grade files."""
    jobs.refuse_if_busy()
    course = current_course()
    tasks: list[Task] = [
        ["feedback", *_flags("no-send"), "--", name],
        partial(returned.zip_feedback, course, name),
        ["export", "--", name],
    ]
    if grade_file := _keep_grade_file(name) or returned.kept_grade_file(course, name):
        tasks.append(["export", f"--into={grade_file}", *_values("column"), "--", name])
    offer = partial(returned.note_prepared, course, name, returned.uploads(course))
    return _start(
        Job(
            name,
            "return",
            "Preparing the files",
            tasks,
            afterwards=offer,
            folder=str(returned.grade_file_folder(course, name)),
        )
    )


def previews() -> dict[str, tuple[str, list[str]]]:
    """By assignment, the scores' digest and the options of what the instructor last previewed."""
    return current_app.extensions.setdefault("previews", {})


@blueprint.post("/preview")
def preview(name: str) -> Reply:
    course, options, seen = current_course(), _flags("replace", "drafts"), previews()

    def note() -> None:
        seen[name] = read_state(course, name).digest, options

    return _start(Job(name, "send", "Preview", [["send", "--preview", *options, "--", name], note], _token()))


@blueprint.post("/send")
def send(name: str) -> Reply:
    course, options = current_course(), _flags("replace", "drafts")
    if previews().get(name) != (read_state(course, name).digest, options):
        abort(409, "Marks or options have changed since the preview. Preview again, then send.")
    tasks: list[Task] = [["send", "--yes", *options, "--", name], partial(returned.note_sent, course, name)]
    return _start(Job(name, "send", "Sending", tasks, _token()))


@blueprint.post("/stop")
def stop(name: str) -> Reply:
    if (job := jobs.latest_job()) and job.assignment == name:
        job.stop()
    return {}


def _start(job: Job) -> Reply:
    jobs.start(current_course(), job)
    return {}


def _flags(*names: str) -> list[str]:
    return [f"--{name}" for name in names if name in request.form]


def _values(name: str) -> list[str]:
    return [f"--{name}={value}"] if (value := request.form.get(name, "").strip()) else []


def _token() -> str:
    token = request.form.get("token", "").strip()
    if not token.isprintable():
        raise UserError("That is not a token. Copy it again from your LMS.")
    return token


def _save(file: FileStorage, folder: Path) -> Path:
    """Save an uploaded file under its own name, which may say whose it is."""
    name = (file.filename or "").replace("\\", "/").rpartition("/")[2]
    if not name.strip(". ") or not name.isprintable() or len(name.encode()) > 250:
        raise UserError(f"A file cannot be kept under the name {name[:80]!r}. Rename it, then drop it again.")
    if (path := folder / name).exists():
        raise UserError(f"Two files are named {name}. Put each student's work in a folder, and drop a zip of those.")
    file.save(path)
    return path


def _save_work(folder: Path) -> list[str]:
    """Returns the argument for `collect`: one zip, or the folder of files. Empty if nothing was dropped."""
    paths = [_save(file, folder) for file in request.files.getlist("work") if file.filename]
    is_download = len(paths) == 1 and paths[0].suffix.lower() == ".zip"
    return [str(paths[0] if is_download else folder)] if paths else []


def _keep_grade_file(name: str) -> Path | None:
    """Keep the dropped grade file. One that cannot be read does not replace the one that is kept."""
    if not (file := request.files.get("grades")):
        return None
    home = returned.grade_file_folder(current_course(), name)
    with tempfile.TemporaryDirectory(prefix="treegrade-") as folder:
        path = _save(file, Path(folder))
        try:
            formats.read_sheet(path)
        except UserError as error:
            raise UserError(str(error).replace(str(path), path.name)) from None
        shutil.rmtree(home, ignore_errors=True)
        shutil.copytree(folder, home)
    return home / path.name
