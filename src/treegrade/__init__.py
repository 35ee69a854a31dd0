"""An auto-graded decision-tree unit. These names are all that a hidden test needs."""

from treegrade.judge import student
from treegrade.judge.verdict import Mistake, Review, all_of

__all__ = ["Mistake", "Review", "all_of", "student"]
