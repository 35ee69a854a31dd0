"""The course's checks/ folder, as a hidden test sees it: `checks.lab` is checks/lab/."""

from types import ModuleType as _Module

from treegrade.judge.current import current as _current


def __getattr__(name: str) -> _Module:
    if name.startswith("__"):
        raise AttributeError(name)
    return _current().library.module(name)
