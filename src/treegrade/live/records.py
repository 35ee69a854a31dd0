"""What a lesson stores about each activity, as JSON."""

import contextlib
import json
import time
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from treegrade.errors import UserError
from treegrade.live.codes import JOIN_LENGTH, new_code

NO_BROWSER = ""  # The sender of work that came through submitted/ or the exchange.


@dataclass
class HandInScore:
    """How a hand-in did."""

    tests: str  # The version of the tests that gave this score.
    entry: dict[str, Any]  # In a challenge, the `leaderboard` fact. Empty if the test did not get that far.
    hint: str  # On the challenge's question.
    challenge_marks: float
    all_marks: float  # Counting an answer that waits for a person as right.
    answered: int
    typed_name: str
    questions: list[dict[str, str]] = field(default_factory=list)  # `title`, `state`, `verdict`, `hint`.
    held: str = ""  # Why the notebook could not be run to its end.


@dataclass(eq=False)
class HandIn:
    team: str  # Whose it is: a student's id, or the key of a team.
    students: list[str]  # The team at the time, with the sender first.
    label: str = ""  # The name to show.
    sender: str = NO_BROWSER  # A digest of the browser's cookie.
    stamp: str = ""  # The stamp of the folder in submitted/ in which it was found.
    copies: dict[str, int] = field(default_factory=dict)  # By student, its number in attempts/.
    number: int = 0
    time: float = field(default_factory=time.time)
    digest: str = ""
    size: int = 0
    problem: str = ""  # Why its folder could not be read.
    score: HandInScore | None = None
    by: str = ""  # The student who sent it from the page.
    checked: bool = False  # The sender spent a check on it.
    typed_name: str = ""  # Its NAME, as far as that can be told without running it.
    is_borrowed: bool = False  # The sender has confirmed it although its NAME is a classmate's.
    fields: dict[str, list[str]] = field(default_factory=dict)  # What was typed, if it came from the form.

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> "HandIn":
        return replace(cls(**stored), score=stored["score"] and HandInScore(**stored["score"]))


@dataclass(frozen=True)
class Team:
    name: str
    members: list[str]
    code: str = field(default_factory=new_code)


@dataclass(frozen=True)
class Controls:
    """A lesson takes its `code` and its `current` activity from the controls of its first activity."""

    code: str = field(default_factory=lambda: new_code(JOIN_LENGTH))
    current: str = ""
    deadline: float | None = None
    closed: bool = False
    checks: int | None = None  # None is the default for the kind of activity.
    revealed: bool = False
    slide: int = 0
    picked: list[str] = field(default_factory=list)  # Digests of the answers that the reveal may show.
    teams: dict[str, Team] = field(default_factory=dict)
    freed: dict[str, int] = field(default_factory=dict)  # For each name, the last hand-in that gives no claim to it.
    hidden: list[str] = field(default_factory=list)  # Teams, students and browsers whose team names are not shown.
    removed: list[int] = field(default_factory=list)  # Hand-ins that do not count.
    cleared: list[str] = field(default_factory=list)  # Teams that are ranked although their NAME is another's.

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> "Controls":
        return replace(cls(**stored), teams={key: Team(**team) for key, team in stored.get("teams", {}).items()})


@contextlib.contextmanager
def reading(path: Path) -> Iterator[Any]:
    """The file's JSON. Whatever is wrong with it, in the block too, is reported as damage to the file."""
    try:
        yield json.loads(path.read_bytes())
    except (ValueError, TypeError, KeyError, AttributeError):
        raise UserError(f"{path} is damaged. Restore it, or move it away, then start again.") from None


def write(path: Path, record: object) -> None:
    """Write the file atomically."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{path.stem}")
    draft.write_text(json.dumps(record, default=vars), encoding="utf-8")
    draft.replace(path)
