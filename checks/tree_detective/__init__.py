"""Checks for `tree_detective`: three trees, a rule to diagnose them, and an experiment on depth."""

from checks.tree_detective.concepts import (
    check_controls,
    check_dial,
    check_more_depth,
    check_most_complex,
    check_overfit_tree,
    check_reason,
)
from checks.tree_detective.depths import check_results, check_ship
from checks.tree_detective.diagnosis import check_diagnose

__all__ = [
    "check_controls",
    "check_diagnose",
    "check_dial",
    "check_more_depth",
    "check_most_complex",
    "check_overfit_tree",
    "check_reason",
    "check_results",
    "check_ship",
]
