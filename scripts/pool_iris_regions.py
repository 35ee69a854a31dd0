"""Rebuilds the iris pool: two flowers that end in different leaves, and a matrix that shows a transposed reading."""

from itertools import count, islice

from pools import SOURCE, write_pool

from checks.iris_regions import trace
from treegrade.grading.authoring.rehearsal import Rehearsal

VARIANTS = 240

data = Rehearsal(SOURCE.parent, "iris_regions").setup()


def shows_the_effect(seed):
    _, flowers, matrix = data.pick_questions(seed)
    return trace(flowers["a"]) != trace(flowers["b"]) and 0 < matrix[1, 2] != matrix[2, 1] > 0


write_pool("iris_regions", islice(filter(shows_the_effect, count()), VARIANTS))
