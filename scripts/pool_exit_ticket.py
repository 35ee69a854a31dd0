"""Rebuilds the exit ticket's pool: shuffles in which every pair of letters is right equally often."""

from collections import defaultdict
from itertools import chain

from pools import SOURCE, write_pool

from checks.exit_ticket import WRONG_OPTIONS
from treegrade.grading.authoring.rehearsal import Rehearsal

data = Rehearsal(SOURCE.parent, "exit_ticket").setup()
seeds = defaultdict(list)
for seed in range(1000):
    options = chain.from_iterable(question.items() for question in data.shuffle_options(seed))
    key = tuple(letter for letter, text in options if not any(phrase in text for phrase in WRONG_OPTIONS))
    seeds[key].append(seed)

write_pool("exit_ticket", sorted(seed for alike in seeds.values() for seed in alike[:8]))
