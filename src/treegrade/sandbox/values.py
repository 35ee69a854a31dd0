"""Plain data: the only form in which values cross between a kernel and the judge.

Packing keeps a value and leaves its class behind, so no method that a student wrote comes along.
"""

import math
import numbers
import sys
from collections.abc import Callable, Iterable, Mapping, Set, ValuesView
from dataclasses import dataclass, field
from typing import Any

MAX_ITEMS = 200_000
MAX_TEXT = 100_000
MAX_DEPTH = 100
MAX_BITS = 14_000  # Python refuses to write a longer integer as text.


class TooLarge(ValueError):
    """The value is past the limits above."""


@dataclass(frozen=True)
class Estimator:
    """A scikit-learn estimator, reduced to the name of its class and its parameters."""

    kind: str
    params: dict[str, Any]
    fitted: bool = field(default=False, compare=False, repr=False)


@dataclass(frozen=True)
class Opaque:
    """Any other object. Only the name of its class crosses."""

    kind: str


class _Walk:
    """Visits a value item by item, and stops at the limits."""

    def __init__(self) -> None:
        self.room, self.depth = MAX_ITEMS, 0

    def visit(self, item: Any) -> Any:
        self.room -= 1
        if self.room < 0 or self.depth > MAX_DEPTH or (isinstance(item, str) and len(item) > MAX_TEXT):
            raise TooLarge
        self.depth += 1
        converted = self.convert(item)
        self.depth -= 1
        return converted

    def each(self, items: Iterable[Any]) -> list[Any]:
        return [self.visit(item) for item in items]

    def convert(self, item: Any) -> Any:
        raise NotImplementedError


class _Packer(_Walk):
    def __init__(self) -> None:
        super().__init__()
        # A value cannot come from a library that nobody has imported.
        self.np: Any = sys.modules.get("numpy")
        self.pd: Any = sys.modules.get("pandas")

    def convert(self, item: Any) -> Any:
        if item is None or item is ... or (self.pd and item is self.pd.NA):
            return None
        if isinstance(item, bool) or (self.np and isinstance(item, self.np.bool_)):
            return bool(item)
        if isinstance(item, str):
            return str.__str__(item)
        if isinstance(item, numbers.Number) and not isinstance(item, complex):
            return _number(item)
        if self.np and isinstance(item, self.np.ndarray):
            return self._array(item)
        return self._table(item) or self._container(item) or self._object(item)

    def _array(self, item: Any) -> Any:
        if item.ndim == 0:
            return self.visit(item.item())
        if item.size > self.room:
            raise TooLarge
        items = self.np.ravel(item).tolist()
        if type(item) is self.np.ndarray and item.dtype.kind in "biuf" and item.dtype.itemsize <= 8:
            self.room -= len(items)  # They are plain numbers already.
        else:
            items = self.each(items)
        return ["array", item.dtype.kind, list(item.shape), *items]

    def _table(self, item: Any) -> list[Any] | None:
        pd = self.pd
        if pd and isinstance(item, pd.DataFrame):
            columns = (column.to_numpy() for _, column in item.items())
            return ["table", *self.each([list(item.columns), list(item.index), list(item.index.names), *columns])]
        if pd and isinstance(item, pd.Series):
            return ["series", *self.each([item.to_numpy(), list(item.index), item.name])]
        if pd and isinstance(item, pd.Index | pd.api.extensions.ExtensionArray):
            return ["list", *self.each(item)]
        return None

    def _container(self, item: Any) -> list[Any] | None:
        if isinstance(item, Mapping):
            return ["dict", *self.each(item.items())]
        for tag, kinds in (("tuple", tuple), ("set", set | frozenset), ("list", list | range | Set | ValuesView)):
            if isinstance(item, kinds):
                return [tag, *self.each(item)]
        return None

    def _object(self, item: Any) -> list[Any]:
        if not isinstance(item, type) and hasattr(item, "get_params"):
            return ["estimator", type(item).__name__, self.visit(item.get_params(deep=False)), _is_fitted(item)]
        return ["opaque", type(item).__name__]


def _number(item: Any) -> int | float:
    if not isinstance(item, numbers.Integral):
        return float(item)
    if int(item).bit_length() > MAX_BITS:
        raise TooLarge
    return int(item)


def _is_fitted(estimator: Any) -> bool:
    """Whether a model is fitted, by scikit-learn's convention. A model from another library is assumed to be."""
    if hasattr(estimator, "__sklearn_is_fitted__"):
        return bool(estimator.__sklearn_is_fitted__())
    learned = (name.endswith("_") and not name.startswith("__") for name in getattr(estimator, "__dict__", ()))
    return any(learned) or not type(estimator).__module__.startswith("sklearn.")


class _Unpacker(_Walk):
    def convert(self, item: Any) -> Any:
        match item:
            case str():
                return item.encode(errors="replace").decode()
            case None | bool() | int() | float():
                return item
            case ["array", str(kind), list(shape), *items]:
                return _array(kind, shape, self.each(items))
            case ["estimator", str(kind), ["dict", *_] as params, bool(fitted)]:
                return Estimator(self.visit(kind), self.visit(params), fitted)
            case ["opaque", str(kind)]:
                return Opaque(self.visit(kind))
            case [str(tag), *items] if tag in _CONTAINERS:
                return _CONTAINERS[tag](self.each(items))
        raise ValueError("not plain data")


def pack(value: object) -> Any:
    """`value` as JSON-ready data: a scalar, or a list that starts with a tag."""
    return _Packer().visit(value)


def unpack(data: Any) -> Any:
    """The reverse of `pack`. The data may be forged, so the limits are applied again."""
    return _Unpacker().visit(data)


def _dict(pairs: list[Any]) -> dict[Any, Any]:
    # Keys can be chosen to collide, which takes quadratic time. A loop in Python lets the test's time limit end that.
    found = {_key(key): value for key, value in pairs}
    if len(found) < len(pairs):
        raise ValueError("keys that cannot be told apart")
    return found


def _key(item: Any) -> Any:
    if isinstance(item, tuple):
        return tuple(map(_key, item))
    return frozenset(item) if isinstance(item, set) else item


def _array(kind: str, shape: list[int], items: list[Any]) -> Any:
    import numpy as np

    # Text arrays pad every item to the longest, and an empty array may claim any number of rows.
    padded = kind == "U" and len(items) * max(map(len, items), default=0)
    if padded > 10 * MAX_ITEMS or math.prod(filter(None, shape[:32])) > MAX_ITEMS:
        raise TooLarge
    dtype = {"b": bool, "i": np.int64, "u": np.int64, "f": float}.get(kind, object)
    if kind == "u" and max(items, default=0) >= 2**63:
        dtype = np.uint64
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


_CONTAINERS: dict[str, Callable[[list[Any]], Any]] = {
    "list": list,
    "tuple": tuple,
    "set": lambda members: set(_dict([(member, None) for member in members])),
    "dict": _dict,
    "series": lambda parts: _series(*parts),
    "table": lambda parts: _table(*parts),
}
