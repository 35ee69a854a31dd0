"""Settings for this course. nbgrader, Formgrader and treegrade all read this file."""

from pathlib import Path

c = get_config()  # noqa: F821
here = Path(__file__).resolve().parent

c.CourseDirectory.course_id = "trees"
c.CourseDirectory.root = str(here)
c.CourseDirectory.db_url = f"sqlite:///{here / 'gradebook' / 'gradebook.db'}"

# To hand out and collect through a shared folder (Assignment List in JupyterLab), name it here.
# c.Exchange.root = "/srv/nbgrader/exchange"

# An unanswered question leaves its variable empty, and the rest of its cell still runs.
c.ClearSolutions.code_stub = {"python": "pass  # YOUR CODE HERE"}

# `nbgrader generate_assignment` and Formgrader paste in the notebooks' shared files, as `treegrade release` does.
# Place 4 is just after nbgrader's ClearSolutions.
c.GenerateAssignment.preprocessors.insert(4, "treegrade.grading.course.standalone.MakeStandalone")

# They also renew upload/, and leave the last release in place if the new one fails.
c.GenerateAssignment.exporter_class = "treegrade.lms.formgrader.SafeGenerate"

# Seconds a cell. The slowest right answer in these assignments needs about one.
c.Execute.timeout = 10

# `nbgrader autograde` and Formgrader repair, confine and judge just as `treegrade grade` does.
c.Autograde.sanitize_preprocessors = ["treegrade.grading.steps.Repair"]
c.Autograde.autograde_preprocessors = [
    "treegrade.grading.steps.ConfinedExecute",
    "nbgrader.preprocessors.LimitOutput",
    "treegrade.grading.steps.SaveMarks",
]

# `nbgrader generate_feedback` shows no hidden test or mark scheme.
c.GenerateFeedback.preprocessors = [
    "nbgrader.preprocessors.GetGrades",
    "treegrade.grading.steps.Hide",
    "nbconvert.preprocessors.CSSHTMLHeaderPreprocessor",
]
