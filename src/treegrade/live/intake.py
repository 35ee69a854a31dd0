"""Decides whether work from the page may be handed in, and stores it. Nothing here runs a student's code."""

import time
from dataclasses import dataclass
from typing import Any

from treegrade.grading.gradebook.names import is_own
from treegrade.grading.gradebook.results import work_digest
from treegrade.grading.repair.submitted import Work
from treegrade.live import ranking, teams, uploads
from treegrade.live.attendance import Attendance, Attendee
from treegrade.live.errors import NeedsConfirmation, NotAccepted
from treegrade.live.forms.fields import Fields
from treegrade.live.forms.filling import filled_notebook, read_answers
from treegrade.live.grader import Grader
from treegrade.live.records import NO_BROWSER, HandIn, Team
from treegrade.lms.people import squashed
from treegrade.sandbox.folders import Files
from treegrade.sandbox.policy import MB

# A class may share one address, so limits are by name and by browser, with a ceiling on each activity.
A_MINUTE, MAX_ATTEMPTS, ACTIVITY_MB = 10, 100, 4000
NO_UPLOADS = (
    "Your instructor's computer cannot run students' code safely, so it takes no notebooks. "
    "Keep yours, and hand it in the way that your instructor says."
)


@dataclass
class Intake:
    """One student, at one browser, in one activity."""

    grader: Grader
    attendance: Attendance
    attendee: Attendee
    browser: str

    def __post_init__(self) -> None:
        self.journal, self.activity = self.grader.journal, self.grader.activity

    @property
    def key(self) -> str:
        """Whose work this is: the team's in a challenge, and otherwise the student's."""
        return (self.activity.ranked and self.journal.team_of(self.attendee.id)) or self.attendee.id

    @property
    def team(self) -> Team | None:
        return self.journal.controls.teams.get(self.key)

    @property
    def needs_team(self) -> bool:
        """Whether the student must join a team first. A journal of format 1 may have students who entered alone."""
        return (
            bool(self.activity.ranked) and not self.team and not any(h.sender for h in self.journal.counting(self.key))
        )

    @property
    def name(self) -> str:
        """What a form writes as `NAME`."""
        return self.team.name if self.team else self.attendee.name

    @property
    def hand_ins(self) -> list[HandIn]:
        """The hand-ins whose receipts this browser may see. Those from before the name was freed are left out."""
        own = self.journal.by_team.get(self.key, [])
        return [each for each in own if self.team or each.sender in self.attendee.browsers]

    @property
    def checks_left(self) -> int:
        """How many checks remain. A notebook that could not be run shows no mistakes, so it costs no check."""
        own = self.journal.by_team.get(self.key, [])
        return max(self.grader.checks - sum(h.checked and not (h.score and h.score.held) for h in own), 0)

    def accept_upload(self, files: Files, check: bool, confirmed: bool) -> HandIn:
        if not self.activity.takes_uploads:
            raise NotAccepted(NO_UPLOADS, 403)
        self._check_may_hand_in()
        work, typed_name = uploads.read(self.grader.course, self.activity.assignment, files)
        if (is_borrowed := self._is_classmates(typed_name)) and not confirmed:
            raise NeedsConfirmation(
                f'The NAME in this notebook is "{typed_name}", which belongs to a classmate or another team. '
                f"Is it the right file? It would be handed in as the work of {self.name}, "
                "and your instructor would be told.",
                {"Hand it in anyway": {"confirmed": "1"}},
            )
        return self._store(work, check, typed_name=typed_name, is_borrowed=is_borrowed)

    def accept_form(self, name: str, fields: Fields, check: bool) -> HandIn:
        """Hand in a form's answers. `name` is the one for which the page was made."""
        self._check_may_hand_in()
        if not (self.activity.form and self.activity.preview) or name != self.name:
            raise NotAccepted("This page is out of date. Reload it, and look over your answers.", 409)
        form = self.activity.form
        answers = read_answers(form, self.activity.preview.page(name).options, fields)
        if not answers:
            raise NotAccepted("Answer at least one question first.")
        own_fields = {key: typed for key, typed in fields.items() if key in form.keys}
        work = filled_notebook(self.activity.assignment, form, name, answers)
        return self._store(work, check, typed_name=name, fields=own_fields)

    def _is_classmates(self, typed_name: str) -> bool:
        if not squashed(typed_name) or squashed(typed_name) == squashed(self.name):
            return False
        ours = self.team.members if self.team else [self.attendee.id]
        with self.attendance.lock:
            roster = self.attendance.roster
            # A person's name may be typed loosely. A team's can be anything, and may well resemble one.
            alike = (
                each for each in roster.people.values() if not self.team and is_own(typed_name, each.name, each.id)
            )
            if meant := {each.id for each in roster.candidates(typed_name) or alike}:
                return meant.isdisjoint(ours)
        with self.journal.lock:
            owner = ranking.name_owners(self.journal).get(squashed(typed_name), self.key)
        return owner != self.key or teams.team_key(typed_name) in self.journal.controls.teams

    def _store(self, work: Work, check: bool, **details: Any) -> HandIn:
        with self.journal.lock:
            self._check_may_hand_in()
            last = next(reversed(self.journal.counting(self.key)), None)
            # After a dropped connection the same work comes again, and must not cost an attempt or a check.
            repeated = last if last in self.hand_ins and last and last.digest == work_digest(work) else None
            if check and not self.checks_left and not (repeated and repeated.checked):
                raise NotAccepted("You have no checks left. You can still hand in.", 429)
            if repeated:
                repeated.checked = repeated.checked or check
                self.journal.save(repeated)
                return repeated
            student = self.attendee.id
            students = [student, *(each for each in self.journal.members(self.key) if each != student)]
            hand_in = HandIn(self.key, students, self.name, self.browser, by=student, checked=check, **details)
            self.journal.add(hand_in, work)
            return hand_in

    def _check_may_hand_in(self) -> None:
        if self.journal.controls.closed:
            raise NotAccepted("Handing in has closed. Keep your work, and tell your instructor.", 403)
        if self.needs_team:
            raise NotAccepted("Start or join a team first.", 409)
        check_no_other_work(self.grader, self.attendee)
        _check_pace(self.journal.by_sender.get(self.browser, []))
        _check_pace(self.journal.by_team.get(self.key, []))
        if len(self.journal.since_freed(self.key)) >= MAX_ATTEMPTS:
            raise NotAccepted(f"You have used all {MAX_ATTEMPTS} attempts. Ask your instructor for more.", 429)
        if self.journal.size > ACTIVITY_MB * MB:
            raise NotAccepted("This lesson can take no more. Keep your work, and tell your instructor.", 507)


def has_work_from_elsewhere(grader: Grader, student: str) -> bool:
    """Whether the student has work that did not come from the page.

    Work that has only just reached submitted/ is not in the journal yet.
    """
    if student not in grader.journal.by_copy:
        return bool(grader.arrivals.stamp(student))
    return any(first.sender == NO_BROWSER for first in grader.journal.since_freed(student)[:1])


def check_no_other_work(grader: Grader, attendee: Attendee) -> None:
    """Refuse to replace work that came through submitted/ or the exchange.

    Those need a login, and on the page anyone can type a name.
    """
    if has_work_from_elsewhere(grader, attendee.id):
        raise NotAccepted(
            f"{attendee.name} has already handed this in some other way. Ask your instructor to free the name.", 409
        )


def _check_pace(hand_ins: list[HandIn]) -> None:
    if len(hand_ins) >= A_MINUTE and 0 < (wait := hand_ins[-A_MINUTE].time + 60 - time.time()) <= 60:
        raise NotAccepted(f"That makes more than {A_MINUTE} in a minute. Send it again in {wait + 1:.0f} seconds.", 429)
