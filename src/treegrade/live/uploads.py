"""Turns the files that a student chose into work to store, or says what is wrong with them."""

from werkzeug.utils import secure_filename

from treegrade.errors import Held
from treegrade.grading.course.assignment import Assignment, ignored
from treegrade.grading.course.folder import Course
from treegrade.grading.repair import submitted
from treegrade.grading.repair.choice import choose
from treegrade.grading.repair.matching import Match
from treegrade.grading.repair.submitted import Work
from treegrade.live.errors import NotAccepted
from treegrade.live.forms.fields import literals
from treegrade.sandbox.folders import Files

UPLOAD_MB, MAX_FILES = 10, 20
LONGEST_NAME_CELL = 5000


def read(course: Course, assignment: Assignment, files: Files) -> tuple[Work, str]:
    """The work, with its files under names of our own choosing, and the `NAME` that is typed in it."""
    if not files:
        raise NotAccepted("Choose your notebook first. Its name ends in .ipynb.")
    if len(files) > MAX_FILES:
        raise NotAccepted(f"Send at most {MAX_FILES} files.", 413)
    chosen = choose(assignment.masters.values(), files, course.sandbox.notebook_mb)
    notebooks, matches = {}, []
    for title in assignment.masters:
        found = chosen.get(title, Held(f"{title}.ipynb is not among the files"))
        if isinstance(found, Held):
            raise NotAccepted(f"{found}. Save {title}.ipynb as a notebook, and send it again.")
        notebooks[f"{title}.ipynb"] = files[found[0]]
        matches.append(found[1])
    if not any(match.attempted for match in matches):
        raise NotAccepted("That notebook has no answers in it. Save your work, and send the copy that you saved.")
    others = {secure_filename(name)[-100:]: content for name, content in files.items()}
    wanted = {name: content for name, content in others.items() if content not in notebooks.values()}
    work = Work(notebooks | {name: content for name, content in wanted.items() if _is_data(course, name)})
    return work, next(filter(None, map(_typed_name, matches)), "")


def _is_data(course: Course, name: str) -> bool:
    is_ours = name.lower() in (*submitted.RECEIPTS, *submitted.CLUTTER, "")
    return not (is_ours or ignored(course, name) or name.lower().endswith(".ipynb"))


def _typed_name(match: Match) -> str:
    cells = (c for c in match.cells if c.kind == "code" and "NAME" in c.source and len(c.source) < LONGEST_NAME_CELL)
    typed = (literals(cell.source).get("NAME") for cell in cells)
    return next((" ".join(name.split())[:100] for name in typed if isinstance(name, str) and name.strip()), "")
