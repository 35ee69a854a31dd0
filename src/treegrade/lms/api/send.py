"""Gives each student their grade, summary and page in the LMS. A run that is stopped anywhere can be run again."""

from collections import defaultdict
from dataclasses import dataclass, field
from pathlib import Path

from treegrade.errors import UserError
from treegrade.grading.course.assignment import Assignment, digest
from treegrade.grading.course.folder import Course
from treegrade.grading.gradebook.results import Result
from treegrade.lms.api.client import Feedback, LmsGrade, Participant
from treegrade.lms.api.errors import Unconfirmed
from treegrade.lms.api.session import LmsSession, collected, enrol
from treegrade.lms.collect import Progress, no_progress
from treegrade.lms.export import figure
from treegrade.lms.outgoing import Outgoing
from treegrade.lms.sent import Sent, read_sent, save_sent

TRIES = 3  # For a change that the LMS did not confirm.
PAUSE = 1  # Seconds between them.


@dataclass
class Delivery:
    """What one student is to get."""

    student: str
    participant: Participant
    grade: float
    summary: str
    pages: list[Path]
    digest: str  # Of the address, the summary and the pages.

    @property
    def name(self) -> str:
        return _label(self.student, self.participant)


@dataclass
class SendPlan:
    outgoing: Outgoing  # Also has who is left untouched, and why.
    deliveries: list[Delivery] = field(default_factory=list)
    up_to_date: int = 0
    kept: list[str] = field(default_factory=list)  # A line for each grade that someone else entered.


@dataclass
class SendReport:
    sent: int = 0
    kept: list[str] = field(default_factory=list)  # Entered since the plan was made.
    failed: dict[str, list[str]] = field(default_factory=lambda: defaultdict(list))  # Names, by reason.


class Sender:
    def __init__(
        self, course: Course, assignment: Assignment, session: LmsSession, replace: bool, drafts: bool
    ) -> None:
        """Reads the LMS, and takes in its latest extensions and late policy. Work out the results after this."""
        self.course, self.assignment, self.session, self.client = course, assignment, session, session.client
        self.replace, self.drafts = replace, drafts
        self.remote = self.client.read_assignment()
        if self.remote.obstacle:
            raise UserError(f'Nothing can be sent to "{self.remote.title}": {self.remote.obstacle}.')
        self.students, self.remarks = enrol(course, assignment.name, self.remote)
        self.remarks += self.remote.remarks
        self.sent: dict[str, Sent] = {}

    def plan(self, marked: list[Result]) -> SendPlan:
        """Work out what to send. The feedback pages for these results must be in feedback/ already."""
        outgoing = Outgoing(self.course, self.assignment, marked, self.remote.scale, self.drafts)
        plan, resubmitted = SendPlan(outgoing), self._resubmitted()
        self.sent = read_sent(self.course, self.assignment.name)
        ready = []
        for student, participant in self.students.items():
            if reason := "excused" if participant.is_excused else outgoing.obstacle(student, resubmitted):
                outgoing.untouched[reason].append(_label(student, participant))
                continue
            delivery = self._delivery(student, participant, outgoing)
            if conflict := self._conflict(delivery, participant.grade):
                plan.kept.append(conflict)
            else:
                ready.append(delivery)
        arrived = []
        for delivery in self._without_split_teams(ready, outgoing):
            if delivery.participant.grade == delivery.grade and self.sent[delivery.student].feedback == delivery.digest:
                arrived.append(delivery)
            else:
                plan.deliveries.append(delivery)
        plan.up_to_date = self._confirm(arrived)
        outgoing.note_absent(self.students, f"not in this {self.client.address.lms} assignment")
        return plan

    def send(self, plan: SendPlan, progress: Progress = no_progress) -> SendReport:
        report, written = SendReport(), []
        self.sent = read_sent(self.course, self.assignment.name)  # Another run may have sent since the plan.
        self.client.read_grades()
        for delivery, outcome in progress(self.session.run_all(self._deliver, plan.deliveries), len(plan.deliveries)):
            if isinstance(outcome, UserError):
                report.failed[str(outcome).rstrip(".")].append(delivery.name)
            elif outcome:
                report.kept.append(outcome)
            else:
                written.append(delivery)
        # Moodle gives the same reply whether it keeps a grade or drops it, so the grades are read back.
        grades, arrived = self.client.read_grades(), []
        for delivery in written:
            if grades.get(delivery.participant.user) == delivery.grade:
                arrived.append(delivery)
            else:
                reason = f"{self.client.address.lms} did not keep the grade. It may be locked there, or set by a rubric"
                report.failed[reason].append(delivery.name)
        report.sent = self._confirm(arrived)
        return report

    def _confirm(self, arrived: list[Delivery]) -> int:
        """Record the grades that the LMS kept, and return how many.

        From now on, any other grade there counts as someone else's, even one that we once sent.
        """
        changed = {}
        for delivery in (each for each in arrived if self.sent[each.student].grades != [each.grade]):
            changed[delivery.student] = self.sent[delivery.student]
            changed[delivery.student].grades = [delivery.grade]
        save_sent(self.course, self.assignment.name, changed)
        return len(arrived)

    def _resubmitted(self) -> set[str]:
        latest = {student: each.attempts[-1].key for student, each in self.students.items() if each.attempts}
        name = self.assignment.name
        return {student for student, key in latest.items() if key not in collected(self.course, name, student)}

    def _delivery(self, student: str, participant: Participant, outgoing: Outgoing) -> Delivery:
        folder, summary = self.course.feedback(self.assignment.name, student), outgoing.summary(student)
        pages = [folder / f"{title}.html" for title in self.assignment.masters]
        about = repr([self.client.address.url, summary, self.remote.switched_off])
        key = digest({page.name: page.read_bytes() for page in pages} | {"": about.encode()})
        return Delivery(student, participant, outgoing.grade(student), summary, pages, key)

    def _conflict(self, delivery: Delivery, there: float | None) -> str:
        """A line about a grade in the LMS that we did not put there."""
        if self.replace or there is None or there in (delivery.grade, *self.sent[delivery.student].grades):
            return ""
        return f"{delivery.name}: {figure(there)} there, {figure(delivery.grade)} here"

    def _without_split_teams(self, ready: list[Delivery], outgoing: Outgoing) -> list[Delivery]:
        """Leave out teams whose members' grades differ, where Canvas gives a team one grade."""
        grades = {delivery.student: delivery.grade for delivery in ready}
        wanted = defaultdict(set)
        for student, each in self.students.items():
            if each.shares_grade and not each.is_excused and (each.attempts or each.grade is not None):
                wanted[each.person.team].add(grades.get(student))
        split = {team for team, own in wanted.items() if len(own) > 1}
        reason = 'members differ, so tick "Assign grades to each student individually" in Canvas'
        for delivery in (each for each in ready if each.participant.person.team in split):
            outgoing.untouched[reason].append(delivery.name)
        return [each for each in ready if each.participant.person.team not in split]

    def _deliver(self, delivery: Delivery) -> str:
        """Send one student's grade and feedback. Returns a line to report if someone entered a grade meanwhile."""
        for _ in range(TRIES - 1):
            try:
                return self._write(delivery, self.client.read_student(delivery.participant.user))
            except Unconfirmed:
                if self.session.connection.stopped.wait(PAUSE):
                    raise
        return self._write(delivery, self.client.read_student(delivery.participant.user))

    def _write(self, delivery: Delivery, current: LmsGrade) -> str:
        if conflict := f"{delivery.name}: excused" if current.is_excused else self._conflict(delivery, current.grade):
            return conflict
        sent = self.sent[delivery.student]
        feedback = Feedback(delivery.summary, {page.name: page.read_bytes() for page in delivery.pages}, sent.summaries)
        # With no digest, a run was stopped in the middle or the gradebook is new, and only the LMS can tell.
        is_there = sent.feedback == delivery.digest if sent.feedback else self.client.has_feedback(current, feedback)
        if not is_there or current.grade != delivery.grade:
            sent.add(delivery.grade, delivery.summary)
            sent.feedback = sent.feedback if is_there else ""
            save_sent(self.course, self.assignment.name, {delivery.student: sent})
            self.client.write(delivery.participant.user, delivery.grade, feedback, current, not is_there)
        sent.add(delivery.grade, delivery.summary)
        sent.feedback = delivery.digest
        save_sent(self.course, self.assignment.name, {delivery.student: sent})
        return ""


def _label(student: str, participant: Participant) -> str:
    """The student's name with their id, since two students may share a name."""
    return f"{participant.person.name} ({student})" if participant.person.name else student
