"""The instructor's pages: the course, an assignment's week, students and markers."""

from treegrade.web.desk import course, markers

BLUEPRINTS = [course.blueprint, markers.blueprint]
