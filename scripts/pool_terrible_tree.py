"""Rebuilds the Terrible Tree's packed log, and its pool of factories on which the challenge is fair."""

import base64
import re
from itertools import count, islice
from types import SimpleNamespace

import nbformat
import numpy as np
from pools import SOURCE, write_pool

from checks import terrible_tree as lesson
from checks.shared.tree_settings import read_settings
from treegrade.grading.authoring.rehearsal import Rehearsal

VARIANTS = 240
LOG_ROWS = 360
# Each course draws its own unseen rows, so a variant must clear every limit with room to spare.
MARGIN = 0.025


def write_log():
    halves = [np.column_stack(lesson.make_batches(seed, LOG_ROWS, bool(seed))) for seed in (0, 1)]
    packed = base64.b64encode(np.array(halves).tobytes()).decode()
    path = SOURCE / "terrible_tree" / "terrible_tree.ipynb"
    notebook = nbformat.read(path, as_version=4)
    (setup,) = (cell for cell in notebook.cells if cell.id == "setup")
    setup.source = re.sub(r"(?m)^LOG = .*", f'LOG = "{packed}"  # noqa: E501', setup.source)
    nbformat.write(notebook, path)


def is_fair(seed):
    names = ["X_train", "y_train", "X_test", "y_test", "wiring"]
    data = SimpleNamespace(**dict(zip(names, setup.open_records(seed), strict=True)), SENSORS=setup.SENSORS)
    everything, culprits = list(data.X_train), lesson.sensors(data, lesson.REVERSED)

    def grow(columns, **settings):
        return lesson.trial(data, columns, read_settings(settings), seed=2)

    full = grow(everything)
    if not (0.7 <= full.unseen <= 0.8 and full.test <= 0.79):
        return False
    if (full.tree.tree_.n_node_samples == 1).sum() < 3:
        return False
    for control in [{"max_depth": 2}, {"min_samples_leaf": 20}, {"min_samples_split": 100}, {"ccp_alpha": 0.04}]:
        rescued = grow(everything, **control)
        if min(rescued.unseen - full.unseen, rescued.test - full.test) < lesson.RESCUE_GAIN + MARGIN:
            return False
    # However a team orders its finds, they earn full marks. Either culprit alone shows on the test rows.
    pairs = [[*pair, *extra] for pair in (culprits, culprits[::-1]) for extra in ([], ["batch_id"])]
    found = [grow(columns) for columns in [*pairs, *(["batch_id", *pair] for pair in pairs[::2])]]
    return all(result.train == 1 and result.unseen <= lesson.TERRIBLE - MARGIN for result in found) and all(
        grow([culprit]).test <= 0.35 for culprit in culprits
    )


write_log()
setup = Rehearsal(SOURCE.parent, "terrible_tree").setup()
write_pool("terrible_tree", islice(filter(is_fair, count()), VARIANTS))
