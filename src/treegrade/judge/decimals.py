"""Marks a number that a student may have copied from the screen or from a calculator."""

import math
from collections.abc import Callable, Iterable
from typing import Any

from treegrade.judge import student
from treegrade.judge.reading import COMPUTED, close, number
from treegrade.judge.verdict import Mistake

WRONG_NUMBER = Mistake("Wrong number", "Work through it again, one step at a time, on your own data.")


def copied(found: float, expected: float, decimals: int) -> bool:
    """Whether the number is right to so many decimals, with the rest either rounded or cut off."""
    cut = math.trunc((expected + COMPUTED) * 10**decimals) / 10**decimals
    return close(found, expected, decimals) or close(found, cut)


def check_copied(found: float, expected: float, decimals: int, wrong: Mistake) -> None:
    """Mark a copied number. One decimal too few shows the right method, and keeps half the marks."""
    if copied(found, expected, decimals):
        return
    if close(found, round(expected, decimals - 1)):
        hint = f"Right as far as it goes. Keep at least {decimals} decimals."
        raise Mistake("Rounded too far", hint, 0.5, "Keep the computed value, and round only to show it.")
    raise wrong


def check_number(
    variable: str,
    expected: float,
    decimals: int | None = None,
    mistakes: Iterable[tuple[float, Mistake]] = (),
    otherwise: Mistake = WRONG_NUMBER,
    read: Callable[[Any], float] = number,
) -> None:
    """Right to the `decimals` that the question asks for or, without them, as a computed number is.

    `mistakes` pairs each wrong value that you know with its name.
    """
    found = read(student.value(variable))

    def matches(value: float) -> bool:
        return close(found, value) if decimals is None else copied(found, value, decimals)

    if matches(expected):
        return
    for value, mistake in mistakes:
        if matches(value):
            raise mistake
    if not decimals:
        raise otherwise
    check_copied(found, expected, decimals, otherwise)
