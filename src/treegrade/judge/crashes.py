"""Turns an error in a student's code into a mistake whose hint says what to look for."""

import builtins
import re

from treegrade.judge.verdict import Crash

NEVER_FINISHES = "Never finishes"
KNOWN_ERRORS = {*dir(builtins), "CellTimeoutError", "DeadKernelError", "ResourceLimitError", "NotFittedError"}
KINDS = {"numpy.ndarray": "a NumPy array", "Series": "a pandas Series", "DataFrame": "a DataFrame", "str": "a string"}
KINDS |= {
    "list": "a list",
    "dict": "a dict",
    "tuple": "a tuple",
    "set": "a set",
    "int": "a number",
    "float": "a number",
}

# The first row wins whose error fits and whose pattern is found in the message.
ADVICE = [
    (
        "NameError",
        r"name '(?P<name>\w+)' is not defined",
        "Python says: name '{name}' is not defined. Check its spelling, and that a cell above sets or imports it. "
        "A name left over from a cell that you deleted is gone after a restart.",
    ),
    ("NameError", "", "It uses a name that nothing above it sets or imports. Check each name's spelling."),
    ("UnboundLocalError", "", "A variable is read before it has a value. Set it before the loop or `if` that uses it."),
    ("TypeError|AttributeError", "ellipsis", "It uses a value that is still `...`. Fill in the answers that it needs."),
    (
        "TypeError|AttributeError",
        "NoneType",
        "It uses a value that is None. Look for an empty answer above, or a function that ends without `return`.",
    ),
    (
        "AttributeError",
        r"'(?P<kind>[\w.]+)' object has no attribute '(?P<name>\w+)'",
        "It asks {kind} for `.{name}`, which that does not have. Check which type the question says you are given.",
    ),
    ("AttributeError", "", "A value lacks what follows its dot. Check the spelling, and print the value's `type`."),
    (
        "TypeError",
        "positional argument|keyword argument",
        "A function is called with other arguments than it takes. Compare your `def` line and calls with the question.",
    ),
    (
        "TypeError",
        "not callable",
        "Round brackets follow something that is not a function. Did you reuse a name such as `sum`, or mean `[ ]`?",
    ),
    ("TypeError", "not subscriptable|not iterable|has no len", "A single value is used as if it were a list."),
    ("TypeError", "", "Two types do not fit together, such as text and a number. Try each kind of input allowed."),
    (
        "ValueError",
        "truth value",
        "A whole array or column stands where one True or False is needed. Use `.any()`, `.all()`, `&` or `|`.",
    ),
    ("ValueError", "empty|zero-size|0 sample", "It works on an empty list or array. When can yours be empty?"),
    ("ValueError", "values to unpack", "The names left of `=` are not as many as the values on the right."),
    ("ValueError", "shape|inconsistent numbers|2D array|[Ll]ength", "Sizes do not match. Print each array's `.shape`."),
    ("ValueError", "math domain", "It takes the logarithm or root of 0 or less. Deal with that case first."),
    ("ValueError", "", "A function got a value that it cannot use. Try inputs other than the example."),
    ("IndexError", "", "It asks for a position that is not there. Positions start at 0, and inputs differ in length."),
    ("KeyError", "", "It looks up a key or column that is not there. Check its spelling, and that it always exists."),
    ("ZeroDivisionError", "", "It divides by zero. Which count can be 0, and what should happen then?"),
    ("OverflowError", "", "A number grew too large. Check your powers, and any loop that multiplies."),
    ("RecursionError", "", "A function calls itself without end. Every call must come closer to a case that stops."),
    ("IndentationError|TabError", "", "The lines of one block must start with the same number of spaces."),
    ("SyntaxError", "", "Python cannot read it, so none of it ran. Look for a missing colon, bracket or quote."),
    (
        "ModuleNotFoundError",
        r"No module named '(?P<name>[\w.]+)'",
        "It imports `{name}`, which is not installed where your work is marked. Check its spelling, or do without it.",
    ),
    (
        "ModuleNotFoundError|ImportError",
        "",
        "An import failed. Check its spelling, and remove any that you do not use.",
    ),
    ("FileNotFoundError|PermissionError", "", "It opens a file that it cannot reach. Use the file's plain name."),
    ("NotFittedError", "", "A model is used before it has learned anything. Call its `fit` first."),
    ("AssertionError", "", "One of its own `assert` lines failed. Does that line allow every input that it may get?"),
    ("StopIteration", "", "`next` found nothing. What should happen when no item fits?"),
    ("MemoryError|ResourceLimitError", "", "It used too much memory or space. Look for something that keeps growing."),
    ("SystemExit|DeadKernelError", "", "It ended Python itself. Remove any `exit()` or `quit()`."),
    (".*", "", "Restart, run all, try it on a small example, and read the last line of the error."),
]


def crash(subject: str, error: str, message: str, own_text: str | None = None) -> Crash:
    """The mistake for an error.

    Its message could leak a hidden input, so only words that are in `own_text` are quoted.
    """
    error = re.sub(r"\W", "", error)[:60] if own_text is None or error in KNOWN_ERRORS else "Exception"
    if error == "CellTimeoutError":
        found = Crash(NEVER_FINISHES, f"{subject} ran out of time. Look for a loop that cannot end.")
    else:
        found = Crash(f"Stops with {error}", f"{subject} stopped with {error}. {_advice(error, message, own_text)}")
    found.error, found.message = error, message[:200]
    return found


def _advice(error: str, message: str, own_text: str | None) -> str:
    for errors, pattern, advice in ADVICE:
        if re.fullmatch(errors, error) and (match := re.search(pattern, message[:200])):
            name, kind = (match.groupdict().get(group, "") for group in ("name", "kind"))
            if not name or own_text is None or re.search(rf"\b{re.escape(name)}\b", own_text):
                return advice.format(name=name, kind=KINDS.get(kind, "a value"))
    return ""
