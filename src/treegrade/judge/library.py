"""A course's checks/ folder as a Python package that lives in memory.

It is loaded from bytes, so it works on a machine that has no course folder. Each version gets a package name of its
own, so neither two courses nor two versions of one check ever share a module.
"""

import builtins
import hashlib
import importlib
import marshal
import re
import sys
import traceback
from collections.abc import Sequence
from importlib.abc import Loader, MetaPathFinder
from importlib.machinery import ModuleSpec
from pathlib import Path
from types import ModuleType
from typing import Any

from treegrade.sandbox.folders import Files

FOLDER = "checks"


def python_name(assignment: str) -> str:
    """What follows `checks.` for this assignment: "lab-1" is `checks.lab_1`."""
    return re.sub(r"\W|^(?=\d)", "_", assignment)


def read_folder(folder: Path) -> Files:
    paths = (path.relative_to(folder) for path in sorted(folder.rglob("*")) if path.is_file())
    return {
        path.as_posix(): (folder / path).read_bytes()
        for path in paths
        if not any(part.startswith(".") or part == "__pycache__" for part in path.parts)
    }


class Library(MetaPathFinder, Loader):
    def __init__(self, package: str, files: Files) -> None:
        self.package, self.files = package, files
        self.builtins = vars(builtins) | {"__import__": self._import}
        self.paths = {package: f"{FOLDER}/__init__.py"}  # By module. A folder is a package even without that file.
        for path in (Path(name) for name in files if name.endswith(".py")):
            for folder in path.parents[:-1]:
                self.paths[self._module_name(folder)] = f"{FOLDER}/{folder.as_posix()}/__init__.py"
            self.paths.setdefault(self._module_name(path.with_suffix("")), f"{FOLDER}/{path.as_posix()}")

    @classmethod
    def of(cls, files: Files) -> "Library":
        package = f"{FOLDER}_{hashlib.sha256(marshal.dumps(sorted(files.items()), 0)).hexdigest()[:16]}"
        for finder in sys.meta_path:
            if isinstance(finder, cls) and finder.package == package:
                return finder
        sys.meta_path.insert(0, library := cls(package, files))
        return library

    def module(self, name: str) -> ModuleType:
        """The module that checks call `checks.<name>`."""
        if f"{self.package}.{name}" not in self.paths:
            raise ModuleNotFoundError(f"the course's {FOLDER}/ folder has no Python file or folder named {name}")
        return importlib.import_module(f"{self.package}.{name}")

    def describe(self, error: BaseException) -> str:
        """The error, and the last line of checks/ that it passed through."""
        frames = [frame for frame in traceback.extract_tb(error.__traceback__) if frame.filename in self.paths.values()]
        if isinstance(error, SyntaxError):
            return f"{type(error).__name__}: {error.msg} ({error.filename}, line {error.lineno})"
        place = f" ({frames[-1].filename}, line {frames[-1].lineno})" if frames else ""
        return f"{type(error).__name__}: {error!s:.200}{place}"

    def _module_name(self, path: Path) -> str:
        return ".".join([self.package, *map(python_name, path.parts)])

    def _import(
        self, name: str, globals: Any = None, locals: Any = None, fromlist: Sequence[str] = (), level: int = 0
    ) -> ModuleType:
        if not level and name.partition(".")[0] == FOLDER:
            name = self.package + name.removeprefix(FOLDER)
        return __import__(name, globals, locals, fromlist, level)

    # What Python's import system asks of a finder and a loader.

    def find_spec(self, fullname: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        if fullname not in self.paths:
            return None
        return ModuleSpec(fullname, self, is_package=self.paths[fullname].endswith("/__init__.py"))

    def exec_module(self, module: ModuleType) -> None:
        def submodule(name: str) -> ModuleType:
            if f"{module.__name__}.{name}" in self.paths:
                return importlib.import_module(f"{module.__name__}.{name}")
            raise AttributeError(f"{self.paths[module.__name__]} has no `{name}`")

        vars(module).update(__builtins__=self.builtins, __getattr__=submodule)
        path = self.paths[module.__name__]
        exec(compile(self.files.get(path.removeprefix(f"{FOLDER}/"), b""), path, "exec"), vars(module))
