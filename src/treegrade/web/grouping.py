"""Which answers are the same, and which are alike."""

import re
import unicodedata
from functools import lru_cache

import numpy as np
from scipy.cluster.hierarchy import fcluster, leaves_list, linkage
from scipy.spatial.distance import squareform
from sklearn.feature_extraction.text import TfidfVectorizer

ALIKE = 0.5  # The mean cosine distance up to which answers are offered for selecting together.
COMPARED = 1000  # Characters of each answer.

# Marks that change a number or a formula: 0.5 is not 05, -1 is not 1, and p*q is not p/q.
_MEANINGFUL = re.compile(r"[-.]\d|(?<=\d)(?:[,:]\d|\s+\d|\s*[-%])|!=|/|(?<=[\w)])(?:\*+|\s\*+\s)(?=[\w(])")


@lru_cache(maxsize=8192)
def essence(text: str) -> str:
    """Equal for texts that differ only in case, spacing and punctuation."""
    text = unicodedata.normalize("NFC", text).casefold()
    kept = {at for found in _MEANINGFUL.finditer(text) for at in range(*found.span())}
    return "".join(
        character if not character.isspace() else " " * (text[at + 1 : at + 2].isdigit() and at in kept)
        for at, character in enumerate(text)
        if at in kept or not (character == "`" or unicodedata.category(character)[0] in "PC")
    )


@lru_cache(maxsize=64)
def families(texts: tuple[str, ...]) -> list[list[int]]:
    """The texts' positions in groups of similar ones, each in an order that keeps the closest side by side."""
    if sum(map(bool, map(str.strip, texts))) < 2:
        return [[position] for position in range(len(texts))]
    # Runs of letters forgive misspellings, and need no language.
    vectorizer = TfidfVectorizer(analyzer="char_wb", ngram_range=(3, 3), sublinear_tf=True, dtype=np.float32)
    vectors = vectorizer.fit_transform(text[:COMPARED] for text in texts)
    distances = np.clip(1 - (vectors @ vectors.T).toarray(), 0, 1)
    tree = linkage(squareform(distances, checks=False), "average")
    labels = fcluster(tree, ALIKE, "distance")
    found: dict[int, list[int]] = {}
    for position in leaves_list(tree):
        found.setdefault(labels[position], []).append(int(position))
    return list(found.values())
