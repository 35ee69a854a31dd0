"""Chooses the factories in which the challenge and the rescue are fair."""

from collections.abc import Iterable
from itertools import count, islice
from types import SimpleNamespace
from typing import Any

from checks.shared.tree_settings import read_settings
from checks.terrible_tree.factory import REVERSED, Trial, sensors

VARIANTS = 240
MARGIN = 0.025  # Each course draws its own unseen rows, so a factory must clear every limit with room to spare.
RESCUES = [{"max_depth": 2}, {"min_samples_leaf": 20}, {"min_samples_split": 100}, {"ccp_alpha": 0.04}]


def pool(notebook: SimpleNamespace) -> Iterable[int]:
    return islice((seed for seed in count() if is_fair(factory(notebook, seed))), VARIANTS)


def factory(notebook: SimpleNamespace, seed: int) -> SimpleNamespace:
    """The notebook's variables, with the records of this seed."""
    records = zip(["X_train", "y_train", "X_test", "y_test", "wiring"], notebook.open_records(seed), strict=True)
    return SimpleNamespace(**vars(notebook) | dict(records))


def is_fair(data: SimpleNamespace) -> bool:
    everything, culprits = list(data.X_train), sensors(data, REVERSED)

    def grow(columns: list[str], settings: Any = None) -> Trial:
        return Trial(data, columns, read_settings(settings or {}), seed=2)

    full = grow(everything)
    if not (full.test <= 0.79 and 0.7 <= full.unseen <= 0.8) or (full.tree.tree_.n_node_samples == 1).sum() < 3:
        return False
    rescues = (grow(everything, control) for control in RESCUES)
    if any(min(each.unseen - full.unseen, each.test - full.test) < data.RESCUE_GAIN + MARGIN for each in rescues):
        return False
    # However a team orders its finds, they earn full marks. Either culprit alone shows on the test rows.
    pairs = [culprits, culprits[::-1]]
    entries = (grow(columns) for pair in pairs for columns in (pair, [*pair, "batch_id"], ["batch_id", *pair]))
    return all(entry.train == 1 and entry.unseen <= data.TERRIBLE - MARGIN for entry in entries) and all(
        grow([culprit]).test <= 0.35 for culprit in culprits
    )
