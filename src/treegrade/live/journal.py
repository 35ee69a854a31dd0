"""What has happened in one activity. Each change is on disk before it is visible, so a restart loses nothing."""

import threading
from collections import deque
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from treegrade.errors import UserError
from treegrade.grading.course.folder import Course
from treegrade.grading.gradebook.results import work_digest
from treegrade.grading.repair.submitted import Work
from treegrade.live import records
from treegrade.live.records import NO_BROWSER, Controls, HandIn, Team
from treegrade.lms import attempts


class Journal:
    """One activity's hand-ins and controls, shared by the web server's threads and the grader.

    Hold `lock` across a check and the change that depends on it.
    """

    def __init__(self, course: Course, assignment: str) -> None:
        self.course, self.assignment, self.lock = course, assignment, threading.RLock()
        self.folder = journal_folder(course, assignment)
        self.hand_ins: list[HandIn] = []  # The indexes below also hold those that the instructor has removed.
        self.by_team: dict[str, list[HandIn]] = {}
        self.by_sender: dict[str, list[HandIn]] = {}
        self.by_copy: dict[str, list[HandIn]] = {}  # By each student who has it among their attempts.
        self.teams_of: dict[str, list[str]] = {}
        self.affected: deque[str] = deque()  # Students for whom another hand-in may count now. The grader empties it.
        self.size = self.version = 0
        self.controls = Controls()
        if (path := self.folder / "lesson.json").exists():
            with records.reading(path) as stored:
                self.controls = Controls.from_json(stored)
        for path in sorted(self.folder.glob("[0-9]*.json")):
            with records.reading(path) as stored:
                self._index(HandIn.from_json(stored))
        self.change(teams=self._teams_in_hand_ins() | self.controls.teams)

    def _teams_in_hand_ins(self) -> dict[str, Team]:
        """A journal of format 1 names a team's members only in its hand-ins."""
        return {
            key: Team(hand_ins[0].label, list(dict.fromkeys(s for each in hand_ins for s in each.students)))
            for key, hand_ins in self.by_team.items()
            if key not in hand_ins[0].students
        }

    def change(self, **changes: Any) -> None:
        with self.lock:
            controls = replace(self.controls, **changes)
            records.write(self.folder / "lesson.json", controls)
            if "teams" in changes:
                teams_of: dict[str, list[str]] = {}
                for key, team in controls.teams.items():
                    for student in team.members:
                        teams_of.setdefault(student, []).append(key)
                self.teams_of = teams_of
            self.controls = controls
            self.version += 1

    def include(self, setting: str, items: list[Any], included: bool) -> None:
        """Put items into one of the controls' lists, or take them out. Doing it twice changes nothing more."""
        with self.lock:
            now = set(getattr(self.controls, setting))
            self.change(**{setting: sorted(now.union(items) if included else now.difference(items))})

    def set_team(self, key: str, team: Team) -> None:
        """A team with neither members nor hand-ins is forgotten, which frees its name."""
        with self.lock:
            before, teams = self.members(key), self.controls.teams | {key: team}
            self.change(teams={k: t for k, t in teams.items() if t.members or k in self.by_team})
            if key in self.by_team:
                self.affected.extend({*before, *team.members})

    def set_removed(self, hand_in: HandIn, removed: bool) -> None:
        self.include("removed", [hand_in.number], removed)
        self.affected.extend(self.members(hand_in.team))

    def add(self, hand_in: HandIn, work: Work) -> None:
        with self.lock:
            hand_in.number, hand_in.digest, hand_in.problem = self.last + 1, work_digest(work), work.problem
            hand_in.size = sum(map(len, work.files.values()))
            if not hand_in.copies:
                self._keep(hand_in, hand_in.students[0], work)
            self.save(hand_in)
            self._index(hand_in)
            self.affected.extend(self.members(hand_in.team))

    def save(self, hand_in: HandIn) -> None:
        with self.lock:
            records.write(self.folder / f"{hand_in.number:06}.json", hand_in)
            self.version += 1

    def work(self, hand_in: HandIn) -> Work:
        return replace(self.copy(hand_in, next(iter(hand_in.copies))).work(), problem=hand_in.problem)

    def copy(self, hand_in: HandIn, student: str) -> attempts.Attempt:
        """The hand-in among a student's attempts. A team's other members get theirs once it counts."""
        if student not in hand_in.copies:
            with self.lock:
                self._keep(hand_in, student, self.work(hand_in))
                self.save(hand_in)
                self.by_copy.setdefault(student, []).append(hand_in)
        for attempt in attempts.kept(self.course, self.assignment, student):
            if attempt.number == hand_in.copies[student]:
                return attempt
        raise UserError(f"Attempt {hand_in.copies[student]} of {student} is no longer in attempts/. Restore it.")

    @property
    def last(self) -> int:
        return self.hand_ins[-1].number if self.hand_ins else 0

    def members(self, key: str) -> list[str]:
        """A team's current members. The key of one student's own work is their id."""
        if team := self.controls.teams.get(key):
            return team.members
        return [key] if key in self.by_team else []

    def team_of(self, student: str) -> str | None:
        return next(reversed(self.teams_of.get(student, [])), None)

    def counting(self, key: str) -> list[HandIn]:
        """The hand-ins under this key that have not been removed, oldest first."""
        return [each for each in self.by_team.get(key, []) if each.number not in self.controls.removed]

    def of(self, student: str) -> list[HandIn]:
        """The hand-ins that could count for a student, oldest first: their own, and their team's."""
        keys = [student, *self.teams_of.get(student, [])]
        return sorted((each for key in keys for each in self.counting(key)), key=lambda each: each.number)

    def free(self, student: str) -> None:
        with self.lock:
            self.change(
                freed=self.controls.freed | dict.fromkeys([student, *self.teams_of.get(student, [])], self.last)
            )

    def since_freed(self, key: str) -> list[HandIn]:
        return [each for each in self.by_team.get(key, []) if each.number > self.controls.freed.get(key, 0)]

    def _keep(self, hand_in: HandIn, student: str, work: Work) -> None:
        # Work from elsewhere has its own time, or none.
        when = None if hand_in.sender == NO_BROWSER else datetime.fromtimestamp(hand_in.time, UTC)
        receipt = {} if hand_in.team == student else {"team": hand_in.label}
        verbatim = work.receipts if hand_in.sender == NO_BROWSER else None
        attempt = attempts.keep(self.course, self.assignment, student, work.files, when, receipt, verbatim)
        hand_in.copies[student] = attempt.number

    def _index(self, hand_in: HandIn) -> None:
        self.hand_ins.append(hand_in)
        self.by_team.setdefault(hand_in.team, []).append(hand_in)
        self.by_sender.setdefault(hand_in.sender, []).append(hand_in)
        for student in hand_in.copies:
            self.by_copy.setdefault(student, []).append(hand_in)
        self.size += hand_in.size
        self.version += 1


def journal_folder(course: Course, assignment: str) -> Path:
    return course.root / "attempts" / ".live" / assignment
