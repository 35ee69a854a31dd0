"""The instructor's pages: the course, an assignment's week, students and markers."""

from treegrade.web.desk import actions, broken, course, markers, student, students, week

BLUEPRINTS = [module.blueprint for module in (course, week, actions, broken, students, student, markers)]
