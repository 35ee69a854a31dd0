"""The grading loop of a live lesson: for each student, the hand-in that counts goes to submitted/ and the gradebook.

The course is locked only for the moments in which those are written. While another command has it, hand-ins are
still stored, run and ranked.
"""

import contextlib
import time
from collections.abc import Callable, Iterator
from dataclasses import replace

from filelock import FileLock, Timeout

from treegrade.errors import UserError
from treegrade.grading.course.compile import load
from treegrade.grading.course.folder import Course
from treegrade.grading.gradebook import late
from treegrade.grading.gradebook.store import Store
from treegrade.grading.marking import checks
from treegrade.grading.marking.pipeline import Outcome, grade_work
from treegrade.grading.repair.submitted import read_work
from treegrade.live import ranking
from treegrade.live.arrivals import Arrivals, ExchangeWatch
from treegrade.live.journal import HandIn, Journal, journal_folder
from treegrade.live.lanes import Lanes

TICK, RETRY = 0.05, 2  # Seconds.
FIRST_SECONDS = 2.0  # The least that a notebook gets before it is called slow.


class _Busy(Exception):
    """Another command has the course."""


def _give_way() -> None:
    raise _Busy


@contextlib.contextmanager
def grading(course: Course, name: str, warn: Callable[[str], object]) -> Iterator["Grader"]:
    """Workers fork at once, so enter this before starting threads."""
    folder = journal_folder(course, name)
    folder.mkdir(parents=True, exist_ok=True)
    try:
        with FileLock(folder / ".lock", timeout=0):
            grader = Grader(Journal(course, name), warn)
            try:
                yield grader
            finally:
                grader.lanes.close()
    except Timeout:
        raise UserError(f"{name} is already live in another terminal. Use that one, or stop it first.") from None


class Grader:
    def __init__(self, journal: Journal, warn: Callable[[str], object]) -> None:
        self.journal, self.course, self.name, self._warn = journal, journal.course, journal.assignment, warn
        self.warnings: list[str] = []
        self.arrivals = Arrivals(journal)
        self.exchange = ExchangeWatch(self.course, self.name)
        self.retry_at = 0.0
        self._load()

    def _load(self) -> None:
        """Running the solution shows whether this is a challenge, and loads the judge before the workers fork."""
        release = self._release_stamp()
        assignment = load(self.course, self.name)
        own_solution = checks.solved_work(self.course, assignment)
        solved = own_solution or checks.blank_work(assignment)
        solution = grade_work(assignment, checks.INSTRUCTOR, solved)
        began = time.monotonic()
        grade_work(assignment, checks.INSTRUCTOR, solved)
        first_seconds = max(FIRST_SECONDS, 3 * (time.monotonic() - began))

        ranked, failures = ranking.ranked_question(assignment, solution), checks.solution_failures(assignment, solution)
        if failures and not ranked and any(each.score for each in self.journal.hand_ins):
            # Taken for an ordinary assignment, it would have each team's best replaced by its latest.
            raise UserError(f"The solution of {self.name} fails {failures[0]}. Correct it, then release again.")
        if own_solution and failures:
            self.warn(f"Your own solution fails {'; '.join(failures)}. Check that before you trust the marks.")

        self.assignment, self.store, self.ranked = assignment, Store(self.course, assignment), ranked
        self.lanes = Lanes(assignment, first_seconds, self.warn)
        self.release = release
        self.noticed = 0  # How many of the journal's hand-ins.
        self.unscored: dict[int, HandIn] = {}
        self.unsettled: set[str] = set()  # Students whose folder or marks may be out of date.
        self.to_run: dict[str, HandIn] = {}  # Students whose marks wait for this hand-in's outcome.
        self.outcomes: dict[int, Outcome] = {}

    def _reload(self) -> None:
        tests = self.assignment.tests_digest
        self.lanes.close()
        self._load()
        if tests != self.assignment.tests_digest:
            self.warn(f"{self.name} was released again. Everything is graded with its new tests.")

    def warn(self, text: str) -> None:
        if text not in self.warnings:
            self.warnings.append(text)
            self._warn(text)

    def counted(self, student: str) -> HandIn:
        hand_ins = self.journal.of(student)
        return ranking.best(hand_ins) if self.ranked else hand_ins[-1]

    @property
    def behind(self) -> set[str]:
        """The students whose marks in the gradebook may yet change. Any thread may ask."""
        hand_ins = [*self.journal.hand_ins[self.noticed :], *self._waiting()]
        return self.unsettled.copy() | {s for each in hand_ins if not self.lanes.gave_up(each) for s in each.students}

    @property
    def ungraded(self) -> list[str]:
        """Those who are behind, and those whose work could not be run."""
        return sorted(self.behind.union(*(each.students for each in self._waiting())))

    def _waiting(self) -> list[HandIn]:
        waiting = self.unscored | {each.number: each for each in self.to_run.copy().values()}
        return [waiting[number] for number in sorted(waiting)]

    def step(self) -> None:
        """Takes a moment at most. Call it over and over."""
        self._notice()
        with self._surviving():
            self.lanes.start((each for each in self._waiting() if each.number not in self.outcomes), self.journal.work)
        for hand_in, outcome in self.lanes.finished(TICK):
            with self._surviving():
                self._record(hand_in, outcome)
        self.arrivals.look()
        if time.monotonic() >= self.retry_at:
            with contextlib.suppress(_Busy):
                self._write()

    def _notice(self) -> None:
        for hand_in in self.journal.hand_ins[self.noticed :]:
            if self.ranked and not (hand_in.score and hand_in.score.tests == self.assignment.tests_digest):
                self.unscored[hand_in.number] = hand_in
            self.unsettled.update(self.journal.members(hand_in.team))
            self.noticed += 1

    def _record(self, hand_in: HandIn, outcome: Outcome) -> None:
        self.unsettled.update(members := self.journal.members(hand_in.team))
        if self.ranked:
            hand_in.score = ranking.read_score(self.assignment, self.ranked, outcome)
            self.journal.save(hand_in)
            self.unscored.pop(hand_in.number, None)
        if any(self.counted(student) is hand_in for student in members):
            self.outcomes[hand_in.number] = outcome

    def _write(self) -> None:
        collecting = self.exchange.has_news()
        if not (collecting or self.unsettled or self.arrivals.changed or self.release != self._release_stamp()):
            return
        with self.course.lock(_give_way):
            if self.release != self._release_stamp():
                with self._surviving():
                    self._reload()
                return
            if collecting:
                with self._surviving():
                    self._collect()
            for student in sorted(self.arrivals.changed):
                with self._surviving():
                    self._enter(student)
            self._notice()
            for student in sorted(self.unsettled):
                with self._surviving():
                    self._settle(student)
            needed = {self.counted(student).number for student in self.unsettled}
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
        if self.journal.of(student):
            self.unsettled.add(student)

    def _settle(self, student: str) -> None:
        if not self.arrivals.is_known(student):
            return  # Something is arriving in the folder. It must be in the journal before anything replaces it.
        self.to_run.pop(student, None)
        counted, present = self.counted(student), self.arrivals.present.get(student)
        if present and present.number in self.unscored and present.number > counted.number:
            self.unsettled.remove(student)  # Until its score says whether it stays.
            return
        if present is not counted:
            self.arrivals.install(counted, student)
            self.store.run_hook("pre", student)
        work = read_work(self.course, self.name, student)
        if self.store.is_done(student, work):
            self.store.update_receipts(student, work)
        elif counted.number in self.outcomes:
            # With the files that were run, so that a change to the folder since then shows as one.
            ran = replace(self.journal.work(counted), receipts=work.receipts)
            self.store.save(student, ran, outcome := self.outcomes[counted.number])
            for record in (record for record in outcome.records.values() if record.held):
                self.warn(f"{student} is held: {record.held}.")
        else:
            self.to_run[student] = counted
            self.unsettled.remove(student)
            return
        for line in late.settle(self.course, self.assignment, only=student):
            self.warn(line)
        self.unsettled.remove(student)

    @contextlib.contextmanager
    def _surviving(self) -> Iterator[None]:
        """A full disk or a locked gradebook must not end the lesson. What failed is still to do, and is tried again."""
        try:
            yield
        except Exception as error:
            cause = str(error).partition("\n")[0]
            self.warn(f"Marks cannot be saved just now, and will be tried again: {cause}")
            self.retry_at = time.monotonic() + RETRY

    def _release_stamp(self) -> int:
        """`release` swaps in a new folder."""
        with contextlib.suppress(OSError):
            return self.course.release(self.name).stat().st_mtime_ns
        return 0
