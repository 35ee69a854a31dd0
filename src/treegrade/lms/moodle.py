"""Moodle: its download of submissions, its offline grading worksheet and its zip of feedback files."""

from pathlib import Path

from treegrade.grading.course import Course
from treegrade.grading.receipt import read_receipt
from treegrade.lms.handout import upload_path, write_zip


def write_feedback_zip(course: Course, name: str) -> Path | None:
    """The feedback pages, as "Upload multiple feedback files in a zip" takes them. None if no work came from Moodle."""
    pages = {}
    for student in course.handed_in(name):
        receipt = read_receipt(course.submitted(name, student))
        if receipt.get("lms") == "Moodle":
            for page in sorted(course.feedback(name, student).glob("*.html")):
                pages[f"{receipt['folder']}/{page.name}"] = page
    return write_zip(upload_path(course, f"{name}-feedback.zip"), pages.items()) if pages else None
