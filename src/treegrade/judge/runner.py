"""One student before the judge: fetches their answers, and turns each hidden test into a verdict."""

import builtins
import os
import random
import re
import reprlib
import sys
import warnings
from collections.abc import Callable
from contextvars import ContextVar
from dataclasses import dataclass, field
from functools import lru_cache, partial
from pathlib import Path
from types import CodeType, SimpleNamespace
from typing import Any

from treegrade.errors import Held
from treegrade.judge.library import FOLDER, Library, read_folder
from treegrade.judge.verdict import NOT_ANSWERED, Crash, Mistake, Review, as_mistake
from treegrade.sandbox.answers import answer
from treegrade.sandbox.folders import Files
from treegrade.sandbox.values import pack, unpack

TOO_LARGE = Mistake("Answer too large", "The answer is far bigger than what the question asks for.")
PRINTS = Mistake(
    "Prints instead of returning",
    "Your function shows its result but hands nothing back. End it with `return`.",
    reteach="print shows a value to a person; return hands it to the code that called the function.",
)

KNOWN_ERRORS = {*dir(builtins), "CellTimeoutError", "DeadKernelError", "ResourceLimitError"}

_active: ContextVar["Judge"] = ContextVar("judge")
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


class Judge:
    def __init__(
        self,
        ask: Callable[[str, Any], dict[str, Any]],
        read: Callable[[str], bytes],
        setup_source: str = "",
        secret: str = "",
        own_text: str = "",
        checks: Files | None = None,
    ) -> None:
        """`own_text` is what the student has seen, and so may be quoted back to them."""
        self.own_text, self.library = own_text, Library.of(checks or {})
        self.ask, self.read, self.setup_source, self.secret = ask, read, setup_source, secret
        self.name: Any = ""
        self.values: dict[str, str] = {}
        self.facts: dict[str, Any] = {}
        self._setup: SimpleNamespace | None = None

    def judge(self, test: str) -> Verdict:
        self.values, self.facts = {}, {}
        verdict = partial(Verdict, values=self.values, facts=self.facts)
        token = _active.set(self)
        _seed()
        try:
            with warnings.catch_warnings(action="ignore"):
                exec(_compiled(test), {"__name__": "hidden_test", "__builtins__": self.library.builtins})
        except AssertionError as failure:
            mistake = as_mistake(failure)
            # Mistakes are often constants, which would hold on to every frame that raised them.
            failure.__traceback__ = failure.__context__ = None
            return verdict(min(max(mistake.credit, 0), 1), mistake.name, mistake.hint, mistake.reteach)
        except Review as doubt:
            return verdict(None, review=str(doubt) or "The test asks for your decision.")
        except Held:
            raise
        except Exception as error:
            return verdict(None, review=f"The test itself failed: {type(error).__name__}: {error!s:.200}")
        finally:
            _active.reset(token)
        return verdict(1)

    def read_name(self) -> None:
        """Call as the setup cell starts, so that the judge builds the data that the student saw."""
        try:
            self.name = self.value("NAME")
        except Mistake:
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
        found = self._fetch(variable)
        if found is None or (isinstance(found, str) and not found.strip()):
            raise Mistake(NOT_ANSWERED, f"`{variable}` is still empty.")
        self.values[variable] = found[:300] if isinstance(found, str) else _brief.repr(found)[:600]
        return found

    def call(self, variable: str, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        result = self._fetch(variable, pack((args, kwargs)))
        if result is None:
            raise Mistake(NOT_ANSWERED, f"`{variable}` hands nothing back. Does it end with `return`?")
        return result

    def _fetch(self, variable: str, call: Any = None) -> Any:
        match self.ask(variable, call):
            case {"value": None, "printed": True}:
                raise PRINTS
            case {"value": packed}:
                try:
                    return unpack(packed)
                except Exception:
                    raise TOO_LARGE from None
            case {"missing": True} | {"error": "NotImplementedError"}:
                raise Mistake(NOT_ANSWERED, f"The notebook, run from the top, has no finished `{variable}`.")
            case {"error": str(error), "message": str(message)}:
                # The error came from a hidden input, which its name or message could carry out.
                unknown = re.fullmatch(r"name '(\w+)' is not defined", message)
                safe = unknown and re.search(rf"\b{unknown[1]}\b", self.own_text)
                raise crash(f"`{variable}`", error if error in KNOWN_ERRORS else "Exception", message if safe else "")
        raise TOO_LARGE


def crash(subject: str, error: str, message: str) -> Crash:
    error = re.sub(r"\W", "", error)[:60]
    if error == "CellTimeoutError":
        found = Crash("Never finishes", f"{subject} ran out of time. Look for a loop that cannot end.")
    else:
        detail = f"{error}: {message[:100]}" if message and error == "NameError" else error
        found = Crash(f"Stops with {error}", f"{subject} stopped with {detail}. Restart, run all, and test it.")
    found.error = error
    return found


def current() -> Judge:
    """The judge under way or, while an instructor runs a source notebook, one on their own kernel."""
    if judge := _active.get(None):
        return judge
    if os.environ.get("NBGRADER_EXECUTION") == "autograde":
        # An exception would be scored as a quiet zero. A dead kernel fails the submission.
        message = "treegrade: this test needs the judge. Check nbgrader_config.py, or run `treegrade grade`.\n"
        os.write(getattr(sys.stderr, "_original_stdstream_copy", 2), message.encode())
        os._exit(1)
    namespace = vars(sys.modules["__main__"])
    own = Judge(partial(answer, namespace), lambda name: Path(name).read_bytes(), checks=_checks_nearby())
    own._setup = SimpleNamespace(**namespace)
    return own


def _checks_nearby() -> Files:
    """A source notebook runs in its own folder, somewhere below the course's."""
    courses = (folder for folder in Path.cwd().parents if (folder / FOLDER).is_dir())
    return next((read_folder(course / FOLDER) for course in courses), {})


def _seed() -> None:
    """As the kernel is seeded, so that a test or a setup cell that forgot to gives the same marks every time."""
    import numpy as np

    random.seed(0)
    np.random.seed(0)


@lru_cache(maxsize=256)
def _compiled(source: str) -> CodeType:
    return compile(source, "<hidden test>", "exec")
