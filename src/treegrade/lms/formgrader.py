"""Makes Formgrader's Generate, and `nbgrader generate_assignment`, as safe as `treegrade release`.

nbgrader deletes the release before it knows that it can make a new one, and knows nothing of upload/.
"""

from functools import partial
from pathlib import Path
from typing import Any

from nbconvert.exporters import NotebookExporter
from nbgrader.converters import GenerateAssignment, NbGraderException
from traitlets.config import Config

from treegrade.errors import UserError
from treegrade.grading.course.compile import compile_source
from treegrade.grading.course.folder import Course
from treegrade.grading.release import install
from treegrade.lms.handout import write_handout


class SafeGenerate(NotebookExporter):
    """An exporter that takes over nbgrader's Generate.

    Of all that a config file can name, only the exporter is given the converter before it deletes the release.
    """

    def __init__(self, config: Config | None = None, **options: Any) -> None:
        super().__init__(config, **options)
        converter: Any = self.parent
        if type(converter) is GenerateAssignment:  # treegrade's own subclass already works in a scratch folder.
            converter.convert_notebooks = partial(_generate, converter)


def _generate(converter: GenerateAssignment) -> None:
    config = converter.config.copy()
    config.CourseDirectory = Config({**config.CourseDirectory, "root": converter.coursedir.root})
    course = Course(config)
    names = [name for name in course.assignments() if course.source(name) in map(Path, converter.assignments)]
    try:
        with course.lock():
            if converter.no_database or converter.coursedir.notebook_id != "*":
                for name in names:  # These options are nbgrader's to carry out, once it is sure that it can.
                    compile_source(course, name)
                GenerateAssignment.convert_notebooks(converter)
            else:
                for name in names:
                    _install(converter, course, name)
            for name in names:
                write_handout(course, name)
    except UserError as error:
        converter.log.error(str(error))
        raise NbGraderException(str(error)) from None


def _install(converter: GenerateAssignment, course: Course, name: str) -> None:
    if course.release(name).exists() and not converter.force:
        converter.log.info("Skipping existing assignment: %s", course.release(name))
        return
    install(course, name, compile_source(course, name))
    converter.set_permissions(name, ".")
    converter.log.info("Made %s. `treegrade release %s` would also try the tests.", course.release(name), name)
