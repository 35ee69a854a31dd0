"""Tells a real attempt at a written answer, right or wrong, from "no idea" or nonsense.

A person decides doubtful ones.
"""

import re
from collections import Counter

from rapidfuzz import fuzz

from treegrade.web.review.grouping import normalized

MIN_WORDS = 3
STEM = 5  # Letters that two words must share to count as one.
_SHRUG = re.compile(
    r"\b(idk|dunno|no (idea|clue|time|answer)|(don['’]?t|do not|didn['’]?t|did not) (know|understand|get|remember)"
    r"|not sure|out of time|todo|answer here|lorem ipsum)\b"
)
_CLAUSE_END = re.compile(r"[.,;!?\n]|\b(?:but|maybe|perhaps|i think|i guess)\b")
# Scripts without spaces are counted by the character.
_WORD = re.compile(r"[\u0e00-\u0eff\u3040-\u30ff\u3400-\u9fff]|[^\W\d_]+")


def real_attempts(texts: dict[str, str], prompt: str, topic: str) -> set[str]:
    """The keys of the `texts` that are real attempts. `topic` is text on the subject, such as the model answer."""
    stems = {key: _stems(_without_shrugs(text)) for key, text in texts.items()}
    # Each wording counts once, so that copies of one nonsense answer do not make its words look common.
    used = Counter(stem for own in set(stems.values()) for stem in own)
    in_prompt, in_topic, asked = _stems(prompt), _stems(topic), normalized(prompt)

    def is_about_it(own: frozenset[str]) -> bool:
        if len(own) < MIN_WORDS:  # One word will do, if it is a term from the model answer or the rubric.
            return any(len(stem) == STEM for stem in own & in_topic - in_prompt)
        shared = sum(used[stem] > 1 for stem in own)
        return any(len(stem) >= STEM - 1 for stem in own & (in_prompt | in_topic)) or shared > len(own) * 2 / 3

    def repeats_question(text: str) -> bool:
        bare = normalized(text)
        return bare in asked or bool(fuzz.ratio(bare, asked, score_cutoff=90))

    return {key for key, text in texts.items() if is_about_it(stems[key]) and not repeats_question(text)}


def _without_shrugs(text: str) -> str:
    """The text without phrases such as "I'm not sure", since a real attempt may open with one."""
    return " ".join(clause for clause in _CLAUSE_END.split(text.casefold()) if not _SHRUG.search(clause))


def _stems(text: str) -> frozenset[str]:
    return frozenset(word[:STEM] for word in _WORD.findall(text.casefold()))
