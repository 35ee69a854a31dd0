"""A fair, fast grader for nbgrader courses. These names are all that a hidden test needs."""

from treegrade.judge import checks, student
from treegrade.judge.verdict import Mistake, Review, all_of

__all__ = ["Mistake", "Review", "all_of", "checks", "student"]
