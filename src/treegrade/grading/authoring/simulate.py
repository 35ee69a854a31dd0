"""Simulated students, who fill in a released notebook from the answer bank."""

import json
import random
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import product
from pathlib import Path

from treegrade.grading.authoring import samples

CORE = ["impurity", "tree_detective", "terrible_tree", "exit_ticket"]

_GIVEN = "Amara Bao Chloé Dmitri Elif Farid Greta Hiro Inès Jamal Kaia Luis Mei Noor Oskar Priya Quinn Rosa Sami Tove"
_TREES = "Alder Birch Cedar Elm Fir Hazel Juniper Larch Maple Oak Pine Rowan Spruce Willow Yew"
_SKIPS = 0.25  # The share of the questions beyond a student that they leave blank.


@dataclass(frozen=True)
class Student:
    id: str
    name: str
    skill: float | None  # The chance of a right answer. None hands in the blank notebook.

    def fill_in(self, course: Path, assignment: str, released: bytes) -> bytes:
        dice, notebook = random.Random(f"{self.id}/{assignment}"), json.loads(released)
        answers = samples.read(course, assignment)
        for cell in notebook["cells"] if self.skill is not None else []:
            name = cell["metadata"].get("nbgrader", {}).get("grade_id")
            if name == "name":
                cell["source"] = f'NAME = "{self.name}"'
            elif name in answers and (answer := self._pick(answers[name], dice)):
                cell["source"] = answer.source
        return json.dumps(notebook, indent=1).encode()

    def _pick(self, answers: list[samples.Answer], dice: random.Random) -> samples.Answer | None:
        right = [answer for answer in answers if not (answer.mistake or answer.review)]
        wrong = [answer for answer in answers if answer not in right and answer.mistake != "Never finishes"]
        if dice.random() < (self.skill or 0):
            return dice.choice(right)
        if dice.random() < _SKIPS:
            return None
        # As in a real class, a few mistakes are far more common than the rest.
        pool = wrong or right
        return dice.choices(pool, [1 / rank**2 for rank in range(1, len(pool) + 1)])[0]


def students(size: int) -> Iterator[Student]:
    """A varied class, the same every time. The first gets everything right, and the second nothing."""
    dice = random.Random(0)
    names = [" ".join(pair) for pair in product(_GIVEN.split(), _TREES.split())]
    dice.shuffle(names)
    for number in range(size):
        lap, at = divmod(number, len(names))
        skill = {0: 1.0, 1: None}.get(number, dice.betavariate(5, 2))
        yield Student(f"sim{number + 1:02}", f"{names[at]} {lap + 1}" if lap else names[at], skill)
