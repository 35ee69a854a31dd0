"""Rebuilds the tuning lab's pool: the DJs for whom every validation curve has a clear peak."""

from itertools import count, islice
from types import SimpleNamespace

from pools import SOURCE, write_pool

from checks.tuning import GRIDS, Songs
from treegrade.grading.authoring.rehearsal import Rehearsal

VARIANTS = 240
TRAILS_BY = 0.04 + 1e-9

setup = Rehearsal(SOURCE.parent, "tuning").setup()


def shows_the_effect(seed):
    names = ["X_train", "y_train", "X_test", "y_test"]
    songs = Songs(SimpleNamespace(**dict(zip(names, setup.make_songs(seed), strict=True))))
    for setting, grid in GRIDS.items():
        table = songs.table(setting)
        poor = [grid[0], grid[-1], *([3] if setting == "max_depth" else [])]
        if any(max(table.values()) - table[value] <= TRAILS_BY for value in poor):
            return False
    # The pruned tree has to be small enough to draw with its questions.
    alphas = songs.table("ccp_alpha")
    return songs.tree({"ccp_alpha": max(alphas, key=alphas.get)}).get_n_leaves() <= 12


write_pool("tuning", islice(filter(shows_the_effect, count()), VARIANTS))
