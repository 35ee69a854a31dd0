"""Lines that a student needed in Colab or at home, and that must not fail an answer here."""

import ast
import os
import re
import sys
from functools import wraps
from pathlib import Path
from typing import Any

INSTALL = re.compile(r"\b(pip[\d.]*|conda|mamba|apt|apt-get)\b[^|;&]*\s(install|update|upgrade)\b")
COLAB = "__colab__"


class Colab:
    """Stands in for anything in `google.colab`, and does nothing."""

    def __getattr__(self, name: str) -> "Colab":
        if name.startswith("_"):
            raise AttributeError(name)
        return self

    def __call__(self, *args: Any, **kwargs: Any) -> None:
        return None

    def upload(self, *args: Any, **kwargs: Any) -> dict[str, bytes]:
        """The assignment's files are in place already."""
        files = (path for path in sorted(Path().iterdir()) if path.is_file())
        return {path.name: path.read_bytes() for path in files if path.suffix != ".ipynb"}


class ColabImports(ast.NodeTransformer):
    """Binds what `google.colab` imports would bind to the stand-in."""

    def visit_Try(self, node: ast.Try) -> ast.AST:
        """Code that asks whether it is in Colab gets the true answer."""
        caught = " ".join(ast.unparse(handler.type) if handler.type else "Exception" for handler in node.handlers)
        return (
            node
            if re.search(r"\b(Import|ModuleNotFound)Error|\b(Base)?Exception", caught)
            else self.generic_visit(node)
        )

    def visit_Import(self, node: ast.Import) -> Any:
        names = [alias.asname or "google" for alias in node.names if alias.name.startswith("google.colab")]
        node.names = [alias for alias in node.names if not alias.name.startswith("google.colab")]
        return [*_bind(names, node), *([node] if node.names else [])]

    def visit_ImportFrom(self, node: ast.ImportFrom) -> Any:
        if not f"{node.module}.{node.names[0].name}".startswith("google.colab"):
            return node
        return _bind([alias.asname or alias.name for alias in node.names], node)


def _bind(names: list[str], at: ast.stmt) -> list[ast.stmt]:
    bindings = (ast.Assign([ast.Name(name, ast.Store())], ast.Name(COLAB, ast.Load())) for name in names)
    return [ast.copy_location(binding, at) for binding in bindings]


def ignore_colab_folders() -> None:
    """The files that were in Drive are beside the notebook here, so a move to that folder stays put."""
    change = os.chdir

    @wraps(change)
    def chdir(path: Any) -> None:
        if not re.match(r"/content\b|/?g?drive/My ?Drive", str(path)):
            change(path)

    os.chdir = chdir


def skip_installs(home: Path) -> None:
    """pip succeeds and does nothing: as a program, as `python -m pip`, and as a module."""
    (home / "pip.py").write_text("def main(*args):\n    return 0\n")
    for program in ("pip", "pip3"):
        with os.fdopen(os.open(home / program, os.O_CREAT | os.O_WRONLY, 0o755), "w") as script:
            script.write("#!/bin/sh\n")
    sys.path.insert(0, str(home))
    for variable in ("PATH", "PYTHONPATH"):
        os.environ[variable] = os.pathsep.join(filter(None, [str(home), os.environ.get(variable)]))
