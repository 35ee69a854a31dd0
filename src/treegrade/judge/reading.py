"""Reads an answer in any reasonable form, or names what is wrong with its form."""

import math
import re
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
import pandas as pd

from treegrade.judge.verdict import Mistake

COMPUTED = 1e-6
Later = Callable[[], Any]  # An answer that is fetched when needed, so that one blank spoils no other part.


def wrong_form(expected: str) -> Mistake:
    return Mistake("Wrong kind of answer", f"The question asks for {expected}.")


def items(answer: Any, expected: str = "a list") -> list[Any]:
    """The members of a list, tuple, set, array or column."""
    if isinstance(answer, list | tuple | set):
        return list(answer)
    if isinstance(answer, np.ndarray | pd.Series):
        return list(np.ravel(answer).tolist())
    raise wrong_form(expected)


def single(answer: Any) -> Any:
    """The answer itself, or the only member of a container."""
    if isinstance(answer, list | tuple | set | np.ndarray | pd.Series) and len(members := items(answer)) == 1:
        return members[0]
    return answer


def number(answer: Any) -> float:
    """A number, also when typed as text: "0.5", "0,5" or "50%". May be NaN."""
    answer = single(answer)
    if isinstance(answer, str):
        text = answer.strip().replace(",", ".")
        answer = text.removesuffix("%")
        scale = 100 if answer != text else 1
    else:
        scale = 1
    if isinstance(answer, bool) or not isinstance(answer, str | int | float | np.number):
        raise wrong_form("a single number")
    try:
        return float(answer) / scale
    except (ValueError, OverflowError):
        raise wrong_form("a single number") from None


def share(answer: Any) -> float:
    """A share between 0 and 1, given as a fraction or as a percentage."""
    found = number(answer)
    return found / 100 if found > 1 + COMPUTED else found


def close(found: float, expected: float, decimals: int | None = None) -> bool:
    """Equal as computed numbers are or, for a typed number, to the decimals that were asked for."""
    return math.isclose(found, expected, abs_tol=COMPUTED + (0 if decimals is None else 0.5 / 10**decimals))


def fold(text: object) -> str:
    """Text without its case, spacing and punctuation."""
    return re.sub(r"[\W_]+", "", str(text).casefold())


def choice(answer: Any, options: Iterable[str], noun: str = "") -> str:
    """The one of `options` that was typed. It may follow "option", "answer" or the `noun`, as in "plan B"."""
    known = {fold(option): option for option in options}
    typed = re.sub(
        rf"^\W*(option|answer|{re.escape(noun.casefold()) or 'choice'})\b(?=\W*\w)", "", str(single(answer)).casefold()
    )
    for spelling in (fold(single(answer)), fold(typed)):
        if spelling in known:
            return known[spelling]
    raise wrong_form("one of " + ", ".join(f'"{option}"' for option in known.values()))
