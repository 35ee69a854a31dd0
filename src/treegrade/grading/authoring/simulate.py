"""Simulated students, who fill in a released notebook from the course's sample answers."""

import json
import random
import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import product
from pathlib import Path

from treegrade.grading.authoring import samples
from treegrade.grading.authoring.samples import SampleAnswer
from treegrade.grading.course.master import NAME_CELL
from treegrade.judge.crashes import NEVER_FINISHES

_GIVEN = "Amara Bao Chloé Dmitri Elif Farid Greta Hiro Inès Jamal Kaia Luis Mei Noor Oskar Priya Quinn Rosa Sami Tove"
_FAMILY = "Abara Bianchi Costa Dubois Eriksen Fofanah Gupta Haddad Ito Jansen Kowalski Lopez Murphy Nguyen Okafor"
_SKIPS = 0.25  # Of the questions that a student cannot answer, this share is left blank.
_OPENINGS = [
    "I think", "Basically,", "From what I saw,", "In my notebook,", "As far as I can tell,", "My answer is that",
    "It looks like", "We said in class that", "I would say", "In short,", "Going by my results,", "Probably",
]  # fmt: skip
_ENDINGS = [
    "I am not completely sure.", "That is what my numbers show.", "We saw the same in the lecture.",
    "At least for my data.", "I ran out of time here.", "This surprised me.", "My partner got something similar.",
    "I would like to go over this again.", "Sorry if that is badly put.", "It took me a while to see it.",
]  # fmt: skip
_JOINS = ["Also,", "And", "I mean,", "On top of that,", "In other words,", "Plus"]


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
            if name == NAME_CELL:
                cell["source"] = f'NAME = "{self.name}"'
            elif answers.get(name) and (answer := self._pick(answers[name], dice)):
                is_code = cell["cell_type"] == "code"
                cell["source"] = answer.source if is_code else _in_own_words(answer, answers[name], dice)
        return json.dumps(notebook, indent=1).encode()

    def _pick(self, answers: list[SampleAnswer], dice: random.Random) -> SampleAnswer | None:
        right = [answer for answer in answers if answer.is_right]
        wrong = [answer for answer in answers if not answer.is_right and answer.mistake != NEVER_FINISHES]
        if right and dice.random() < (self.skill or 0):
            return dice.choice(right)
        if dice.random() < _SKIPS or not (pool := wrong or right):
            return None
        # As in a real class, a few mistakes are far more common than the rest.
        return dice.choices(pool, [1 / rank**2 for rank in range(1, len(pool) + 1)])[0]


def _in_own_words(answer: SampleAnswer, others: list[SampleAnswer], dice: random.Random) -> str:
    """In a real class about 95% of written answers differ, so a sample is mixed with others and typed in a hurry."""
    text = answer.source.strip()
    if dice.random() < 0.15:
        return text
    alike = [other.source.strip() for other in others if other.is_right == answer.is_right and other != answer]
    if alike and dice.random() < 0.7:
        text += " " + _after(dice.choice(_JOINS), dice.choice(re.split(r"(?<=[.?!])\s+", dice.choice(alike))))
    if dice.random() < 0.6:
        text = _after(dice.choice(_OPENINGS), text)
    if dice.random() < 0.5:
        text += " " + dice.choice(_ENDINGS)
    return re.sub(r"\b[a-z]{5,}\b", lambda word: _mistyped(word[0], dice) if dice.random() < 0.08 else word[0], text)


def _after(opening: str, sentence: str) -> str:
    # A lone capital, as in "B is better" or "I saw", keeps its case.
    return f"{opening} {re.sub(r'^[A-Z](?=[a-z])', lambda letter: letter[0].lower(), sentence)}"


def _mistyped(word: str, dice: random.Random) -> str:
    at = dice.randrange(1, len(word) - 1)
    return word[:at] + dice.choice([word[at + 1] + word[at], word[at + 1]]) + word[at + 2 :]


def students(size: int) -> Iterator[Student]:
    """A varied class, the same every time. The first gets everything right, and the second nothing."""
    dice = random.Random(0)
    names = [" ".join(pair) for pair in product(_GIVEN.split(), _FAMILY.split())]
    dice.shuffle(names)
    for number in range(size):
        lap, at = divmod(number, len(names))
        skill = {0: 1.0, 1: None}.get(number, dice.betavariate(5, 2))
        yield Student(f"sim{number + 1:02}", f"{names[at]} {lap + 1}" if lap else names[at], skill)
