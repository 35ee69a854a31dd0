"""Reads a few typed words through synonyms, spacing, small misspellings and negations."""

import re
import unicodedata
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from rapidfuzz import process
from rapidfuzz.distance import OSA

from treegrade.judge import reading, student
from treegrade.judge.verdict import Mistake, Review

MAX_WORDS, LONGEST_PHRASE, MAX_UNKNOWN = 80, 6, 3
NOT, FILLER, BREAK, REASON, UNKNOWN, NUMBER, UNSURE = "not", "filler", "break", "reason", "unknown", "number", "unsure"
GRAMMAR = {
    NOT: "not, no, non, never, neither, nor, without, cannot, dont, doesnt, isnt, opposite, anything but, "
    "rather than, instead of, avoid, remove",
    FILLER: "using, a, an, the, it, its, is, are, be, was, has, have, too, of, on, in, for, with, this, that, i, we, "
    "very, you, can, could, should, would, do, does, think, model, data, training, value, make, turn, use",
    BREAK: "and, but, or, by, then",
    REASON: "because, since, so, which, as, due to, meaning",
}

NEGATED = Mistake(
    "Says what it is not",
    "Ruling something out does not answer the question. Say what it is.",
    reteach="Ask for one positive statement, then for the evidence behind it.",
)
EVERYTHING = Mistake(
    "Lists everything",
    "Your answers disagree with each other, or there are several where one was asked for. Commit to one.",
    reteach="Have students commit to one answer and defend it to a neighbour.",
)


@dataclass
class Word:
    meaning: Any
    text: str
    negated: bool = False


class Vocabulary:
    def __init__(self, meanings: Mapping[Any, str]) -> None:
        """Each meaning has its phrases, parted by commas."""
        groups = [*GRAMMAR.items(), *meanings.items()]
        self.phrases = {reading.fold(phrase): meaning for meaning, group in groups for phrase in group.split(",")}

    def read(self, answer: Any) -> list[Word]:
        """The words that carry meaning.

        A negation is attached to the next known word, or stays a word itself if there is none.
        """
        tokens, found = _tokens(answer), list[Word]()
        while tokens:
            size, meaning = self._longest(tokens)
            word, tokens = Word(meaning, " ".join(tokens[:size])), tokens[size:]
            if meaning == FILLER:
                continue
            if found and found[-1].meaning == NOT and meaning not in (*GRAMMAR, UNKNOWN):
                found.pop()
                word.negated = True
            found.append(word)
        return found

    def _longest(self, tokens: list[str]) -> tuple[int, Any]:
        if re.fullmatch(r"[\d.]*\d", tokens[0]):
            return 1, NUMBER
        if not tokens[0].isalnum():
            return 1, BREAK
        matches = []
        for size in range(1, min(LONGEST_PHRASE, len(tokens)) + 1):
            typed = "".join(tokens[:size])
            if not typed.isalpha():
                break
            for phrase, slips, _ in process.extract(typed, list(self.phrases), scorer=OSA.distance, score_cutoff=2):
                allowed = (len(phrase) >= 5) + (len(phrase) >= 9)
                # A fuzzy match must not swallow a short word, such as the "no" of "no friction".
                if slips <= allowed and phrase[0] == typed[0] and (not slips or size == 1 or len(tokens[size - 1]) > 2):
                    matches.append((len(phrase) - 2 * slips, size, self.phrases[phrase]))
        best = [match[1:] for match in matches if match[0] == max(score for score, *_ in matches)]
        return best[0] if len({meaning for _, meaning in best}) == 1 else (1, UNKNOWN)


def unsure() -> Review:
    return Review("The wording is not one that the test knows to be right or wrong.")


def check_words(variable: str, vocabulary: Vocabulary, right: str) -> None:
    check_blank(student.value(variable), vocabulary, right)


def check_blank(answer: Any, vocabulary: Vocabulary, right: str) -> None:
    """Pass if the answer means `right`. The vocabulary's wrong meanings are `Mistake`s."""
    said = _Sentence(vocabulary.read(answer))
    claim = said.claim
    if NOT in claim and (right not in claim or BREAK not in claim[claim.index(right) : claim.index(NOT)]):
        raise unsure()
    if right not in claim:
        raise said.verdict_without(right)
    if said.wrong:
        raise EVERYTHING if BREAK in claim or UNKNOWN not in claim and len(claim) > 2 else unsure()
    if said.has_wrong_reason or right in said.denied or claim.count(UNKNOWN) > MAX_UNKNOWN:
        raise unsure()


class _Sentence:
    """What an answer claims and denies, apart from any reason that it goes on to give."""

    def __init__(self, words: list[Word]) -> None:
        cut = next((place for place, word in enumerate(words) if place and word.meaning == REASON), len(words))
        self.claim = [word.meaning for word in words[:cut] if not word.negated]
        self.denied = [word.meaning for word in words[:cut] if word.negated]
        self.wrong = [meaning for meaning in self.claim if isinstance(meaning, Mistake)]
        self.reason = words[cut:]

    @property
    def has_wrong_reason(self) -> bool:
        return any(isinstance(word.meaning, Mistake) and not word.negated for word in self.reason)

    def verdict_without(self, right: str) -> Exception:
        if UNSURE not in self.claim and self.wrong and not any(word.meaning == right for word in self.reason):
            return self.wrong[0]
        return NEGATED if self.denied and not {UNKNOWN, UNSURE} & set(self.claim) else unsure()


def _tokens(answer: Any) -> list[str]:
    parts = [answer] if isinstance(answer, str | int | float) else reading.items(answer, "a few words in quotes")
    text = unicodedata.normalize("NFKC", ", ".join(map(str, parts))).casefold()
    text = re.sub(r"['’]s\b", "", re.sub(r"n['’]t\b", " not", text))
    tokens = re.findall(r"[^\W\d_]+|\d*\.?\d+|[,;/.]", text.replace("↑", " up ").replace("↓", " down "))
    if len(tokens) > MAX_WORDS:
        raise unsure()
    return tokens
