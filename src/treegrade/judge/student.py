"""What a hidden test may ask about the student whom it is marking."""

import hashlib
from collections.abc import Callable
from types import SimpleNamespace
from typing import TYPE_CHECKING, Any

from treegrade.judge.current import current
from treegrade.judge.library import FOLDER
from treegrade.judge.model import Remote, fitted_model

if TYPE_CHECKING:
    from numpy.random import RandomState


def value(variable: str) -> Any:
    """A copy of the student's variable, as plain data. Unset, None or `...` is "Not answered"."""
    return current().value(variable)


def function(variable: str) -> Callable[..., Any]:
    """The student's function. It runs in their kernel; arguments and results are plain data."""
    judge = current()
    return lambda *args, **kwargs: judge.call(variable, args, kwargs)


def model(variable: str) -> Remote:
    """The student's fitted estimator. `predict`, its other methods and its attributes are looked up in their kernel."""
    return fitted_model(current(), variable)


def setup() -> SimpleNamespace:
    """The variables of the instructor's `setup` cell, run afresh with the student's `NAME`."""
    return current().setup()


def file(name: str) -> bytes:
    """The instructor's copy of a file that ships with the assignment, or a hidden one: "checks/lab/key.csv"."""
    judge, (folder, _, rest) = current(), name.partition("/")
    return judge.library.files[rest] if folder == FOLDER and rest in judge.library.files else judge.read(name)


def seed(label: str) -> int:
    """A random seed that students cannot work out: the same for one label throughout one course."""
    digest = hashlib.sha256(f"{current().secret}/{label}".encode()).digest()
    return int.from_bytes(digest[:4])


def rng(label: str = "") -> "RandomState":
    """Draws inputs for a student's function. Each student has their own, so inputs that leak help nobody else."""
    from numpy.random import RandomState

    return RandomState(seed(f"{label}\0{current().student}"))


def record(**facts: Any) -> None:
    """Keep JSON-ready facts with the verdict, such as a `leaderboard` entry."""
    current().facts.update(facts)
