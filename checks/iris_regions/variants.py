"""Chooses two flowers that end in different leaves, and a matrix that shows when it is read the wrong way round."""

from collections.abc import Iterable
from itertools import count, islice
from types import SimpleNamespace

from checks.iris_regions.reference import deepest, trace

VARIANTS = 240


def pool(notebook: SimpleNamespace) -> Iterable[int]:
    nodes = deepest(notebook)

    def shows_the_effect(seed: int) -> bool:
        _, flowers, matrix = notebook.pick_questions(seed)
        return trace(nodes, flowers["a"]) != trace(nodes, flowers["b"]) and 0 < matrix[1, 2] != matrix[2, 1] > 0

    return islice(filter(shows_the_effect, count()), VARIANTS)
