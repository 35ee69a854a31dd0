"""Plain data: the only form in which values cross between a kernel and the judge.

Packing keeps a value and leaves its class behind, so no method that a student wrote comes along.
"""

import math
import numbers
import sys
from collections.abc import Iterable, Mapping, Set
from dataclasses import dataclass
from typing import Any

MAX_ITEMS = 200_000
MAX_TEXT = 100_000
MAX_DEPTH = 100


class TooLarge(ValueError):
    """The value is past the limits above."""


@dataclass(frozen=True)
class Estimator:
    """A scikit-learn estimator, reduced to the name of its class and its parameters."""

    kind: str
    params: dict[str, Any]


@dataclass(frozen=True)
class Opaque:
    """Any other object. Only the name of its class crosses."""

    kind: str


def pack(value: object) -> Any:
    """`value` as JSON-ready data: a scalar, or a list that starts with a tag."""
    room = MAX_ITEMS
    # A value cannot come from a library that nobody has imported.
    np, pd = sys.modules.get("numpy"), sys.modules.get("pandas")

    def visit(item: Any, depth: int) -> Any:
        nonlocal room
        room -= 1
        if room < 0 or depth > MAX_DEPTH or (isinstance(item, str) and len(item) > MAX_TEXT):
            raise TooLarge

        def each(items: Iterable[Any]) -> list[Any]:
            return [visit(inner, depth + 1) for inner in items]

        if item is None or item is ... or (pd and item is pd.NA):
            return None
        if isinstance(item, bool) or (np and isinstance(item, np.bool_)):
            return bool(item)
        if isinstance(item, str):
            return str.__str__(item)
        if isinstance(item, numbers.Integral):
            return int(item)
        if isinstance(item, numbers.Number) and not isinstance(item, complex):
            return float(item)  # type: ignore[arg-type]
        if pd and isinstance(item, pd.DataFrame):
            columns = (column.to_numpy() for _, column in item.items())
            return ["table", *each([list(item.columns), list(item.index), list(item.index.names), *columns])]
        if pd and isinstance(item, pd.Series):
            return ["series", *each([item.to_numpy(), list(item.index), item.name])]
        if pd and isinstance(item, pd.Index | pd.api.extensions.ExtensionArray):
            return ["list", *each(item)]
        if np and isinstance(item, np.ndarray):
            if item.ndim == 0:
                return visit(item.item(), depth + 1)
            if item.size > room:
                raise TooLarge
            return ["array", item.dtype.kind, list(item.shape), *each(np.ravel(item).tolist())]
        if isinstance(item, Mapping):
            return ["dict", *each(item.items())]
        if isinstance(item, tuple):
            return ["tuple", *each(item)]
        if isinstance(item, set | frozenset):
            return ["set", *each(item)]
        if isinstance(item, list | range | Set | type({}.values())):
            return ["list", *each(item)]
        if not isinstance(item, type) and hasattr(item, "get_params"):
            return ["estimator", type(item).__name__, visit(item.get_params(deep=False), depth + 1)]
        return ["opaque", type(item).__name__]

    return visit(value, 0)


def unpack(data: Any) -> Any:
    """The reverse of `pack`. The data may be forged, so the limits are applied again."""
    room = MAX_ITEMS

    def visit(item: Any, depth: int) -> Any:
        nonlocal room
        room -= 1
        if room < 0 or depth > MAX_DEPTH:
            raise TooLarge

        def each(items: list[Any]) -> list[Any]:
            return [visit(inner, depth + 1) for inner in items]

        match item:
            case ["set" | "dict", *members]:
                room -= len(members) ** 2 // 1000  # Keys can be chosen to collide, which takes quadratic time.
                if room < 0:
                    raise TooLarge
        match item:
            case str() if len(item) > MAX_TEXT:
                raise TooLarge
            case str():
                return item.encode(errors="replace").decode()
            case None | bool() | int() | float():
                return item
            case ["list", *items]:
                return each(items)
            case ["tuple", *items]:
                return tuple(each(items))
            case ["set", *items]:
                return set(each(items))
            case ["dict", *pairs]:
                return dict(each(pairs))
            case ["array", str(kind), list(shape), *items]:
                return _array(kind, shape, each(items))
            case ["series", *parts]:
                return _series(*each(parts))
            case ["table", *parts]:
                return _table(*each(parts))
            case ["estimator", str(kind), ["dict", *_] as params]:
                return Estimator(visit(kind, depth), visit(params, depth + 1))
            case ["opaque", str(kind)]:
                return Opaque(visit(kind, depth))
        raise ValueError("not plain data")

    return visit(data, 0)


def _array(kind: str, shape: list[int], items: list[Any]) -> Any:
    import numpy as np

    # Text arrays pad every item to the longest, and an empty array may claim any number of rows.
    padded = kind == "U" and len(items) * max(map(len, items), default=0)
    if padded > 10 * MAX_ITEMS or math.prod(filter(None, shape[:32])) > MAX_ITEMS:
        raise TooLarge
    dtype = {"b": bool, "i": np.int64, "u": np.int64, "f": float}.get(kind, object)
    array = np.fromiter(items, dtype, len(items)).reshape(shape)
    return array.astype(str) if padded else array


def _series(values: Any, index: list[Any], name: Any) -> Any:
    import pandas as pd

    return pd.Series(values, index=index, name=name)


def _table(names: list[Any], index: list[Any], index_names: list[Any], *columns: Any) -> Any:
    import pandas as pd

    if any(len(column) != len(index) or column.ndim != 1 for column in columns):
        raise ValueError("ragged table")
    table = pd.DataFrame(dict(enumerate(columns)), index=pd.Index(index))
    if table.index.nlevels == len(index_names):
        table.index.names = index_names
    return table.set_axis(names, axis="columns")
