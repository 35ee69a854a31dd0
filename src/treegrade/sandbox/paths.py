"""Paths that were right on the student's machine lead to the same file beside the notebook."""

import builtins
import io
import os
import re
import sys
from collections.abc import Callable
from functools import wraps
from pathlib import Path
from typing import Any


def follow_to(folder: Path, is_active: Callable[[], bool], namespace: dict[str, Any]) -> None:
    """While `is_active`, a path that fails is tried again by its last part. `namespace` has IPython's own `open`."""

    def beside(path: Any, error: OSError, creating: bool) -> str | None:
        if not (is_active() and isinstance(path, str | os.PathLike) and isinstance(text := os.fspath(path), str)):
            return None
        name = re.split(r"[/\\]", text)[-1]
        if name in ("", ".", "..", text) or name.endswith((".py", ".pyc", ".ipynb")):
            return None
        if creating:
            is_elsewhere = text.startswith(("/", "~")) and not text.startswith(str(folder))
            return str(folder / name) if is_elsewhere and isinstance(error, FileNotFoundError) else None
        return str(folder / name) if os.path.isfile(folder / name) else None  # noqa: PTH113

    def forgiving(function: Callable[..., Any]) -> Callable[..., Any]:
        @wraps(function)
        def attempt(*args: Any, **kwargs: Any) -> Any:
            try:
                return function(*args, **kwargs)
            except (FileNotFoundError, PermissionError) as error:
                mode = kwargs.get("mode", args[1] if args[1:] else "r")
                if not (args and (own := beside(args[0], error, creating="r" not in mode))):
                    raise
            return function(own, *args[1:], **kwargs)

        return attempt

    builtins.open, io.open, namespace["open"] = map(forgiving, (builtins.open, io.open, namespace["open"]))
    if numpy_files := sys.modules.get("numpy.lib._datasource"):  # It has its own `open`, behind `loadtxt`.
        numpy_files.open = forgiving(numpy_files.open)  # type: ignore[attr-defined]
