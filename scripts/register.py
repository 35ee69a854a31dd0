"""Enter in the gradebook each assignment that it lacks, as in a fresh clone."""

from treegrade.grading.compile import load
from treegrade.grading.course import Course

course = Course.open()
for name in course.assignments():
    load(course, name)
