"""Writes the files of a new course: the shipped ones, or those of last term's course."""

import json
import shutil
import tomllib
from pathlib import Path

from treegrade.errors import UserError
from treegrade.grading.course import origin, term
from treegrade.grading.course.folder import CHECKS, CONFIG, Course
from treegrade.grading.course.origin import Origin
from treegrade.grading.course.starter import STARTER
from treegrade.grading.upgrade import shipped
from treegrade.sandbox import folders

DEADLINES = "deadlines.toml"
READMES = ("autograded/README.md", "gradebook/README.md")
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


def start_course(folder: Path, key: str, earlier: Course | None = None) -> Course:
    folders.write(folder, {name: (STARTER / name).read_bytes() for name in READMES})
    if earlier:
        _copy_teaching(earlier, folder)
    else:
        folders.write(folder, files := shipped.files())
        Origin({path: shipped.describe(path, content) for path, content in files.items()}).write(folder)
    with (folder / ".gitignore").open("a") as ignore:
        ignore.write(GITIGNORE)
    course = Course.open(folder)
    if earlier:
        _refuse_shared_places(earlier, course, folder.resolve())
    for path in course.source_notebooks():
        path.write_bytes(
            term.stamp(path.read_bytes().decode(errors="surrogateescape"), key).encode(errors="surrogateescape")
        )
    return course


def _copy_teaching(earlier: Course, folder: Path) -> None:
    """Copy only the files that are known to hold nothing of the students'.

    Python files beside the config may be its plugins, so they are copied too.
    """
    source, unwanted = earlier.source("any").parent, shutil.ignore_patterns(".*", "__pycache__")
    for path in (source, earlier.root / CHECKS, earlier.root / origin.FILE, *earlier.root.glob("*.py")):
        if path.is_dir():
            shutil.copytree(path, folder / path.name, ignore=unwanted, copy_function=shutil.copyfile)
        elif path.exists():
            shutil.copyfile(path, folder / path.name)
    policy = "".join(f"{name} = {json.dumps(value)}\n" for name, value in _late_policy(earlier).items())
    template = (STARTER / DEADLINES).read_text(encoding="utf-8")
    (folder / DEADLINES).write_text(
        f"# From last term.\n{policy}\n{template}" if policy else template, encoding="utf-8"
    )


def _late_policy(earlier: Course) -> dict[str, object]:
    """deadlines.toml without the assignments' tables, whose dates and extensions are last term's."""
    path = earlier.root / DEADLINES
    try:
        settings = tomllib.loads(path.read_text(encoding="utf-8-sig")) if path.exists() else {}
    except ValueError as error:
        raise UserError(f"{path} has an error ({error}). Correct it.") from error
    return {name: value for name, value in settings.items() if isinstance(value, str | int | float)}


def _refuse_shared_places(earlier: Course, course: Course, folder: Path) -> None:
    """A config that spells out last term's paths would have the new course write into the old one."""
    places = [course.source("any"), course.release("any"), course.submitted("any", "any"), course.database_file]
    if not all(place and place.resolve().is_relative_to(folder) for place in places):
        raise UserError(
            f"{earlier.root / CONFIG} names a folder or a gradebook that both terms would share. Write its paths "
            "from `Path(__file__).parent`, as a new course does, then try again."
        )
