"""The term key: a line in each source notebook that, with a student's name, picks their data.

It stands in the notebook itself, so nbgrader and Formgrader release what treegrade releases.
"""

import re
import secrets
from collections import Counter

from treegrade.grading.course.folder import Course

# The line `TERM = "..."` as it is written inside a notebook's JSON, where a line follows a quote or an escaped newline.
_LINE = re.compile(r"""((?:(?<!\\)"|\\n)TERM *= *)(\\"|')([^"'\\\n]*)\2""")


def new_key() -> str:
    return secrets.token_hex(4)


def stamp(notebook: str, key: str) -> str:
    """The text of a notebook file, with this term key."""
    return _LINE.sub(lambda line: f'{line[1]}\\"{key}\\"', notebook)


def find(notebook: str) -> str | None:
    """The term key in the text of a notebook file, if it has the line."""
    line = _LINE.search(notebook)
    return line[3] if line else None


def of(course: Course) -> str:
    """The key that most of the course's notebooks have, or a new one if none has the line."""
    keys = Counter(find(path.read_text(encoding="utf-8", errors="replace")) for path in course.source_notebooks())
    return next((key for key, _ in keys.most_common() if key is not None), new_key())
