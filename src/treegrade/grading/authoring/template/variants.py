"""Chooses the seeds in the notebook's POOL. `treegrade variants NAME --rebuild` runs it."""

from collections.abc import Iterable
from itertools import count, islice
from types import SimpleNamespace


def pool(notebook: SimpleNamespace) -> Iterable[int]:
    """`notebook` has the variables of your solved notebook."""

    def is_fair(seed: int) -> bool:
        temperature, sales = notebook.make_days(seed)
        hot = temperature > notebook.HOT
        # There are enough hot days, and averaging every day by mistake gives a clearly different number.
        return hot.sum() >= 10 and sales[hot].mean() - sales.mean() > 5

    return islice(filter(is_fair, count()), 200)
