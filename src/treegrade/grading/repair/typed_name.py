"""Which NAME picked the data that a student saw. The name cell alone does not always say."""

import ast
import re
import unicodedata
from functools import lru_cache

from treegrade.grading.course.master import NAME_CELL, SETUP_CELL, grade_id
from treegrade.grading.repair.matching import Cell, Match

MAX_SETUP = 500_000
_ASSIGNED = re.compile(r"""^[ \t]*NAME[ \t]*=[ \t]*(["'])([^"'\\\n]{1,100}|[^"\\\n]{1,100})\1""", re.MULTILINE)


def name_key(name: str) -> str:
    """Names with the same key pick the same data."""
    return "".join(unicodedata.normalize("NFKC", name).casefold().split())


def greeted(match: Match) -> list[str]:
    """The names in the set-up cell's saved output. An empty one if it ran to its end and named nobody."""
    setup = _own_cell(match, SETUP_CELL)
    if not (setup and setup.saved and (greetings := _greetings(setup.source))):
        return []
    lines = [line.strip() for line in setup.saved["text"].splitlines() if len(line) < 500]
    found = [hit[1].strip() for line in lines for greeting in greetings if (hit := greeting.fullmatch(line))]
    text = name_key(setup.saved["text"])
    is_nameless = text and not setup.saved["error"] and not any(name_key(name) in text for name in typed(match))
    return found or ([""] if is_nameless and typed(match) else [])


def typed(match: Match) -> list[str]:
    """The names that the student's code spells out, whether or not it runs: the set-up cell's first."""
    cells = [*filter(None, (_own_cell(match, SETUP_CELL), _own_cell(match, NAME_CELL))), *match.cells]
    return [hit[1] for cell in cells for hit in reversed(_ASSIGNED.findall(cell.source)) if hit[1].strip()]


def _own_cell(match: Match, name: str) -> Cell | None:
    places = (match.place.get(at) for at, cell in enumerate(match.originals) if grade_id(cell) == name)
    return next((match.cells[own] for own in places if own is not None), None)


@lru_cache(maxsize=16)
def _greetings(setup: str) -> list[re.Pattern[str]]:
    """A pattern for each f-string that shows a name. The student's copy is read, as it may be an earlier release."""
    try:
        parsed = ast.parse(setup[:MAX_SETUP])
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return []
    strings = (node.values for node in ast.walk(parsed) if isinstance(node, ast.JoinedStr))
    return [pattern for parts in strings if (pattern := _greeting(parts))][:20]


def _greeting(parts: list[ast.expr]) -> re.Pattern[str] | None:
    gaps = [part for part in parts if isinstance(part, ast.FormattedValue)]
    name = next((gap for gap in gaps if _is_name(gap.value)), None)
    words = "".join(str(part.value) for part in parts if isinstance(part, ast.Constant))
    if name is None or len(gaps) > 3 or len(words.strip()) < 4:
        return None

    def piece(part: ast.expr) -> str:
        if isinstance(part, ast.FormattedValue):
            quote = "['\"]" * (part.conversion == ord("r"))
            return f"{quote}(.+){quote}" if part is name else ".*"
        return re.escape(str(getattr(part, "value", "")))

    lines = "".join(map(piece, parts)).split(re.escape("\n"))
    return re.compile(next(line for line in lines if "(.+)" in line))


def _is_name(expression: ast.expr) -> bool:
    words = (getattr(node, "id", None) or getattr(node, "attr", "") for node in ast.walk(expression))
    return any(re.fullmatch(r"(\w+_)?name", word, re.IGNORECASE) for word in words)
