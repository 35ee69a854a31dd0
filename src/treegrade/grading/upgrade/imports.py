"""Points a format-1 hidden test at the places that its checks moved to, with the arguments that they now take."""

import ast
import re

from treegrade.grading.course.origin import OLD_IMPORT
from treegrade.grading.upgrade import shipped

_OLD = "treegrade.lesson"
_STATEMENT = re.compile(
    r"^([ \t]*)((?:from +treegrade[\w.]* +import +(?:\([^)]*\)|[^\n;#]*)|import +treegrade[^\n;#]*))", re.M
)


def modernise(code: str) -> str:
    if not OLD_IMPORT.search(code):
        return code
    changes = shipped.format_1()
    moved = changes["moved"]
    for pattern, replacement in changes["calls"]:
        code = re.sub(pattern, replacement, code)

    def new_place(dotted: str) -> str:
        old = max((old for old in moved if f"{dotted}.".startswith(f"{old}.")), key=len, default=None)
        return moved[old] + dotted.removeprefix(old) if old else dotted

    def rewritten(found: re.Match[str]) -> str:
        if not OLD_IMPORT.match(found[2]):
            return found[0]
        bindings = [line for dotted, name in _imported(found[2]) for line in _binding(new_place(dotted), name)]
        return "\n".join(found[1] + line for line in dict.fromkeys(bindings)) + found[2][len(found[2].rstrip()) :]

    code = _STATEMENT.sub(rewritten, code)
    return re.sub(rf"\b{re.escape(_OLD)}\b[\w.]*", lambda dotted: new_place(dotted[0]), code)


def _imported(statement: str) -> list[tuple[str, str]]:
    """Each dotted name with the variable that it is given, which is empty where the code goes on using the dots."""
    try:
        [node] = ast.parse(statement).body
    except SyntaxError:
        return []
    if isinstance(node, ast.ImportFrom):
        return [(f"{node.module}.{each.name}", each.asname or each.name) for each in node.names]
    return [(each.name, each.asname or "") for each in getattr(node, "names", [])]


def _binding(dotted: str, name: str) -> list[str]:
    module, _, last = dotted.rpartition(".")
    if dotted.split(".")[0] == "checks":  # A hidden test reaches the course's checks/ by attribute, not by import.
        if name == "*":
            return ["from treegrade import checks", f"globals().update(vars({module}))"]
        return ["from treegrade import checks", *([f"{name} = {dotted}"] if name else [])]
    if not name:
        return [f"import {dotted}"]
    return [f"from {module} import {last}" + (f" as {name}" if name != last else "")]
