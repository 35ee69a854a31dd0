"""Runs inside a kernel, so that one sample answer leaves nothing behind for the next."""

import copy
from collections.abc import Callable
from pathlib import Path
from typing import Any


def snapshot(variables: dict[str, Any]) -> Callable[[], None]:
    """Returns a function that puts the variables back as they are now, and removes any newer file."""

    def copied(values: dict[str, Any]) -> dict[str, Any]:
        changeable = {
            name: value
            for name, value in values.items()
            if name not in ("In", "Out")
            and not isinstance(value, type)
            and any(hasattr(type(value), method) for method in ("__setitem__", "add", "fit", "randint"))
        }
        try:
            return values | copy.deepcopy(changeable)
        except (TypeError, copy.Error):
            return dict(values)

    # Names with an underscore are left alone: they hold IPython's state, and this function's result.
    saved = copied({name: value for name, value in variables.items() if not name.startswith("_")})
    files = set(Path().rglob("*"))

    def restore() -> None:
        for name in [name for name in variables if name not in saved and not name.startswith("_")]:
            del variables[name]
        variables.update(copied(saved))
        for path in set(Path().rglob("*")) - files:
            if path.is_file():
                path.unlink()

    return restore
