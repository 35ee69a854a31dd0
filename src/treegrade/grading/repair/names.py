"""The variables that a cell sets and uses, read from its text without running it."""

import ast
import re
import warnings
from collections.abc import Iterator
from functools import lru_cache

MAX_SOURCE = 20_000
_MAGIC = re.compile(r"^([ \t]*)[%!].*$", re.MULTILINE)
_SCOPES = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)
_HIDDEN_SCOPES = (ast.Lambda, ast.ListComp, ast.SetComp, ast.DictComp, ast.GeneratorExp)


def without_magics(source: str) -> str:
    return _MAGIC.sub(r"\1pass", source)


def statements(source: str, max_length: int = MAX_SOURCE) -> tuple[ast.stmt, ...]:
    """The cell's statements. Empty if it is not valid Python, or is too long to be worth parsing."""
    if len(source) > max_length:
        return ()
    try:
        with warnings.catch_warnings(action="ignore"):
            return tuple(ast.parse(without_magics(source)).body)
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return ()


def set_by(statement: ast.AST) -> Iterator[str]:
    pending = [statement]
    while pending:
        match node := pending.pop():
            case ast.Name(name, ast.Store()):
                yield name
            case ast.alias(name, alias):
                yield alias or name.split(".")[0]
            case _ if isinstance(node, _SCOPES):
                yield node.name
            case _ if not isinstance(node, _HIDDEN_SCOPES):
                pending.extend(ast.iter_child_nodes(node))


@lru_cache(maxsize=2048)
def sets(source: str) -> frozenset[str]:
    return frozenset(name for statement in statements(source) for name in set_by(statement))


@lru_cache(maxsize=512)
def uses(source: str) -> frozenset[str]:
    """The variables that a cell uses. Names in quotes count too, because that is how a judged test asks for them."""
    found = set()
    for node in (node for statement in statements(source) for node in ast.walk(statement)):
        match node:
            case ast.Name(name, ast.Load()) | ast.Constant(str(name)) if name.isidentifier():
                found.add(name)
    return frozenset(found)


def new_definitions(edited: str, original: str) -> str:
    """The imports, functions and variables in `edited` that `original` does not have."""
    known, lines = sets(original), edited.split("\n")
    kept: set[int] = set()
    for statement in statements(edited):
        defines = set(set_by(statement))
        if isinstance(statement, (ast.Import, ast.ImportFrom, ast.Assign, *_SCOPES)) and defines:
            is_import = isinstance(statement, ast.Import | ast.ImportFrom)
            if defines - known if is_import else not defines & known:
                start = min(node.lineno for node in [statement, *getattr(statement, "decorator_list", [])])
                kept.update(range(start - 1, statement.end_lineno or start))
    return "\n".join(lines[number] for number in sorted(kept))
