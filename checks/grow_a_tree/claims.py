"""The closing true/false claims. A wrong answer cancels a right one."""

from typing import Any

from treegrade import Mistake
from treegrade.toolkit import NOT_ANSWERED, fold, items, wrong_form

# For each claim: the name of the mistake, the question that shows the truth, and what to reteach.
CLAIMS = {
    "a": ("Expects a diagonal fence", 8, "Each split tests one column. More depth gives finer steps."),
    "b": ("Expects units to matter", 9, "Splits depend only on the order of a column's values."),
    "c": ("Expects a stable tree", 10, "One changed split changes everything below it."),
    "d": ("Confuses greed with expressiveness", 12, "XOR has no first gain, yet depth 2 fits it."),
    "e": ("Expects extrapolation", 13, "A leaf predicts a mean of training values."),
    "f": ("Splits by correlation", 2, "A tree tries every column and threshold, and compares gains."),
    "g": ("Doubts the forest", 11, "Trees err in different places, so a vote is steadier than one."),
    "h": ("Splits at random", 3, "By default, random_state only decides between equally good splits."),
    "i": ("Expects impurity to rise", 4, "A split can leave the weighted Gini equal, but never higher."),
    "j": ("Splits into equal halves", 2, "A good split makes pure sides, whatever their sizes."),
    "k": ("Trusts falling impurity", 6, "Impurity is measured on training rows, so noise lowers it too."),
    "l": ("Underrates what a tree can express", 12, "A tree can give each row of a truth table a leaf."),
}
WORDS = {
    **dict.fromkeys(("true", "t", "yes", "1"), True),
    **dict.fromkeys(("false", "f", "no", "0"), False),
    **dict.fromkeys(("none", ""), None),
}


def check_claims(answer: Any, true: str, false: str) -> None:
    """`true` and `false` hold the letters of the claims that are so."""
    key = dict(sorted((dict.fromkeys(true, True) | dict.fromkeys(false, False)).items()))
    form = "a dict from each letter to True or False"
    pairs = answer.items() if isinstance(answer, dict) else zip(key, items(answer, form), strict=False)
    typed = {fold(letter): fold(word) for letter, word in pairs}
    if typed.keys().isdisjoint(key) or not set(typed.values()) <= WORDS.keys():
        raise wrong_form(form)
    given = {letter: verdict for letter in key if (verdict := WORDS[typed.get(letter, "")]) is not None}
    wrong = [letter for letter, verdict in given.items() if verdict != key[letter]]
    credit = max(len(given) - 2 * len(wrong), 0) / len(key)
    if wrong:
        name, _, reteach = CLAIMS.get(wrong[0], ("Misjudges a claim", 0, ""))
        questions = ", ".join(map(str, sorted({CLAIMS[letter][1] for letter in wrong if letter in CLAIMS})))
        where = f"question {questions}" if questions else "this lab"
        raise Mistake(
            name, f"Wrong claims: {len(wrong)}. Hold your answers against what you saw in {where}.", credit, reteach
        )
    if len(given) < len(key):
        raise Mistake(NOT_ANSWERED, "Some claims are still `None`.", credit)
