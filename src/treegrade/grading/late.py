"""Hand-in times and late penalties. Nothing here runs a notebook."""

from treegrade.grading.assignment import Assignment
from treegrade.grading.course import Course


def settle(course: Course, assignment: Assignment, only: str | None = None) -> list[str]:
    """Bring the gradebook's times and penalties up to date. Returns what needs the instructor's attention."""
    return []
