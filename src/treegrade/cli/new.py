import shutil
from pathlib import Path
from typing import TYPE_CHECKING

import click

from treegrade.cli.output import count, say
from treegrade.errors import UserError

if TYPE_CHECKING:
    from treegrade.grading.course.folder import Course

STARTING_FILES = ["nbgrader_config.py", "deadlines.toml", "autograded/README.md", "gradebook/README.md"]
GITIGNORE = """\
# Student data
/submitted/
/autograded/
/gradebook/
/feedback/
/attempts/
/reports/
/upload/
.ipynb_checkpoints/
"""


@click.command()
@click.argument("folder", metavar="DIR", type=click.Path(path_type=Path))
def new(folder: Path) -> None:
    """Make a course folder with the decision-tree assignments."""
    course = create_course(folder)
    size = count(len(course.assignments()), "assignment")
    say(f"Made {folder} with {size}: your copies are in source/, and the students' in release/ and upload/.")
    say("Next: change into it, and hand out a file from upload/. After editing source/, run `treegrade release`.")


def create_course(folder: Path) -> "Course":
    if folder.exists() and (not folder.is_dir() or any(not entry.name.startswith(".") for entry in folder.iterdir())):
        raise UserError(f"{folder} is not empty, and nothing in it was changed. Name a new folder.")
    from treegrade.grading.course.folder import Course
    from treegrade.grading.release import release
    from treegrade.lms.handout import write_handout

    package = Path(__file__).parents[1]
    # A wheel carries the course inside the package. In a checkout it is the repository.
    original = package / "course" if (package / "course").is_dir() else package.parents[1]
    for part in ("source", "checks"):
        unwanted = shutil.ignore_patterns(".*", "__pycache__")
        shutil.copytree(original / part, folder / part, copy_function=shutil.copyfile, ignore=unwanted)
    for name in STARTING_FILES:
        (folder / name).parent.mkdir(exist_ok=True)
        shutil.copyfile(original / name, folder / name)
    with (folder / ".gitignore").open("a") as ignore:
        ignore.write(GITIGNORE)
    course = Course.open(folder)
    for name in course.assignments():
        release(course, name, check=False)
        write_handout(course, name)
    return course
