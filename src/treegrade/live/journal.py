"""What has happened in a live lesson. Each change is on disk before it is visible, so a restart loses nothing."""

import json
import secrets
import threading
import time
from collections import defaultdict
from dataclasses import asdict, dataclass, field, replace
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from treegrade.errors import UserError
from treegrade.grading.course.assignment import digest
from treegrade.grading.course.folder import Course
from treegrade.grading.repair.submitted import Work
from treegrade.lms import attempts

# Consonants spell no words. With eight, guessing is hopeless, so no wrong guess need lock the room out.
CODE_LETTERS, CODE_LENGTH = "BCDFGHJKLMNPRSTVWXZ", 8
NOBODY = ""  # The sender of work that came through submitted/ or the exchange.


def new_code() -> str:
    return "".join(secrets.choice(CODE_LETTERS) for _ in range(CODE_LENGTH))


@dataclass
class Score:
    """How a hand-in did in a challenge."""

    tests: str  # The version of the tests that says so.
    entry: dict[str, Any]  # The `leaderboard` fact. Empty if the test did not get that far.
    hint: str
    challenge_marks: float
    all_marks: float  # Counting an answer that waits for a person as right.
    answered: int
    typed_name: str


@dataclass
class HandIn:
    team: str  # Whose it is: a student's id, or the key of a team of students on the roster.
    students: list[str]
    label: str = ""  # The name to show.
    sender: str = NOBODY  # A digest of the browser's cookie.
    stamp: str = ""  # Of the folder in submitted/ in which it was found.
    copies: dict[str, int] = field(default_factory=dict)  # By student, its number in attempts/.
    number: int = 0
    time: float = field(default_factory=time.time)
    digest: str = ""
    size: int = 0
    problem: str = ""  # Why its folder could not be read.
    score: Score | None = None


@dataclass(frozen=True)
class Controls:
    code: str = field(default_factory=new_code)
    deadline: float | None = None
    closed: bool = False
    revealed: bool = False
    freed: dict[str, int] = field(default_factory=dict)  # For each name, the last hand-in that gives no claim to it.
    hidden: list[str] = field(default_factory=list)  # Teams whose name is kept off the board.


class Journal:
    """Shared by the web server's threads and the grader. Hold `lock` across a check and the change that rests on it."""

    def __init__(self, course: Course, assignment: str) -> None:
        self.course, self.assignment, self.lock = course, assignment, threading.RLock()
        self.folder = journal_folder(course, assignment)
        self.hand_ins: list[HandIn] = []
        self.by_team: dict[str, list[HandIn]] = {}
        self.by_sender: dict[str, list[HandIn]] = {}
        self.teams_of: dict[str, set[str]] = defaultdict(set)
        self.size = 0
        path = self.folder / "lesson.json"
        try:
            self.controls = Controls(**json.loads(path.read_bytes())) if path.exists() else Controls()
            for path in sorted(self.folder.glob("[0-9]*.json")):
                stored = json.loads(path.read_bytes())
                self._index(HandIn(**stored | {"score": stored["score"] and Score(**stored["score"])}))
        except (ValueError, TypeError, KeyError):
            raise UserError(f"{path} is damaged. Restore it, or move it away, then start again.") from None
        self.change()

    def change(self, **changes: Any) -> None:
        with self.lock:
            controls = replace(self.controls, **changes)
            self._write("lesson", controls)
            self.controls = controls

    def add(self, hand_in: HandIn, work: Work) -> None:
        with self.lock:
            hand_in.number, hand_in.digest, hand_in.problem = self.last + 1, identity(work), work.problem
            hand_in.size = sum(map(len, work.files.values()))
            if not hand_in.copies:
                self._keep(hand_in, hand_in.students[0], work)
            self.save(hand_in)
            self._index(hand_in)

    def save(self, hand_in: HandIn) -> None:
        self._write(f"{hand_in.number:06}", hand_in)

    def work(self, hand_in: HandIn) -> Work:
        return replace(self.copy(hand_in, next(iter(hand_in.copies))).work(), problem=hand_in.problem)

    def copy(self, hand_in: HandIn, student: str) -> attempts.Attempt:
        """The hand-in among a student's attempts. A team's other members get theirs once it counts."""
        if student not in hand_in.copies:
            self._keep(hand_in, student, self.work(hand_in))
            self.save(hand_in)
        for attempt in attempts.kept(self.course, self.assignment, student):
            if attempt.number == hand_in.copies[student]:
                return attempt
        raise UserError(f"Attempt {hand_in.copies[student]} of {student} is no longer in attempts/. Restore it.")

    @property
    def last(self) -> int:
        return self.hand_ins[-1].number if self.hand_ins else 0

    def teams(self) -> dict[str, list[HandIn]]:
        with self.lock:
            return {team: list(hand_ins) for team, hand_ins in self.by_team.items()}

    def members(self, team: str) -> list[str]:
        with self.lock:
            return sorted({student for hand_in in self.by_team.get(team, []) for student in hand_in.students})

    def of(self, name: str) -> list[HandIn]:
        """A team's hand-ins, or those of a student's teams, oldest first."""
        with self.lock:
            teams = self.teams_of.get(name, set()) | {name}
            return sorted((each for team in teams for each in self.by_team.get(team, [])), key=lambda h: h.number)

    def owner(self, name: str) -> str | None:
        """The sender who first used the name since it was last freed."""
        since = self.controls.freed.get(name, 0)
        uses = (each for each in self.of(name) if each.number > since and name in (each.team, *each.students))
        return next((each.sender for each in uses), None)

    def free(self, team: str) -> None:
        with self.lock:
            self.change(freed=self.controls.freed | dict.fromkeys([team, *self.members(team)], self.last))

    def _keep(self, hand_in: HandIn, student: str, work: Work) -> None:
        # Work from elsewhere has its own time, or none.
        when = None if hand_in.sender == NOBODY else datetime.fromtimestamp(hand_in.time, UTC)
        receipt = {} if hand_in.team == student else {"team": hand_in.label}
        verbatim = work.receipts if hand_in.sender == NOBODY else None
        attempt = attempts.keep(self.course, self.assignment, student, work.files, when, receipt, verbatim)
        hand_in.copies[student] = attempt.number

    def _index(self, hand_in: HandIn) -> None:
        self.hand_ins.append(hand_in)
        self.by_team.setdefault(hand_in.team, []).append(hand_in)
        self.by_sender.setdefault(hand_in.sender, []).append(hand_in)
        for student in hand_in.students:
            self.teams_of[student].add(hand_in.team)
        self.size += hand_in.size

    def _write(self, name: str, record: HandIn | Controls) -> None:
        self.folder.mkdir(parents=True, exist_ok=True)
        draft = self.folder / f".{name}"
        draft.write_text(json.dumps(asdict(record)), encoding="utf-8")
        draft.replace(self.folder / f"{name}.json")


def journal_folder(course: Course, assignment: str) -> Path:
    return course.root / "attempts" / ".live" / assignment


def identity(work: Work) -> str:
    return digest({**work.files, "": work.problem.encode()})
