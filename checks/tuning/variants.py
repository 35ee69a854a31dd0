"""Chooses the DJs for whom every validation curve has a clear peak."""

from collections.abc import Iterable
from itertools import count, islice
from types import SimpleNamespace

from checks.tuning.songs import GRIDS, Songs

VARIANTS = 240
TRAILS_BY = 0.04 + 1e-9
MOST_LEAVES = 12  # The pruned tree has to be small enough to draw with its questions.


def pool(notebook: SimpleNamespace) -> Iterable[int]:
    return islice((seed for seed in count() if shows_the_effect(songs_of(notebook, seed))), VARIANTS)


def songs_of(notebook: SimpleNamespace, seed: int) -> Songs:
    rows = zip(["X_train", "y_train", "X_test", "y_test"], notebook.make_songs(seed), strict=True)
    return Songs(SimpleNamespace(**vars(notebook) | dict(rows)))


def shows_the_effect(songs: Songs) -> bool:
    """Both ends of each list are clearly poor, and so is the second depth."""
    for setting in GRIDS:
        table, grid = songs.table(setting), sorted(songs.grid(setting))
        poor = [*grid[: 2 if setting == "max_depth" else 1], grid[-1]]
        if any(max(table.values()) - table[value] <= TRAILS_BY for value in poor):
            return False
    alphas = songs.table("ccp_alpha")
    return songs.tree({"ccp_alpha": max(alphas, key=alphas.__getitem__)}).get_n_leaves() <= MOST_LEAVES
