"""Which statements of a notebook an answer depends on, read from their text without running them."""

import ast
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import lru_cache

from treegrade.grading.repair import names

MAX_SOURCE = 5 * names.MAX_SOURCE  # A set-up cell with its helpers pasted in is long.
_DEFINED = re.compile(
    r"^(?:def|class|import|from \S+ import) +(\w+)|^(\w+(?:[ \t]*,[ \t]*\w+)*)[ \t]*=|\bas (\w+)", re.MULTILINE
)


@dataclass(frozen=True)
class Statement:
    code: str  # The same for two statements that differ only in layout.
    sets: frozenset[str]
    changes: frozenset[str]  # Variables whose items, attributes or methods it may use to change them.
    uses: frozenset[str]
    is_import: bool = False


@lru_cache(maxsize=1024)
def statements(source: str) -> tuple[Statement, ...]:
    """A cell's statements. One that cannot be parsed counts as one statement, with whatever it seems to set."""
    if parsed := names.statements(source, MAX_SOURCE):
        return tuple(map(_statement, parsed))
    code = re.sub(r"#.*", "", source[:MAX_SOURCE])
    sets = frozenset(re.findall(r"\w+", " ".join(map(" ".join, _DEFINED.findall(code)))))
    return (Statement(source, sets, frozenset(), frozenset(re.findall(r"\b[^\W\d]\w*", code))),)


def _statement(node: ast.stmt) -> Statement:
    nodes = list(ast.walk(node))
    loaded = {each.id for each in nodes if isinstance(each, ast.Name) and isinstance(each.ctx, ast.Load)}
    uses = frozenset(loaded.difference(*map(_local_names, nodes)))
    changes = frozenset(() if isinstance(node, ast.FunctionDef) else _changed(node))
    is_import = isinstance(node, ast.Import | ast.ImportFrom)
    return Statement(ast.dump(node), frozenset(names.set_by(node)), changes, uses, is_import)


def _local_names(node: ast.AST) -> list[str]:
    match node:
        case ast.arg(name):
            return [name]
        case ast.comprehension(target):
            return list(names.set_by(target))
        case ast.FunctionDef(body=body):
            return [name for line in body for name in names.set_by(line)]
    return []


def _changed(statement: ast.stmt) -> Iterator[str]:
    for node in ast.walk(statement):
        match node:
            case (
                ast.Expr(ast.Call(ast.Attribute(target)))
                | ast.Subscript(target, ctx=ast.Store())
                | ast.Attribute(target, ctx=ast.Store())
            ):
                while isinstance(target, ast.Attribute | ast.Subscript):
                    target = target.value
                if isinstance(target, ast.Name):
                    yield target.id


@lru_cache(maxsize=1024)
def set_by(source: str) -> frozenset[str]:
    return frozenset(name for statement in statements(source) for name in statement.sets)


@lru_cache(maxsize=1024)
def used_by(source: str) -> frozenset[str]:
    return frozenset(name for statement in statements(source) for name in statement.uses)


def is_needed(source: str, earlier: Iterable[str], later: Iterable[str]) -> bool:
    """Whether a `later` cell uses a variable that `source` is the first to set."""
    own = set_by(source)
    own = own and own.difference(*map(set_by, earlier))
    for other in later if own else ():
        if own & (used_by(other) - set_by(other)):
            return True
        own -= set_by(other)
    return False


def needed(wanted: Iterable[str], sources: Iterable[str]) -> tuple[set[str], set[Statement]]:
    """The variables and the statements of `sources` that the `wanted` variables depend on."""
    everything = [statement for source in sources for statement in statements(source)]
    modules = {name for statement in everything if statement.is_import for name in statement.sets}
    makers: dict[str, list[Statement]] = {}
    for statement in everything:
        for name in statement.sets | (statement.changes - modules):
            makers.setdefault(name, []).append(statement)
    variables: set[str] = set()
    found: set[Statement] = set()
    pending = list(wanted)
    while pending:
        if (name := pending.pop()) not in variables:
            variables.add(name)
            new = set(makers.get(name, ())) - found
            found |= new
            pending += [used for statement in new for used in statement.uses]
    return variables, found
