"""The kernel's side of the judge's two questions: what is this value, and what does this call give?"""

import contextlib
import io
from typing import Any

from .values import TooLarge, pack, unpack


class _Printed(io.TextIOBase):
    """Remembers only that something was printed, so a chatty answer costs no memory."""

    seen = False

    def write(self, text: str) -> int:
        self.seen = True
        return len(text)


def answer(namespace: dict[str, Any], variable: str, call: Any = None) -> dict[str, Any]:
    """Look up a variable and, given packed `(args, kwargs)`, call it."""
    if variable not in namespace:
        return {"missing": True}
    printed = _Printed()
    try:
        with contextlib.redirect_stdout(printed), contextlib.redirect_stderr(_Printed()):
            found = namespace[variable]
            if call is not None:
                args, kwargs = unpack(call)
                found = found(*args, **kwargs)
            return {"value": pack(found), "printed": printed.seen}
    except TooLarge:
        return {"too_large": True}
    except BaseException as error:  # exit() in an answer is one more way to be wrong
        builtin = next(kind for kind in type(error).__mro__ if kind.__module__ == "builtins")
        return {"error": builtin.__name__, "message": str(error)[:200]}
