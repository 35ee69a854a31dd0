"""Chooses the shuffles so that every pair of letters is right equally often."""

from collections import defaultdict
from collections.abc import Iterable
from types import SimpleNamespace

EACH_PAIR = 8


def pool(notebook: SimpleNamespace) -> Iterable[int]:
    right = notebook.purposes[notebook.purpose], notebook.diagnoses[notebook.diagnosis]
    seeds = defaultdict(list)
    for seed in range(1000):
        questions = zip(notebook.shuffle_options(seed), right, strict=True)
        seeds[tuple([*options.values()].index(words) for options, words in questions)].append(seed)
    return sorted(seed for alike in seeds.values() for seed in alike[:EACH_PAIR])
