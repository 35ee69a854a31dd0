"""What a hidden test may ask about the student whom it is marking."""

import hashlib
from collections.abc import Callable
from types import SimpleNamespace
from typing import Any

from treegrade.judge.runner import current


def value(variable: str) -> Any:
    """A copy of the student's variable, as plain data. Unset, None or `...` is "Not answered"."""
    return current().value(variable)


def function(variable: str) -> Callable[..., Any]:
    """The student's function. It runs in their kernel; arguments and results are plain data."""
    judge = current()
    return lambda *args, **kwargs: judge.call(variable, args, kwargs)


def setup() -> SimpleNamespace:
    """The variables of the instructor's `setup` cell, run afresh with the student's `NAME`."""
    return current().setup()


def file(name: str) -> bytes:
    """The instructor's copy of a file that ships with the assignment."""
    return current().read(name)


def seed(label: str) -> int:
    """A random seed that students cannot work out: the same for one label throughout one course."""
    digest = hashlib.sha256(f"{current().secret}/{label}".encode()).digest()
    return int.from_bytes(digest[:4])


def record(**facts: Any) -> None:
    """Keep JSON-ready facts with the verdict, such as a `leaderboard` entry."""
    current().facts.update(facts)
