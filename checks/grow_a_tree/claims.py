"""The closing true/false claims. Half are true, and a wrong answer cancels a right one."""

from typing import Any

from treegrade.judge.reading import fold, items, wrong_form
from treegrade.judge.verdict import NOT_ANSWERED, Mistake

# For each claim: whether it is true, the mistake's name, the question that shows it, and what to reteach.
CLAIMS = {
    "a": (False, "Expects a diagonal fence", 8, "Each split tests one column. More depth gives finer steps."),
    "b": (True, "Expects units to matter", 9, "Splits depend only on the order of a column's values."),
    "c": (True, "Expects a stable tree", 10, "One changed split changes everything below it."),
    "d": (False, "Confuses greed with expressiveness", 12, "XOR has no first gain, yet depth 2 fits it."),
    "e": (True, "Expects extrapolation", 13, "A leaf predicts a mean of training values."),
    "f": (False, "Splits by correlation", 2, "A tree tries every column and threshold, and compares gains."),
    "g": (True, "Doubts the forest", 11, "Trees err in different places, so a vote is steadier than one."),
    "h": (False, "Splits at random", 3, "By default, random_state only decides between equally good splits."),
    "i": (True, "Expects impurity to rise", 4, "A split can leave the weighted Gini equal, but never higher."),
    "j": (False, "Splits into equal halves", 2, "A good split makes pure sides, whatever their sizes."),
    "k": (False, "Trusts falling impurity", 6, "Impurity is measured on training rows, so noise lowers it too."),
    "l": (True, "Underrates what a tree can express", 12, "A tree can give each row of a truth table a leaf."),
}
WORDS = {
    **dict.fromkeys(("true", "t", "yes", "1"), True),
    **dict.fromkeys(("false", "f", "no", "0"), False),
    **dict.fromkeys(("none", ""), None),
}


def check_claims(answer: Any) -> None:
    form = "a dict from each letter to True or False"
    pairs = answer.items() if isinstance(answer, dict) else zip(CLAIMS, items(answer, form), strict=False)
    typed = {fold(letter): fold(word) for letter, word in pairs}
    if not typed.keys() <= CLAIMS.keys() or not set(typed.values()) <= WORDS.keys():
        raise wrong_form(form)
    given = {letter: WORDS[word] for letter, word in sorted(typed.items()) if WORDS[word] is not None}
    wrong = [letter for letter, verdict in given.items() if verdict != CLAIMS[letter][0]]
    credit = max(len(given) - 2 * len(wrong), 0) / len(CLAIMS)
    if wrong:
        _, name, _, reteach = CLAIMS[wrong[0]]
        questions = ", ".join(map(str, sorted({CLAIMS[letter][2] for letter in wrong})))
        hint = f"Wrong claims: {len(wrong)}. Hold your answers against what you saw in question {questions}."
        raise Mistake(name, hint, credit, reteach)
    if len(given) < len(CLAIMS):
        raise Mistake(NOT_ANSWERED, "Some claims are still `None`.", credit)
