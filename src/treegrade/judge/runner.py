"""The judge: fetches one student's answers from their kernel, and turns each hidden test into a verdict."""

import random
import reprlib
import warnings
from collections.abc import Callable
from contextvars import ContextVar
from dataclasses import dataclass, field
from functools import lru_cache, partial
from types import CodeType, SimpleNamespace
from typing import Any

from treegrade.errors import Held
from treegrade.judge.crashes import crash
from treegrade.judge.library import Library
from treegrade.judge.time_limit import OutOfTime, TimeLimit
from treegrade.judge.verdict import NOT_ANSWERED, Crash, Mistake, Review, as_mistake
from treegrade.sandbox.folders import Files
from treegrade.sandbox.values import TooLarge, pack, unpack

SECONDS = 30  # For a hidden test, in a course that sets no time limit for cells.
LEAST_SECONDS = 10.0  # The first test in a process also loads the libraries.
TEST_FAILED = "The test itself failed"
PRINTS = Mistake(
    "Prints instead of returning",
    "Your function shows its result but hands nothing back. End it with `return`.",
    reteach="print shows a value to a person; return hands it to the code that called the function.",
)

active: ContextVar["Judge"] = ContextVar("judge")
_brief = reprlib.Repr()
_brief.maxstring = _brief.maxother = 300
_brief.maxlist = _brief.maxtuple = _brief.maxdict = _brief.maxset = 12
_brief.maxlevel = 3


@dataclass
class Verdict:
    credit: float | None  # The share of the points; None waits for the instructor.
    mistake: str = ""
    hint: str = ""
    reteach: str = ""
    review: str = ""  # Why it waits. For the instructor alone.
    values: dict[str, str] = field(default_factory=dict)  # The variables that the test read, in brief.
    facts: dict[str, Any] = field(default_factory=dict)
    error: str = ""  # What the student's function raised. For the instructor alone.
    cells: list[str] = field(default_factory=list)  # Other answer cells that the instructor should see.


class Judge:
    def __init__(
        self,
        ask: Callable[[str, Any], dict[str, Any]],
        read: Callable[[str], bytes],
        setup_source: str = "",
        secret: str = "",
        own_text: str = "",
        checks: Files | None = None,
        student: str = "",
    ) -> None:
        """`own_text` is what the student has seen, and so may be quoted back to them."""
        self.own_text, self.library, self.student = own_text, Library.of(checks or {}), student
        self.ask, self.read, self.setup_source, self.secret = ask, read, setup_source, secret
        self.name: Any = ""
        self.values: dict[str, str] = {}
        self.facts: dict[str, Any] = {}
        self._endless: frozenset[str] = frozenset()
        self._setup: SimpleNamespace | None = None
        self._limit = TimeLimit(SECONDS)

    def judge(self, test: str, seconds: float | None = None) -> Verdict:
        self.values, self.facts, self._limit = {}, {}, TimeLimit(max(seconds or SECONDS, LEAST_SECONDS))
        verdict = partial(Verdict, values=self.values, facts=self.facts)
        token = active.set(self)
        _seed()
        try:
            with warnings.catch_warnings(action="ignore"), self._limit.enforced():
                exec(_compiled(test), {"__name__": "hidden_test", "__builtins__": self.library.builtins})
        except AssertionError as failure:
            mistake = as_mistake(failure)
            # Mistakes are often constants, which would hold on to every frame that raised them.
            failure.__traceback__ = failure.__context__ = None
            error = mistake.details if isinstance(mistake, Crash) else ""
            return verdict(min(max(mistake.credit, 0), 1), mistake.name, mistake.hint, mistake.reteach, error=error)
        except Review as doubt:
            why = str(doubt) or "The test asks for your decision."
            return verdict(None, review=why, error=doubt.error, cells=doubt.cells)
        except OutOfTime:
            return verdict(None, review=f"{TEST_FAILED}: it ran for more than {self._limit.seconds:g} seconds.")
        except Held:
            raise
        except (Exception, SystemExit) as fault:
            return verdict(None, review=f"{TEST_FAILED}: {self.library.describe(fault)}")
        finally:
            active.reset(token)
        return verdict(1)

    def read_name(self) -> None:
        """Call as the setup cell starts, so that the judge builds the data that the student saw."""
        try:
            self.name = self.value("NAME")
        except (Mistake, Review):
            self.name = ""

    def setup(self) -> SimpleNamespace:
        if self._setup is None:
            if not self.setup_source:
                raise LookupError("this notebook has no locked cell with the id `setup`")
            namespace = {"NAME": self.name, "NBGRADER_EXECUTION": "autograde", "print": lambda *args, **kwargs: None}
            _seed()
            exec(_compiled(self.setup_source), namespace)
            self._setup = SimpleNamespace(**namespace)
        return self._setup

    def value(self, variable: str) -> Any:
        found = self.fetch(variable)
        if found is None or (isinstance(found, str) and not found.strip()):
            raise Mistake(NOT_ANSWERED, f"`{variable}` is still empty.")
        self.values[variable] = found[:300] if isinstance(found, str) else _brief.repr(found)[:600]
        return found

    def call(self, variable: str, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        result = self.fetch(variable, pack((args, kwargs)))
        if result is None:
            raise Mistake(NOT_ANSWERED, f"`{variable}` hands nothing back. Does it end with `return`?")
        return result

    def fetch(self, variable: str, call: Any = None) -> Any:
        with self._limit.paused():
            reply = self.ask(variable, call)
        match reply:
            case {"value": None, "printed": True}:
                raise PRINTS
            case {"value": packed}:
                try:
                    return unpack(packed)
                except Exception as error:
                    raise _unreadable(variable, isinstance(error, TooLarge)) from None
            case {"missing": True} | {"error": "NotImplementedError"}:
                raise Mistake(NOT_ANSWERED, f"The notebook, run from the top, has no finished `{variable}`.")
            case {"error": str(error), "message": str(message)}:
                found = crash(f"`{variable}`", error, message, self.own_text)
                found.functions = tuple(str(reply.get("functions", ""))[:1000].split())
                found.endless = self._endless = self._endless | ({variable} if error == "CellTimeoutError" else set())
                raise found
        raise _unreadable(variable, "too_large" in reply)


def _unreadable(variable: str, too_large: bool) -> Review:
    why = "is too large to bring to the test" if too_large else "is not data that the test can read"
    return Review(f"`{variable}` {why}, so it may be right or wrong.")


def _seed() -> None:
    """Seed as the kernel does, so that a test or set-up cell with no seed gives the same marks every time."""
    import numpy as np

    random.seed(0)
    np.random.seed(0)


@lru_cache(maxsize=256)
def _compiled(source: str) -> CodeType:
    return compile(source, "<hidden test>", "exec")
