"""The kernel's side of the judge's two questions: what is this value, and what does this call give?"""

import contextlib
import io
import traceback
from functools import reduce
from typing import Any

from .values import TooLarge, pack, unpack


class _Printed(io.TextIOBase):
    """Remembers only that something was printed, so a chatty answer costs no memory."""

    seen = False

    def write(self, text: str) -> int:
        self.seen = True
        return len(text)


def answer(namespace: dict[str, Any], variable: str, call: Any = None) -> dict[str, Any]:
    """Look up a variable, or an attribute such as "model.predict", and, given packed `(args, kwargs)`, call it."""
    name, *attributes = variable.split(".")
    if name not in namespace:
        return {"missing": True}
    printed = _Printed()
    with contextlib.redirect_stdout(printed), contextlib.redirect_stderr(_Printed()):
        try:
            found = reduce(getattr, attributes, namespace[name])
            if call is not None:
                args, kwargs = unpack(call)
                found = found(*args, **kwargs)
        except BaseException as error:  # exit() in an answer is one more way to be wrong
            return _failure(error, namespace)
        try:
            return {"value": pack(found), "printed": printed.seen}
        except BaseException as error:
            return {"too_large" if isinstance(error, TooLarge) else "unreadable": True}


def _failure(error: BaseException, namespace: dict[str, Any]) -> dict[str, Any]:
    kinds = (kind for kind in type(error).__mro__ if kind.__module__ == "builtins" or kind.__name__ == "NotFittedError")
    frames = (frame for frame, _ in traceback.walk_tb(error.__traceback__) if frame.f_globals is namespace)
    functions = " ".join(dict.fromkeys(frame.f_code.co_name for frame in frames))
    return {"error": next(kinds).__name__, "message": str(error)[:200], "functions": functions}
