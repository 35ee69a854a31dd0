"""Finds the rare passages that two answers to one question share.

An answer is cut into overlapping runs of tokens (shingles). Only a shingle that very few students have can join two of
them, so the work grows with the amount of text, and not with the number of pairs.
"""

import builtins
import keyword
import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import combinations

Shingle = int  # The hash of a run of tokens.

# Chinese, Japanese and Thai have no spaces between words, so each character is a token.
_UNSPACED = "\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff"
_WORD = re.compile(rf"[{_UNSPACED}]|(?:[^\W{_UNSPACED}]|[\u0300-\u036f\u0900-\u0963])+")
_COMMENT_OR_STRING = r"""#.*|"{3}[\s\S]*?"{3}|'{3}[\s\S]*?'{3}|"[^"\n]*"|'[^'\n]*'"""
_TEXT_OR_CODE = re.compile(rf"""{_COMMENT_OR_STRING}|[^#"']+""")
_CODE = re.compile(rf"{_COMMENT_OR_STRING}|\.?\w+|\S")  # Python's own tokenizer would refuse broken code.
_COMMENT_STARTS = ("#", '"""', "'''")
_FIXED_NAMES = frozenset([*keyword.kwlist, *dir(builtins)])


def _only_comments(code: str) -> str:
    """The comments and docstrings, where they stand, with spaces in place of the rest."""
    if not any(start in code for start in _COMMENT_STARTS):
        return ""
    return _TEXT_OR_CODE.sub(lambda part: part[0] if part[0].startswith(_COMMENT_STARTS) else " " * len(part[0]), code)


@lru_cache(maxsize=50_000)
def _folded(word: str) -> str:
    return unicodedata.normalize("NFKC", word).casefold()


@lru_cache(maxsize=50_000)
def _anonymous(token: str) -> str:
    """Comments are left out, and all variables have one name."""
    if token.startswith(_COMMENT_STARTS):
        return ""
    return "name" if token.isidentifier() and token not in _FIXED_NAMES else token.replace("'", '"')


@dataclass(frozen=True)
class Comparer:
    """One way to compare answers."""

    name: str
    token: re.Pattern[str]
    plain: Callable[[str], str]  # What is compared of a token. Empty if it does not count.
    length: int  # Tokens in a shingle.
    least: int  # Rare shingles that a pair must share, if those are half of an answer.
    enough: int  # Rare shingles that a pair must share otherwise. One short line added to common code makes fewer.
    part: Callable[[str], str] = str  # What is read of an answer.

    def shingles(self, answer: str) -> list[Shingle]:
        tokens = list(filter(None, map(self.plain, self.token.findall(self.part(answer)))))
        return list(map(hash, zip(*(tokens[start:] for start in range(self.length)), strict=False)))

    def spans(self, answer: str, shingles: frozenset[Shingle]) -> Iterator[tuple[int, int]]:
        """Where these shingles stand in the answer."""
        tokens = [token for token in self.token.finditer(self.part(answer)) if self.plain(token[0])]
        for first, shingle in enumerate(self.shingles(answer)):
            if shingle in shingles:
                yield tokens[first].start(), tokens[first + self.length - 1].end()


TEXT = Comparer("text", _WORD, _folded, length=4, least=7, enough=9)
COMMENTS = Comparer("comments", _WORD, _folded, length=4, least=5, enough=5, part=_only_comments)
WRONG_CODE = Comparer("wrong code", _CODE, _anonymous, length=8, least=10, enough=18)

# A pair must also share this much of the rare shingles of the one who has fewer, unless it shares a long passage.
LEAST_SHARE = 0.3
LONG_PASSAGE = 3  # Times `Kind.enough`.


def most_holders(students: int) -> int:
    """A shingle that more students have than this is common."""
    return min(max(students // 30, 4), 8)


def shared(
    kind: Comparer, answers: Sequence[str], harmless: Iterable[str], students: int
) -> dict[tuple[int, int], frozenset[Shingle]]:
    """The rare shingles of each pair that shares enough, by positions in `answers`.

    Shingles in `harmless` do not count.
    """
    copies = Counter(answers)
    shingles = {answer: set(kind.shingles(answer)) for answer in copies}
    holders: Counter[Shingle] = Counter()
    most = most_holders(students)
    for answer, own in shingles.items():
        for _ in range(min(copies[answer], most + 1)):
            holders.update(own)
    rare = {shingle for shingle, number in holders.items() if number <= most}
    joining = {shingle for shingle in rare if holders[shingle] > 1}
    for text in set(harmless) if joining else ():
        known = kind.shingles(text)
        rare.difference_update(known)
    joining &= rare

    found = {}
    for (first, second), number in _overlaps([shingles[answer] & joining for answer in answers]).items():
        one, other = shingles[answers[first]], shingles[answers[second]]
        if number >= kind.enough or number >= max(kind.least, min(len(one), len(other)) / 2):
            one, other = one & rare, other & rare
            if number >= min(LEAST_SHARE * min(len(one), len(other)), LONG_PASSAGE * kind.enough):
                found[first, second] = frozenset(one & other)
    return found


def _overlaps(sets: list[set[Shingle]]) -> Counter[tuple[int, int]]:
    holders = defaultdict(list)
    for position, shingles in enumerate(sets):
        for shingle in shingles:
            holders[shingle].append(position)
    return Counter(pair for positions in holders.values() for pair in combinations(positions, 2))
