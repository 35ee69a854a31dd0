"""Reads and marks the kinds of answer that any subject has. docs/authoring.md describes each name."""

from treegrade.judge.choices import check_choice, check_choices, read_choice
from treegrade.judge.decimals import check_copied, check_number, copied
from treegrade.judge.reading import COMPUTED, Later, choice, close, fold, items, number, share, single, wrong_form
from treegrade.judge.tables import Table, read_table
from treegrade.judge.verdict import NOT_ANSWERED, Crash, review_if_caused_by
from treegrade.judge.words import (
    BREAK,
    EVERYTHING,
    FILLER,
    NEGATED,
    NOT,
    NUMBER,
    REASON,
    UNKNOWN,
    UNSURE,
    Vocabulary,
    Word,
    check_blank,
    check_words,
    unsure,
)
from treegrade.sandbox.values import Estimator, Opaque

__all__ = [
    "BREAK", "COMPUTED", "Crash", "EVERYTHING", "Estimator", "FILLER", "Later", "NEGATED", "NOT", "NOT_ANSWERED",
    "NUMBER", "Opaque", "REASON", "Table", "UNKNOWN", "UNSURE", "Vocabulary", "Word", "check_blank", "check_choice",
    "check_choices", "check_copied", "check_number", "check_words", "choice", "close", "copied", "fold", "items",
    "number", "read_choice", "read_table", "review_if_caused_by", "share", "single", "unsure", "wrong_form",
]  # fmt: skip
