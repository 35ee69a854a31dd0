"""Remembers answers that cannot change. scikit-learn asks `inspect` the same few questions for every fit and score."""

import inspect
from functools import cache, wraps
from types import FunctionType
from typing import Any

IMMUTABLE_TYPE = 1 << 8  # Py_TPFLAGS_IMMUTABLETYPE
_ABSENT = object()


def remember_inspections() -> None:
    """Call before the libraries load, since they import these functions by name."""
    getattr_static, signature = inspect.getattr_static, inspect.signature
    found: dict[tuple[type, str], Any] = {}

    @wraps(getattr_static)
    def quick_getattr_static(obj: Any, attr: str, *default: Any, **named: Any) -> Any:
        kind = type(obj)
        # An array or a list has no attributes of its own, and nobody can give its type any.
        if default and kind.__flags__ & IMMUTABLE_TYPE and not kind.__dictoffset__ and type(attr) is str:
            if (kind, attr) not in found:
                found[kind, attr] = getattr_static(obj, attr, _ABSENT)
            return default[0] if found[kind, attr] is _ABSENT else found[kind, attr]
        return getattr_static(obj, attr, *default, **named)

    remembered = cache(signature)

    @wraps(signature)
    def quick_signature(obj: Any, **options: Any) -> inspect.Signature:
        is_library = type(obj) is FunctionType and str(obj.__module__).startswith("sklearn.")
        return remembered(obj) if is_library and not options else signature(obj, **options)

    inspect.getattr_static, inspect.signature = quick_getattr_static, quick_signature
