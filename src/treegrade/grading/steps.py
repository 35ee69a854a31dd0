"""The steps that nbgrader_config.py names, so that `nbgrader autograde` and Formgrader grade as we do."""

from pathlib import Path
from typing import Any

from nbconvert.preprocessors import Preprocessor
from nbformat import NotebookNode
from nbgrader.preprocessors import NbGraderPreprocessor, SaveAutoGrades
from traitlets import Bool
from traitlets.config import Config

from treegrade.errors import Held
from treegrade.grading.course.assignment import Assignment
from treegrade.grading.course.compile import load
from treegrade.grading.course.folder import Course
from treegrade.grading.gradebook import late
from treegrade.grading.gradebook.results import fingerprint
from treegrade.grading.gradebook.writer import Writer
from treegrade.grading.marking import pipeline
from treegrade.grading.marking.execute import RunNotebook
from treegrade.grading.marking.hide import hide
from treegrade.grading.marking.marks import read_record
from treegrade.grading.marking.sanitize import sanitize
from treegrade.grading.repair import submitted
from treegrade.sandbox import folders


def _context(step: Preprocessor, resources: Any) -> tuple[Course, Assignment, str, str]:
    # An exporter adds options of its own, about which nbgrader's steps would warn.
    config = Config({section: options for section, options in step.config.items() if section != "NbConvertBase"})
    course, names = Course(config), resources["nbgrader"]
    return course, load(course, names["assignment"]), names["student"], names["notebook"]


class Repair(NbGraderPreprocessor):
    """Rebuilds the submission on the instructor's notebook."""

    done_by_batch = True

    def preprocess(self, nb: NotebookNode, resources: Any) -> tuple[NotebookNode, Any]:
        course, assignment, student, title = _context(self, resources)
        master = assignment.masters[title]
        try:
            # nbgrader follows links, so `nb` could be the solution. The folder is read again, without them.
            chosen = pipeline.notebooks_in(assignment, submitted.read_work(course, assignment.name, student))
            return pipeline.repaired(master, chosen.get(title)), resources
        except Held as reason:
            return pipeline.held_notebook(master, reason), resources


class ConfinedExecute(RunNotebook):
    """Runs the notebook in the sandbox, and its judged tests outside."""

    def preprocess(self, nb: NotebookNode, resources: Any = None, km: Any = None) -> tuple[NotebookNode, Any]:
        if "assignment" in resources:  # In a batch, the files are already in `resources`.
            return super().preprocess(nb, resources, km)
        course, assignment, student, _ = _context(self, resources)
        work = submitted.read_work(course, assignment.name, student)
        folder, handed_in = Path(resources["metadata"]["path"]), course.submitted(assignment.name, student)
        # nbgrader has copied the submission here, following its links, and earlier notebooks have added to it.
        files = pipeline.worth_keeping(folders.read(folder, float("inf"), 10**6))
        real = handed_in.parent.resolve() / handed_in.name
        for name in [name for name in files if (real / name).resolve() != real / name and name not in assignment.files]:
            del files[name]
            (folder / name).unlink()
        staged = {**resources, "assignment": assignment, "files": pipeline.merge(work.files, files)}
        nb, _ = super().preprocess(nb, staged, km)
        written = pipeline.worth_keeping(staged.get("written", {}))
        folders.write(folder, {name: content for name, content in written.items() if not (folder / name).is_dir()})
        return nb, resources


class SaveMarks(SaveAutoGrades):
    """Stores the marks, the verdicts and any late penalty."""

    def preprocess(self, nb: NotebookNode, resources: Any) -> tuple[NotebookNode, Any]:
        course, assignment, student, title = _context(self, resources)
        record = read_record(assignment.masters[title], nb)
        if record.held:
            self.log.warning("Held for the instructor: %s", record.held)
        work = submitted.read_work(course, assignment.name, student)
        Writer(course, assignment).save(student, {title: record}, fingerprint(assignment, work), {})
        for remark in late.settle(course, assignment, student):
            self.log.warning(remark)
        sanitize(nb, assignment.masters[title])
        return nb, resources


class Hide(Preprocessor):
    """Keeps hidden tests and mark schemes out of `nbgrader generate_feedback`."""

    enabled = Bool(True)

    def preprocess(self, nb: NotebookNode, resources: Any) -> tuple[NotebookNode, Any]:
        _, assignment, _, title = _context(self, resources)
        hide(assignment, title, nb)
        sanitize(nb, assignment.masters[title])
        return nb, resources
