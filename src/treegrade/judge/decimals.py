"""Marks a number that a student may have copied from the screen or from a calculator."""

import math

from treegrade.judge.reading import COMPUTED, close
from treegrade.judge.verdict import Mistake


def copied(found: float, expected: float, decimals: int) -> bool:
    """Right to so many decimals, whether the rest were rounded or cut off."""
    cut = math.trunc((expected + COMPUTED) * 10**decimals) / 10**decimals
    return close(found, expected, decimals) or close(found, cut)


def check_copied(found: float, expected: float, decimals: int, wrong: Mistake) -> None:
    """One decimal too few shows the right method, and keeps half the marks."""
    if copied(found, expected, decimals):
        return
    if close(found, round(expected, decimals - 1)):
        hint = f"Right as far as it goes. Keep at least {decimals} decimals."
        raise Mistake("Rounded too far", hint, 0.5, "Keep the computed value, and round only to show it.")
    raise wrong
