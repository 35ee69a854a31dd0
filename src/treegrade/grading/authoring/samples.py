"""Model-written answers to every question, right and wrong. Tests mark them; simulated students pick them.

`<assignment>.toml` holds an array of tables for each answer cell, named by the cell's grade id.
"""

import tomllib
from dataclasses import dataclass
from pathlib import Path

from treegrade.grading.course.assignment import SAMPLES_FILE
from treegrade.judge.library import FOLDER


@dataclass(frozen=True)
class Answer:
    source: str  # The whole cell.
    mistake: str = ""  # The name that the judge must give it. Empty for a right answer.
    test: str = ""  # The test cell that must say so, if not the first one after the answer.
    credit: float = 0  # The share of that test's points that a mistake still earns.
    review: bool = False  # The judge must leave it to the instructor.


def read(course: Path, assignment: str) -> dict[str, list[Answer]]:
    bank = tomllib.loads((course / FOLDER / assignment / SAMPLES_FILE).read_text(encoding="utf-8"))
    return {cell: [Answer(**entry) for entry in entries] for cell, entries in bank.items()}
