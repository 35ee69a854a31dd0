"""Reads a table of numbers, with one row for each value of a setting, from any reasonable container."""

import re
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd

from treegrade.judge.reading import fold, items, number, wrong_form
from treegrade.judge.verdict import Mistake

MAX_ROWS = 500

UNLABELLED = object()  # The key of a row that has only its place.

Table = dict[Any, tuple[float, ...]]


def read_table(
    answer: Any,
    grid: Sequence[Any],
    columns: Sequence[str],
    expected: str,
    row_name: str = "setting|value",
    cell: Callable[[Any], float] = number,
) -> Table:
    """The rows for the values in `grid`, which are numbers, words or None. Others are dropped.

    `columns` are patterns for the names of the columns, and `row_name` for the one that holds the setting. Without
    names, they are taken in order. `cell` reads each number, and `expected` tells the student what was asked for.
    """
    try:
        rows = list(_rows(answer, grid, expected))
        if len(rows) > MAX_ROWS:
            raise wrong_form(expected)
        table: Table = {}
        for place, (key, cells) in enumerate(rows):
            setting, scores = _split(key, cells, columns, row_name)
            if setting is UNLABELLED and len(rows) == len(grid):
                setting = grid[place]
            for value in grid:
                if _names(setting, value):
                    table[value] = tuple(cell(score) for score in scores)
    except (Mistake, ValueError):
        raise wrong_form(expected) from None
    return table


def _names(setting: Any, value: Any) -> bool:
    if setting is UNLABELLED:
        return False
    if value is None:  # A column of numbers holds it as NaN.
        return fold(setting) in ("none", "nan")
    if isinstance(value, str):
        return fold(setting) == fold(value)
    return fold(setting) != "none" and abs(number(setting) - value) < 1e-9


def _rows(answer: Any, grid: Sequence[Any], expected: str) -> Iterator[tuple[Any, Any]]:
    """Each row with its key."""
    if isinstance(answer, pd.DataFrame | pd.Series):
        labelled = list(answer.index) != list(range(len(answer)))
        rows = answer.to_dict("records") if isinstance(answer, pd.DataFrame) else answer.tolist()
        return zip(answer.index if labelled else [UNLABELLED] * len(rows), rows, strict=True)
    if isinstance(answer, dict):
        labels = {fold(value) for value in grid}
        if not answer or any(
            not isinstance(key, str) or re.match(r"\s*\d", key) or fold(key) in labels for key in answer
        ):
            return iter(answer.items())
        lines = zip(*(items(column) for column in answer.values()), strict=True)
        return ((UNLABELLED, dict(zip(answer, line, strict=True))) for line in lines)
    if isinstance(answer, np.ndarray) and answer.ndim == 2:
        answer = answer.tolist()
    return ((UNLABELLED, row) for row in items(answer, expected))


def _split(key: Any, cells: Any, columns: Sequence[str], row_name: str) -> tuple[Any, list[Any]]:
    """A row's setting and its numbers."""
    if isinstance(cells, dict):

        def named(pattern: str) -> list[Any]:
            return [cell for name, cell in cells.items() if re.search(pattern, str(name), re.IGNORECASE)]

        if all(map(named, columns)):
            return [*named(row_name), key][0], [named(pattern)[0] for pattern in columns]
        cells = list(cells.values())
    row = items(cells) if isinstance(cells, list | tuple | np.ndarray | pd.Series) else [cells]
    if len(row) == len(columns):
        return key, row
    if len(row) == len(columns) + 1:
        return row[0], row[1:]
    raise ValueError("a row of the wrong length")
