"""Writes a new assignment from the template: its notebook, checks, sample answers and variants."""

import keyword
import re
from pathlib import Path

from treegrade.errors import UserError
from treegrade.grading.course import term
from treegrade.grading.course.folder import Course
from treegrade.grading.course.starter import STARTER
from treegrade.judge.library import FOLDER, python_name

TEMPLATE = Path(__file__).with_name("template")
SHARED_FILES = ["notebook_helpers.py", "how_to_work.md"]


def add_assignment(course: Course, name: str) -> Path:
    """Returns its notebook."""
    _vet_name(course, name)
    notebook = course.source(name) / f"{name}.ipynb"
    text = (TEMPLATE / "notebook.ipynb").read_text(encoding="utf-8")
    title = re.sub("[_-]+", " ", name).strip()
    text = text.replace("checks.TEMPLATE", f"checks.{python_name(name)}").replace(
        "# TEMPLATE", f"# {title.capitalize()}"
    )
    files = {
        **{notebook.parents[1] / file: STARTER / "source" / file for file in SHARED_FILES},
        **{course.checks(name) / file: TEMPLATE / file for file in ("__init__.py", "answers.toml", "variants.py")},
    }
    texts = {path: original.read_text(encoding="utf-8") for path, original in files.items() if not path.exists()}
    texts[notebook] = term.stamp(text.replace("TEMPLATE", name), term.of(course))
    for path, content in texts.items():
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(content, encoding="utf-8")
    return notebook


def _vet_name(course: Course, name: str) -> None:
    if not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9_-]{0,59}", name) or keyword.iskeyword(name):
        raise UserError(
            f'"{name}" cannot name an assignment. Use up to 60 plain letters, digits, _ and -, as in lab_1, '
            "and no Python keyword."
        )
    # Names that differ only in case or punctuation would share a folder on a Mac, or a module in checks/.
    places = (course.source(name).parent, course.release(name).parent, course.root / FOLDER)
    for path in (path for place in places for path in sorted(place.glob("*"))):
        if python_name(path.name.removesuffix(".py")).casefold() == python_name(name).casefold():
            raise UserError(f"{path} already exists, and nothing was changed. Choose another name, or delete that.")
