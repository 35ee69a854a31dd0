"""Decides whether an upload may be handed in, and under which name. Nothing here runs a notebook."""

import re
import time

from werkzeug.utils import secure_filename

from treegrade.errors import Held
from treegrade.grading.course.assignment import ignored
from treegrade.grading.repair import submitted
from treegrade.grading.repair.submitted import Work
from treegrade.live.grader import Grader
from treegrade.live.journal import HandIn
from treegrade.lms.people import MAX_ID, Person, person, squashed
from treegrade.lms.roster import Roster
from treegrade.sandbox.folders import Files
from treegrade.sandbox.policy import MB

# A class may share one address, so limits are by name and by browser, with a ceiling on the whole lesson.
UPLOAD_MB, MAX_FILES = 10, 20
A_MINUTE, MAX_ATTEMPTS = 10, 100
NAMES_A_BROWSER, MAX_MEMBERS = 10, 8
MAX_TEAMS, LESSON_MB = 3000, 4000


class Refused(Exception):
    """In words for the sender."""

    def __init__(self, status: int, why: str) -> None:
        super().__init__(why)
        self.status = status


class Intake:
    def __init__(self, grader: Grader) -> None:
        self.grader, self.journal, self.course = grader, grader.journal, grader.course
        self.roster = Roster.load(self.course)

    @property
    def has_roster(self) -> bool:
        return bool(self.roster.enrolled) or not self.grader.store.converter.create_student

    def accept(self, sender: str, name: str, members: str, files: Files) -> None:
        self._check_pace(self.journal.by_sender.get(sender, []))
        work = self._work(files)
        with self.journal.lock:
            if self.journal.controls.closed:
                raise Refused(403, "Handing in has closed. Keep your notebook, and tell your instructor.")
            hand_in = self._identify(_tidy(name), members)
            hand_in.sender = sender
            self._check_claim(hand_in)
            self._check_room(hand_in)
            self.journal.add(hand_in, work)

    def _work(self, files: Files) -> Work:
        """Files are stored under names of our own choosing."""
        if not files:
            raise Refused(400, "Choose your notebook first. Its name ends in .ipynb.")
        if len(files) > MAX_FILES:
            raise Refused(413, f"Send at most {MAX_FILES} files.")
        masters = self.grader.assignment.masters
        chosen = submitted.choose(masters.values(), files, self.course.sandbox.notebook_mb)
        notebooks, attempted = {}, False
        for title in masters:
            found = chosen.get(title, Held(f"{title}.ipynb is not among the files"))
            if isinstance(found, Held):
                raise Refused(400, f"{found}. Save {title}.ipynb as a notebook, and send it again.")
            notebooks[f"{title}.ipynb"], attempted = files[found[0]], attempted or found[1].attempted
        if not attempted:
            raise Refused(400, "That notebook has no answers in it. Save your work, and send the copy that you saved.")
        others = {secure_filename(name)[-100:]: content for name, content in files.items()}
        unwanted = (*submitted.RECEIPTS, *submitted.CLUTTER, "")
        return Work(
            notebooks
            | {
                name: content
                for name, content in others.items()
                if not (name.lower() in unwanted or ignored(self.course, name) or content in notebooks.values())
                and not name.lower().endswith(".ipynb")
            }
        )

    def _identify(self, name: str, members: str) -> HandIn:
        if not squashed(name) or len(name) > MAX_ID:
            raise Refused(400, f"Type a name of at most {MAX_ID} characters, with a letter or a digit in it.")
        if not self.has_roster:
            someone = self._one_of(self.roster.candidates(name), name) or self.roster.add(person(name))
            return HandIn(someone.id, [someone.id], name)
        if not self.grader.ranked:
            someone = self._enrolled(name)
            return HandIn(someone.id, [someone.id], someone.name or name)
        if typed := [line for line in map(_tidy, re.split(r"[\n;]", members)) if line]:
            team = [each for line in typed[: MAX_MEMBERS + 1] for each in self._listed(line)]
        elif not (team := self.roster.teams().get(squashed(name), [])):
            someone = self._enrolled(name, "List your team's members, or hand in under your own name.")
            if not someone.team:
                return HandIn(someone.id, [someone.id], someone.name or name)
            name, team = someone.team, self.roster.teams()[squashed(someone.team)]
        key, students = f"team/{squashed(name)}", list(dict.fromkeys(each.id for each in team))
        if typed and len({*students, *self.journal.members(key)}) > MAX_MEMBERS:
            raise Refused(400, f"A team has at most {MAX_MEMBERS} members.")
        return HandIn(key, students, name)

    def _listed(self, line: str) -> list[Person]:
        """A comma may stand inside one name, or between two."""
        parts = [line] if self.roster.candidates(line) else line.split(",")
        return [self._enrolled(part.strip()) for part in parts if part.strip()]

    def _enrolled(self, typed: str, advice: str = "Type it as your school has it, or your username.") -> Person:
        if not self.roster.candidates(typed):  # The instructor may have added them since.
            self.roster = Roster.load(self.course)
        fits = [each for each in self.roster.candidates(typed) if each.enrolled or not self.roster.enrolled]
        if not (someone := self._one_of(fits, typed)):
            raise Refused(400, f'"{typed[:MAX_ID]}" is not on the class list. {advice}')
        return someone

    def _one_of(self, fits: list[Person], typed: str) -> Person | None:
        if len(fits) > 1:
            raise Refused(400, f'"{typed}" fits more than one student. Type your username or e-mail address.')
        return fits[0] if fits else None

    def _check_claim(self, hand_in: HandIn) -> None:
        for name in (hand_in.team, *hand_in.students):
            owner = self.journal.owner(name)
            # Work that has only just reached submitted/ is not in the journal yet.
            if owner != hand_in.sender and (owner is not None or self._has_unentered_work(name)):
                whose = hand_in.label if name == hand_in.team else self.roster.people[name].name or name
                raise Refused(
                    409,
                    f'"{whose}" has already handed in from somewhere else. '
                    "If that is you, use the same browser, or ask your instructor to free the name.",
                )

    def _has_unentered_work(self, name: str) -> bool:
        return not self.journal.of(name) and bool(self.grader.arrivals.stamp(name))

    def _check_room(self, hand_in: HandIn) -> None:
        journal = self.journal
        own, earlier = journal.by_sender.get(hand_in.sender, []), journal.by_team.get(hand_in.team, [])
        self._check_pace(own)
        self._check_pace(earlier)
        if len({hand_in.team, *(each.team for each in own)}) > NAMES_A_BROWSER:
            raise Refused(429, f"This browser has handed in under {NAMES_A_BROWSER} names. Use your own.")
        if sum(each.number > journal.controls.freed.get(hand_in.team, 0) for each in earlier) >= MAX_ATTEMPTS:
            raise Refused(429, f"You have used all {MAX_ATTEMPTS} attempts. Ask your instructor if you need another.")
        if journal.size > LESSON_MB * MB or not earlier and len(journal.by_team) >= MAX_TEAMS:
            raise Refused(507, "This lesson can take no more. Keep your notebook, and tell your instructor.")

    def _check_pace(self, hand_ins: list[HandIn]) -> None:
        if len(hand_ins) >= A_MINUTE and 0 < (wait := hand_ins[-A_MINUTE].time + 60 - time.time()) <= 60:
            raise Refused(429, f"That makes more than {A_MINUTE} in a minute. Send it again in {wait + 1:.0f} seconds.")


def _tidy(text: str) -> str:
    return " ".join("".join(c for c in text if c.isprintable() or c.isspace()).split())
