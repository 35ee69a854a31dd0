"""Keeps an activity's marks up to date: each student's hand-in that counts goes to submitted/ and the gradebook.

The course is locked only for the moments in which those are written. While another command has it, hand-ins are
still stored, run and ranked.
"""

import contextlib
import time
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import replace

from treegrade.grading.gradebook import late
from treegrade.grading.gradebook.store import Store
from treegrade.grading.marking.pipeline import Outcome, held
from treegrade.grading.marking.queue import WorkerDied
from treegrade.grading.repair.submitted import read_work
from treegrade.live import ranking, scores
from treegrade.live.activity import DEFAULT_CHECKS, Activity
from treegrade.live.arrivals import Arrivals, ExchangeWatch
from treegrade.live.journal import Journal
from treegrade.live.records import NO_BROWSER, HandIn
from treegrade.live.withdrawal import withdraw

RETRY_SECONDS = 2
WRITE_SECONDS = 0.25  # How long marks are saved before the workers get new jobs.
MAX_FAILURES = 3


class Grader:
    def __init__(self, journal: Journal, warn: Callable[[str], object]) -> None:
        self.journal, self.course, self.name, self.warn = journal, journal.course, journal.assignment, warn
        self.arrivals = Arrivals(journal)
        self.exchange = ExchangeWatch(self.course, self.name)
        self.retry_at = 0.0
        self.updates = 0  # Goes up whenever marks in the gradebook may have changed.
        self.load()

    def load(self) -> None:
        activity = Activity.load(self.course, self.name)
        if any(each.score and each.score.entry for each in self.journal.hand_ins):
            activity.check_is_still_challenge()
        if activity.failures:
            self.warn(f"Your own solution fails {'; '.join(activity.failures)}. Check that before you trust the marks.")
        self.store = Store(self.course, activity.assignment)
        self.activity, self.assignment = activity, activity.assignment
        self.noticed = 0  # How many of the journal's hand-ins have been seen.
        self.unscored: dict[int, HandIn] = {}
        # Students whose folder or marks may be out of date.
        self.unsettled = {*self.journal.by_copy, *self.journal.teams_of}
        self.to_run: dict[str, HandIn] = {}  # Students whose marks wait for this hand-in's outcome.
        self.outcomes: dict[int, Outcome] = {}
        self.slow: set[int] = set()  # Hand-ins, by number, that need more than the first few seconds.
        self.fatal: set[int] = set()  # Those that kill their worker.
        self.failures: Counter[int] = Counter()

    @property
    def checks(self) -> int:
        """How many times each student or team may see their mistakes."""
        chosen = self.journal.controls.checks
        return (0 if self.activity.is_ticket else DEFAULT_CHECKS) if chosen is None else chosen

    def counted(self, student: str) -> HandIn | None:
        if not (hand_ins := self.journal.of(student)):
            return None
        usual = ranking.best(hand_ins) if self.activity.ranked else hand_ins[-1]
        return self.arrivals.chosen(student, hand_ins) or usual

    def gave_up(self, hand_in: HandIn) -> bool:
        return self.failures[hand_in.number] >= MAX_FAILURES

    @property
    def behind(self) -> set[str]:
        """The students whose marks in the gradebook may yet change. Any thread may ask."""
        hand_ins = [*self.journal.hand_ins[self.noticed :], *(h for h in self._waiting() if not self.gave_up(h))]
        return self.unsettled.copy().union(
            self.journal.affected.copy(), *(self.journal.members(h.team) for h in hand_ins)
        )

    @property
    def ungraded(self) -> list[str]:
        """The students whose marks are out of date, or whose work could not be run."""
        return sorted(self.behind.union(*(self.journal.members(each.team) for each in self._waiting())))

    def _waiting(self) -> list[HandIn]:
        waiting = self.unscored | {each.number: each for each in self.to_run.copy().values()}
        return [waiting[number] for number in sorted(waiting)]

    def runnable(self) -> list[HandIn]:
        self._notice()
        return [each for each in self._waiting() if each.number not in self.outcomes and not self.gave_up(each)]

    def _notice(self) -> None:
        for hand_in in self.journal.hand_ins[self.noticed :]:
            is_scored = hand_in.score and hand_in.score.tests == self.assignment.tests_digest
            # A score is for the ranking and the receipt. Other work is run only if the gradebook lacks it.
            if not is_scored and (self.activity.ranked or hand_in.sender != NO_BROWSER):
                self.unscored[hand_in.number] = hand_in
            self.noticed += 1
        while self.journal.affected:
            self.unsettled.add(self.journal.affected[0])
            self.journal.affected.popleft()

    def record(self, hand_in: HandIn, result: Outcome | BaseException) -> None:
        """Record the outcome of a run."""
        if isinstance(result, WorkerDied):
            self.fatal.add(hand_in.number)
            result = held(self.assignment, result)
        if isinstance(result, BaseException):
            self.failures[hand_in.number] += 1
            if self.gave_up(hand_in):
                self.warn(f"The work of {hand_in.students[0]} could not be graded: {result}")
            return
        self.unsettled.update(members := self.journal.members(hand_in.team))
        hand_in.score = scores.read_score(self.assignment, self.activity.ranked, result)
        hand_in.score.typed_name = hand_in.score.typed_name or hand_in.typed_name
        self.journal.save(hand_in)
        self.unscored.pop(hand_in.number, None)
        if any(self.counted(student) is hand_in for student in members):
            self.outcomes[hand_in.number] = result

    def has_changes(self) -> bool:
        """Whether `write` has anything to do."""
        self.arrivals.look()
        self._notice()
        news = self.exchange.has_news()
        return time.monotonic() >= self.retry_at and bool(news or self.unsettled or self.arrivals.changed)

    def write(self) -> None:
        """Write the hand-ins that count to submitted/ and the gradebook. Call it with the course locked."""
        if self.exchange.has_news():
            with self.surviving():
                self._collect()
        for student in sorted(self.arrivals.changed):
            with self.surviving():
                self._enter(student)
        self._notice()
        pause_at = time.monotonic() + WRITE_SECONDS
        for student in sorted(self.unsettled):
            with self.surviving():
                self._settle(student)
            if student not in self.unsettled and time.monotonic() > pause_at:
                break
        needed = {counted.number for student in self.unsettled if (counted := self.counted(student))}
        self.outcomes = {number: self.outcomes[number] for number in needed & self.outcomes.keys()}

    def _collect(self) -> None:
        report = self.exchange.collect(self.assignment)
        self.arrivals.changed.update(report.new, report.replaced)
        for line in report.left + report.remarks:
            self.warn(line)

    def _enter(self, student: str) -> None:
        self.arrivals.changed.remove(student)
        if why := self.store.refusal(student):
            self.warn(f"{student!a} is left alone: {why}.")
            return
        self.arrivals.enter(student)
        if student in self.journal.by_copy:
            self.unsettled.add(student)

    def _settle(self, student: str) -> None:
        if not self.arrivals.is_known(student):
            return  # Something is arriving in the folder. It must be in the journal before anything replaces it.
        self.to_run.pop(student, None)
        counted, present = self.counted(student), self.arrivals.present.get(student)
        if not counted:
            self._withdraw(student)
        # Newer work that is in the folder stays there until its score says whether it is the best.
        elif not (present and present.number in self.unscored and present.number > counted.number):
            self._mark(student, counted)
        self.updates += 1
        self.unsettled.remove(student)

    def _withdraw(self, student: str) -> None:
        if student in self.journal.by_copy:
            withdraw(self.course, self.name, student)
            self.arrivals.uninstall(student)
            self.store.fingerprints.pop(student, None)

    def _mark(self, student: str, counted: HandIn) -> None:
        if self.arrivals.present.get(student) is not counted:
            self.arrivals.install(counted, student)
            self.store.run_hook("pre", student)
        work = read_work(self.course, self.name, student)
        if self.store.is_done(student, work):
            self.store.update_receipts(student, work)
        elif outcome := self.outcomes.get(counted.number):
            # With the files that were run, so that a change to the folder since then shows as one.
            ran = replace(self.journal.work(counted), receipts=work.receipts)
            self.store.save(student, ran, outcome, final=counted.number not in self.fatal)
            for record in (record for record in outcome.records.values() if record.held):
                self.warn(f"{student} is held: {record.held}.")
        else:
            self.to_run[student] = counted
            return
        for line in late.settle(self.course, self.assignment, only=student):
            self.warn(line)

    @contextlib.contextmanager
    def surviving(self) -> Iterator[None]:
        """Catch a full disk or a locked gradebook, which must not end the lesson. What failed is tried again later."""
        try:
            yield
        except Exception as error:
            cause = str(error).partition("\n")[0]
            self.warn(f"Marks cannot be saved just now, and will be tried again: {cause}")
            self.retry_at = time.monotonic() + RETRY_SECONDS
