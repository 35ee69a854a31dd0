"""Enter in the gradebook each assignment that it lacks, as in a fresh clone."""

from treegrade.grading.course.compile import load
from treegrade.grading.course.folder import Course

course = Course.open()
for name in course.assignments():
    load(course, name)
