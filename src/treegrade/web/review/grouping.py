"""Which answers are the same, and which are alike."""

import re
import unicodedata
from collections.abc import Iterator
from functools import cache

from rapidfuzz import fuzz, process

ALIKE = 70  # Percent, from which answers are offered for selecting together.
COMPARED = 400  # Characters of each answer.
MAX_GROUP = 10

# Signs that change a number or a formula: 0.5 is not 05, -1 is not 1, and p*q is not p/q.
_MEANINGFUL = re.compile(
    r"([-.](?=\d)|(?<=\d)(?:[,:](?=\d)|\s+(?=\d)|\s*[-%])|!=|/|(?<=[\w)])(?:\*+|\s\*+\s)(?=[\w(]))"
)
_NOT_A_LETTER = re.compile(r"[\W_]")


def normalized(text: str) -> str:
    """Equal for texts that differ only in case, spacing and punctuation."""
    pieces = _MEANINGFUL.split(unicodedata.normalize("NFC", text).casefold())
    pieces[1::2] = [piece.strip() or " " for piece in pieces[1::2]]
    pieces[::2] = [_without_punctuation("".join(piece.split())) for piece in pieces[::2]]
    return "".join(pieces)


def _without_punctuation(text: str) -> str:
    return _NOT_A_LETTER.sub(lambda sign: "" if _is_punctuation(sign[0]) else sign[0], text)


@cache
def _is_punctuation(character: str) -> bool:
    return character == "`" or unicodedata.category(character)[0] in "PC"


def similar_groups(texts: list[str]) -> Iterator[list[int]]:
    """The position of the first text with those most like it, then the same for what is left.

    Each group is worked out only when it is asked for, so a page costs little however large the class.
    """
    # Comparing sorted words letter by letter forgives misspelling and word order, and needs no language.
    left = {position: " ".join(sorted(text[:COMPARED].casefold().split())) for position, text in enumerate(texts)}
    while left:
        first = next(iter(left))
        text = left.pop(first)
        alike = process.extract(text, left, scorer=fuzz.ratio, score_cutoff=ALIKE, limit=MAX_GROUP - 1) if text else []
        for _, _, position in alike:
            del left[position]
        yield [first, *(position for _, _, position in alike)]
