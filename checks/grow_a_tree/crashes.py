"""Names the mistakes in this lab that show up as a crash in a student's function."""

import re
from collections.abc import Callable
from typing import Any

from checks.shared.containers import with_containers
from treegrade import Mistake
from treegrade.toolkit import Crash

ENDLESS = Mistake(
    "Recursion never ends",
    "Each call must get a smaller job than its caller, and some call must return a leaf.",
    reteach="A recursion needs a base case, and every call must move towards it.",
)
PAST_THE_LEAF = Mistake(
    "Does not stop at a leaf",
    "You treat a label as if it were a question. Test `isinstance(tree, dict)` before you look inside it.",
    reteach="Test for a leaf first. It is the base case, and every path ends in one.",
)
OTHER_KEY = Mistake(
    "Looks for a key that a node lacks",
    'A node is a dict. Read it as `tree["column"]`, and its other keys are "threshold", "left" and "right".',
    reteach="Write one node on the board as a dict, and read each of its four entries.",
)
UNPACKS_NONE = Mistake(
    "Unpacks a split that is not there",
    "`best_split` returns None for a single row. Test your reasons to stop before you take its result apart.",
    reteach="A recursion tests its base cases first, and only then does any work.",
)
OTHER_ROWS = Mistake(
    "Mixes the rows of different tables",
    "Use only the function's own arguments, not `X_train` or `y_train`, and pick the same rows from `X` and `y`.",
    reteach="Each call works on the rows that it was given. A notebook's variable inside a function is a warning sign.",
)
# The first pattern that is found in "ErrorType: message" names the mistake.
CRASHES = {
    "^RecursionError": ENDLESS,
    "TypeError: 'int' object is not subscriptable|argument of type 'int' is not": PAST_THE_LEAF,
    "^KeyError|'dict' object has no attribute": OTHER_KEY,
    "cannot unpack non-iterable NoneType": UNPACKS_NONE,
    "boolean index did not match|X has the shape": OTHER_ROWS,
}


def explain_crashes(check: Callable[[Callable[..., Any]], None], function: Callable[..., Any]) -> None:
    """Run `check(function)`, and give a crash the name of the mistake behind it, if that is known."""
    try:
        with_containers(check, function)
    except Crash as crash:
        known = (mistake for pattern, mistake in CRASHES.items() if re.search(pattern, crash.details))
        raise next(known, crash) from None
