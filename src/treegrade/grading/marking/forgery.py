"""The known ways to fool a test that runs in the student's kernel. Finding one sends the question to a person."""

import ast
import re
from collections.abc import Iterable, Iterator
from functools import lru_cache
from typing import NamedTuple

from nbformat import NotebookNode

from treegrade.grading.course.master import Master, grade_id, is_fixed, is_test
from treegrade.grading.marking import flow
from treegrade.grading.repair import names
from treegrade.grading.repair.metadata import cell_metadata
from treegrade.sandbox.folders import Files

ANYTHING, OBJECT = "*", "=="
_COMPARISONS = {
    "__eq__": True,
    "__ne__": False,
    **dict.fromkeys(("__lt__", "__le__", "__gt__", "__ge__", "__contains__"), True),
}
_HELPER = re.compile(
    r"assert\w*|\w*(is|all)close|array_equ\w+|approx|ok_|eq_|\w*almost_?equal\w*|isinstance|abs|all", re.IGNORECASE
)
_HOOKS = {
    "ast_transformers",
    "input_transformers_post",
    "input_transformers_cleanup",
    "set_custom_exc",
    "run_code",
    "showtraceback",
}
_SUSPECT = re.compile(
    rf"__(eq|ne|lt|le|gt|ge|contains)__|mock|modules|class |{_HELPER.pattern}|{'|'.join(_HOOKS)}", re.IGNORECASE
)


class Forgery(NamedTuple):
    what: str
    target: str  # The helper that it replaces, or else OBJECT or ANYTHING.
    code: str  # Its statement, as `flow` spells it.


def flag(master: Master, notebook: NotebookNode, own_files: Files) -> None:
    """Note on each ordinary test how the student's code before it, or a module of theirs, could have fooled it."""
    found = _in_modules(own_files)
    given = _codes(cell.source for cell in master.cells if cell.cell_type == "code")
    code = [cell for cell in notebook.cells if cell.cell_type == "code"]
    for at, cell in enumerate(code):
        if not is_fixed(cell):
            found += [forgery for forgery in _forgeries(cell.source) if forgery.code not in given]
        is_ordinary_test = is_test(cell) and grade_id(cell) not in master.judged
        if found and is_ordinary_test and (fooling := _fooling(found, cell.source, [c.source for c in code[:at]])):
            cell_metadata(cell)["forged"] = fooling.what


def _in_modules(files: Files) -> list[Forgery]:
    modules = (content.decode(errors="replace") for name, content in files.items() if name.endswith(".py"))
    return [forgery for source in modules for forgery in _forgeries(source)]


def _codes(sources: Iterable[str]) -> set[str]:
    return {statement.code for source in sources for statement in flow.statements(source)}


def _fooling(found: list[Forgery], test: str, earlier: list[str]) -> Forgery | None:
    _, statements = flow.needed(flow.used_by(test), earlier)
    in_notebook = _codes(earlier)
    behind, words = {statement.code for statement in statements}, set(re.findall(r"\w+", test))
    for forgery in found:
        reaches = forgery.target == OBJECT and (forgery.code in behind or forgery.code not in in_notebook)
        if reaches or forgery.target == ANYTHING or forgery.target in words:
            return forgery
    return None


@lru_cache(maxsize=1024)
def _forgeries(source: str) -> list[Forgery]:
    found = []
    for statement in names.statements(source, flow.MAX_SOURCE) if _SUSPECT.search(source) else ():
        code, nodes = ast.dump(statement), list(ast.walk(statement))
        if any(_is_always_equal(node, has_mock="mock" in source) for node in nodes):
            found.append(Forgery("makes an object that passes every comparison", OBJECT, code))
        if any(isinstance(node, ast.Attribute) and node.attr in _HOOKS for node in nodes):
            found.append(Forgery("changes how tests are run", ANYTHING, code))
        found += [Forgery(f"replaces `{name}`", name, code) for name in _replaced(statement)]
    return found


def _is_always_equal(node: ast.AST, has_mock: bool) -> bool:
    match node:
        case ast.FunctionDef(name) | ast.keyword(str(name)) if name in _COMPARISONS:
            return _always(getattr(node, "value", node), _COMPARISONS[name])
        case ast.Assign([ast.Name(name) | ast.Attribute(attr=name), *_], value) if name in _COMPARISONS:
            return _always(value, _COMPARISONS[name])
        case ast.Dict(keys, values):
            return any(_is_forged_pair(key, value) for key, value in zip(keys, values, strict=True))
        case ast.Call(ast.Name("setattr"), [_, key, value]):
            return _is_forged_pair(key, value)
        case ast.ImportFrom("unittest.mock" | "mock", aliases):
            return any(alias.name == "ANY" for alias in aliases)
        case ast.Attribute(attr="ANY"):
            return has_mock
    return False


def _is_forged_pair(key: ast.expr | None, value: ast.expr) -> bool:
    return isinstance(key, ast.Constant) and key.value in _COMPARISONS and _always(value, _COMPARISONS[str(key.value)])


def _always(function: ast.AST, passing: bool) -> bool:
    """Whether it gives the result that passes a test, whatever it is compared with."""
    results = [node.value for node in ast.walk(function) if isinstance(node, ast.Return)]
    results += [function.body] if isinstance(function, ast.Lambda) else []
    return bool(results) and all(each and _is_fixed_at(each, passing) for each in results)


def _is_fixed_at(result: ast.expr, passing: bool) -> bool:
    if isinstance(result, ast.Constant):
        return bool(result.value) == passing
    return not any(isinstance(node, ast.Name) for node in ast.walk(result))


def _replaced(statement: ast.stmt) -> Iterator[str]:
    """Helpers that it defines or patches, and libraries that it swaps for something else."""
    if not isinstance(statement, ast.Import | ast.ImportFrom):
        yield from (
            name for name in names.set_by(statement) if _HELPER.fullmatch(name) or name in ("np", "math", "pytest")
        )
    for node in ast.walk(statement):
        match node:
            case ast.Attribute(attr=name, ctx=ast.Store()) if _HELPER.fullmatch(name):
                yield name
            case ast.Subscript(ast.Attribute(attr="modules"), ast.Constant(str(name)), ast.Store()):
                yield name.split(".")[0]
            case ast.Subscript(_, ast.Constant(str(name)), ast.Store()) if _HELPER.fullmatch(name) and name not in (
                "all",
                "abs",
            ):
                yield name
            case ast.Call(
                ast.Name("setattr" | "patch") | ast.Attribute(attr="patch" | "object" | "setattr"), arguments
            ):
                texts = (
                    each.value for each in arguments if isinstance(each, ast.Constant) and isinstance(each.value, str)
                )
                yield from (name for text in texts if _HELPER.fullmatch(name := text.split(".")[-1]))
