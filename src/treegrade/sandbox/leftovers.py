"""Lines that a student needed in Colab or at home, and that must not fail an answer here."""

import ast
import re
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
        return node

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
