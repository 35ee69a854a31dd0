"""The files that go back to the LMS. They can be downloaded only while they agree with the gradebook."""

import hashlib
from pathlib import Path

from treegrade.errors import UserError
from treegrade.grading.course.database import put_setting
from treegrade.grading.course.folder import Course
from treegrade.grading.gradebook.results import results
from treegrade.lms.handout import upload_path, write_zip
from treegrade.web.desk.state import read_state
from treegrade.web.marked import released


def grade_file_folder(course: Course, name: str) -> Path:
    """Holds the LMS's grade file for the assignment, from the day it is dropped until grades go into a copy."""
    return course.root / "upload" / "received" / name


def kept_grade_file(course: Course, name: str) -> Path | None:
    return next(grade_file_folder(course, name).glob("*"), None)


def uploads(course: Course) -> dict[str, int]:
    """When each file in upload/ was written."""
    return {path.name: path.stat().st_mtime_ns for path in (course.root / "upload").glob("[!.]*") if path.is_file()}


def zip_feedback(course: Course, name: str) -> None:
    """For an LMS that takes no zip of its own kind."""
    pages = [
        (f"{student}/{page.name}", page)
        for student in sorted(read_state(course, name).scores)
        for page in sorted(course.feedback(name, student).glob("*.html"))
    ]
    write_zip(upload_path(course, f"{name}-pages.zip"), pages)


def note_prepared(course: Course, name: str, before: dict[str, int], is_complete: bool) -> None:
    """Offer the files that have been written since `before`."""
    if files := sorted(file for file, written in uploads(course).items() if before.get(file) != written):
        prepared = {"files": files, "scores": read_state(course, name).digest, "details": _details(course, name)}
        with course.db.begin() as db:
            put_setting(db, f"prepared/{name}", prepared | {"is_complete": is_complete})


def note_sent(course: Course, name: str) -> None:
    digest = read_state(course, name).digest
    with course.db.begin() as db:
        put_setting(db, f"sent/{name}", digest)


def prepared_file(course: Course, name: str, filename: str) -> Path:
    state, path = read_state(course, name), upload_path(course, filename)
    if not (state.prepared and filename in state.prepared["files"] and path.is_file()):
        raise UserError(f"{filename} is not among the files that go back. Prepare them again.")
    if not state.is_prepared or state.prepared["details"] != _details(course, name):
        raise UserError(f"Marks or comments have changed since {filename} was written. Prepare the files again.")
    return path


def _details(course: Course, name: str) -> str:
    """Changes with anything that a marker or the instructor can change on a student's page."""
    listed = [
        (result.student, result.override or [(g.score, g.comment, g.override, g.ruling) for g in result.marks.values()])
        for result in results(course, released(course, name), check_files=False)
        if result.marks or result.override
    ]
    return hashlib.sha256(ascii(listed).encode()).hexdigest()
