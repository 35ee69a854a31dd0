"""Sample answers, right and wrong, with the verdict that each must get. Simulated students hand them in too.

checks/<assignment>/answers.toml holds an array of tables for each answer cell, named by the cell's grade id.
"""

import tomllib
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any

from treegrade.errors import UserError
from treegrade.grading.course.assignment import SAMPLES_FILE
from treegrade.judge.library import FOLDER

_TYPES: dict[str, Any] = {"source": str, "mistake": str, "test": str, "credit": int | float, "review": bool}


@dataclass(frozen=True)
class SampleAnswer:
    source: str  # The whole cell.
    mistake: str = ""  # The name that the judge must give it. Empty for a right answer.
    test: str = ""  # The test cell that must say so, if not the first one after the answer.
    credit: float = 0  # The share of that test's points that a mistake still earns.
    review: bool = False  # The judge must leave it to the instructor.

    @property
    def is_right(self) -> bool:
        return not (self.mistake or self.review)


def read(course: Path, assignment: str) -> dict[str, list[SampleAnswer]]:
    """The samples for each answer cell. An assignment need not have any."""
    path = course / FOLDER / assignment / SAMPLES_FILE
    try:
        return _parse(path.read_text(encoding="utf-8-sig")) if path.exists() else {}
    except ValueError as error:
        raise UserError(f"{path} cannot be read: {error}. Correct it, then try again.") from None


@lru_cache(maxsize=16)
def _parse(text: str) -> dict[str, list[SampleAnswer]]:
    cells = tomllib.loads(text)
    for cell, entries in cells.items():
        if not isinstance(entries, list) or not all(isinstance(each, dict) and "source" in each for each in entries):
            raise ValueError(f"each sample for {cell} needs a line [[{cell}]], and then a `source`")
        for key, value in (pair for entry in entries for pair in entry.items()):
            if not isinstance(value, _TYPES.get(key, ())):
                raise ValueError(
                    f"a sample for {cell} has `{key} = {value!r:.40}`, and may have only source, mistake and test "
                    "(in quotes), credit (a number) and review (true)"
                )
    return {cell: [SampleAnswer(**entry) for entry in entries] for cell, entries in cells.items()}
