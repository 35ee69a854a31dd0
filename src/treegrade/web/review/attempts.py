"""Tells a real attempt at a written answer, right or wrong, from a shrug. What it doubts is left to a person."""

import re
from collections import Counter

from rapidfuzz import fuzz

from treegrade.web.review.grouping import normalized

MIN_WORDS = 3
SHORT = 12  # Words. A longer answer may open with "I'm not sure" and still try.
_SHRUG = re.compile(
    r"\b(idk|dunno|no (idea|clue|time|answer)|(don'?t|do not|didn'?t|did not) (know|understand|get|remember|finish)"
    r"|not sure|out of time|to ?do|answer here|lorem ipsum)\b"
)
_TRIES_ANYWAY = re.compile(r"\b(but|maybe|perhaps|because|think|guess|probably)\b( \S+){3}")
# Scripts without spaces are counted by the character.
_WORD = re.compile(r"[\u0e00-\u0eff\u3040-\u30ff\u3400-\u9fff]|[^\W\d_]+")


def real_attempts(texts: dict[str, str], prompt: str, topic: str) -> set[str]:
    """The keys of the `texts` that are real attempts. `topic` is text on the subject, such as the model answer."""
    stems = {key: _stems(text) for key, text in texts.items()}
    # Each wording counts once, so that nonsense does not vouch for its copies.
    used = Counter(stem for own in set(stems.values()) for stem in own)
    on_topic, asked = _stems(f"{prompt} {topic}"), normalized(prompt)

    def is_about_it(own: frozenset[str]) -> bool:
        shared = sum(used[stem] > 1 for stem in own)
        return any(len(stem) > 3 for stem in own & on_topic) or shared > len(own) * 2 / 3

    return {key for key, text in texts.items() if _says_something(text, asked) and is_about_it(stems[key])}


def _says_something(text: str, asked: str) -> bool:
    text = " ".join(text.casefold().replace("’", "'").split())
    words = _WORD.findall(text)
    is_shrug = len(words) <= SHORT and _SHRUG.search(text) and not _TRIES_ANYWAY.search(text)
    bare = normalized(text)
    repeats_question = bare in asked or fuzz.ratio(bare, asked, score_cutoff=90)
    return len(set(words)) >= MIN_WORDS and not is_shrug and not repeats_question


def _stems(text: str) -> frozenset[str]:
    return frozenset(word[:5] for word in _WORD.findall(text.casefold()))
