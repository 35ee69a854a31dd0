"""The factory behind the data. The notebook holds only a packed log, so what each sensor does is known here alone."""

import base64
from functools import cached_property, lru_cache
from types import SimpleNamespace
from typing import Any

import numpy as np

from checks.shared.tree_settings import accuracy, fit

# Places in the log. Each team's `wiring` shuffles them, and every other sensor is noise.
SENSORS = 16
HONEST, REVERSED, FADED = [3, 12], [5, 10], [0, 14]
LOG_ROWS, UNSEEN_ROWS = 360, 10_000


def make_batches(seed: int, count: int, after_shutdown: bool) -> tuple[np.ndarray, np.ndarray]:
    """Readings from 0 to 255, and labels of which a tenth are flipped."""
    rng = np.random.RandomState(seed)
    readings = rng.randn(count, SENSORS)
    faulty = (readings[:, HONEST] > -0.545).all(axis=1)  # True of half the batches.
    side = np.where(faulty, 1, -1)[:, None] * [1, -1]
    readings[:, REVERSED] += side * (-1.5 if after_shutdown else 0.75)
    readings[:, FADED] += side * (0 if after_shutdown else 0.6)
    spoiled = faulty ^ (rng.rand(count) < 0.1)
    return (128 + 25 * readings).round().clip(0, 255).astype(np.uint8), spoiled.astype(np.uint8)


def packed_log() -> str:
    """The value of LOG in the notebook's set-up cell."""
    halves = [np.column_stack(make_batches(seed, LOG_ROWS, after_shutdown=bool(seed))) for seed in (0, 1)]
    return base64.b64encode(np.array(halves).tobytes()).decode()


def sensors(data: SimpleNamespace, role: list[int]) -> list[str]:
    """This team's names for these places in the log."""
    return [name for name, place in zip(data.SENSORS, data.wiring, strict=True) if place in role]


@lru_cache(maxsize=1)
def _unseen(seed: int) -> tuple[np.ndarray, np.ndarray]:
    return make_batches(seed, UNSEEN_ROWS, after_shutdown=True)


class Trial:
    """A tree refitted on the team's true training rows, and its accuracies. `seed` draws the unseen rows."""

    def __init__(self, data: SimpleNamespace, columns: list[str], settings: dict[str, Any], seed: int) -> None:
        self._data, self._seed = data, seed
        self._places = [data.X_train.columns.get_loc(column) for column in columns]
        train, test = (
            (X.to_numpy(np.float32)[:, self._places], y.to_numpy())
            for X, y in [(data.X_train, data.y_train), (data.X_test, data.y_test)]
        )
        self.tree = fit(settings, *train)
        self.leaves = int(self.tree.get_n_leaves())
        self.train, self.test = accuracy(self.tree, *train), accuracy(self.tree, *test)

    @cached_property
    def unseen(self) -> float:
        """Rounded, so that no difference between two attempts comes down to a single unseen row."""
        readings, spoiled = _unseen(self._seed)
        ids = self._data.X_test["batch_id"].max() + 1 + np.arange(UNSEEN_ROWS)
        columns = [ids, *(readings[:, place] for place in self._data.wiring)]
        return round(accuracy(self.tree, np.column_stack([columns[place] for place in self._places]), spoiled), 3)
