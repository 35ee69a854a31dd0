"""Tells a function with the right idea, but written for a list or for pandas, from one that is simply broken."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

from treegrade import Mistake
from treegrade.toolkit import Crash

Function = Callable[..., Any]
Adapter = Callable[[Function], Function]

NEEDS_A_LIST = Mistake(
    "Assumes a Python list",
    "It works on lists, but it is given NumPy arrays. They have no `.count` or `.index`, `+` does not join them, "
    "and `if not` fails on them. Start with `list(...)`, or use NumPy's functions.",
    credit=0.75,
    reteach="Read which type a function is given, and test it on that type. An array is not a list.",
)
NEEDS_PANDAS = Mistake(
    "Assumes a pandas Series",
    "It works on pandas data, but it is given NumPy arrays. They have no `.value_counts`, `.unique` or `.iloc`. "
    "Start with `pd.Series(...)`, or use NumPy's functions.",
    credit=0.75,
    reteach="Read which type a function is given, and test it on that type. An array is not a Series.",
)


def _as_pandas(array: np.ndarray) -> pd.Series | pd.DataFrame:
    return pd.Series(array) if array.ndim == 1 else pd.DataFrame(array)


def _labels_as_pandas(array: np.ndarray) -> pd.Series | np.ndarray:
    return pd.Series(array) if array.ndim == 1 else array


def _adapter(convert: Any) -> Adapter:
    return lambda function: lambda *args: function(*(convert(x) if isinstance(x, np.ndarray) else x for x in args))


def wrong_container(crash: Crash, check: Callable[[Adapter], None]) -> Mistake | None:
    """The mistake, if the function that crashed gets through `check` once its arrays are lists or pandas data.

    Any other slip that it then shows lowers the credit, and follows in the hint.
    """
    if crash.error not in ("AttributeError", "TypeError", "ValueError"):
        return None
    tries = [(NEEDS_A_LIST, np.ndarray.tolist), (NEEDS_PANDAS, _as_pandas), (NEEDS_PANDAS, _labels_as_pandas)]
    for mistake, convert in tries:
        try:
            check(_adapter(convert))
        except Crash:
            continue
        except Mistake as slip:
            both = mistake.worth(mistake.credit * slip.credit)
            both.hint = f"{mistake.hint.replace('It works on', 'It expects', 1)} Also: {slip}"
            return both
        return mistake
    return None


def with_containers(check: Callable[[Function], None], function: Function) -> None:
    """Run `check(function)`, and name the wrong container if that is why it crashes."""
    try:
        check(function)
    except Crash as crash:
        raise wrong_container(crash, lambda adapt: check(adapt(function))) or crash from None
