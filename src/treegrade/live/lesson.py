"""A lesson: several activities with one join code, one list of who is there, and one set of workers."""

import contextlib
import time
from collections.abc import Callable, Iterator, Sequence

from filelock import FileLock, Timeout

from treegrade.errors import UserError
from treegrade.grading.course.folder import Course
from treegrade.live import teams
from treegrade.live.activity import release_stamp
from treegrade.live.attendance import Attendance
from treegrade.live.codes import JOIN_LENGTH, new_code
from treegrade.live.grader import Grader
from treegrade.live.journal import Journal, journal_folder
from treegrade.live.scheduler import Scheduler

TICK, LOOK_FOR_RELEASE_EVERY = 0.05, 1  # Seconds.
MAX_MINUTES = 600
STALE_COUNTDOWN = 3600  # Seconds after its end, when a countdown belongs to an earlier class.


class _CourseIsLocked(Exception):
    """Another command holds the course's lock."""


def _give_way() -> None:
    raise _CourseIsLocked


@contextlib.contextmanager
def open_lesson(course: Course, names: Sequence[str], warn: Callable[[str], object]) -> Iterator["Lesson"]:
    """Open the lesson. Its workers fork at once, so enter this before starting threads."""
    with contextlib.ExitStack() as stack:
        for name in names:
            (folder := journal_folder(course, name)).mkdir(parents=True, exist_ok=True)
            try:
                stack.enter_context(FileLock(folder / ".lock", timeout=0))
            except Timeout:
                raise UserError(
                    f"{name} is already live in another terminal. Use that one, or stop it first."
                ) from None
        lesson = Lesson(course, names, warn)
        stack.enter_context(lesson.scheduler.queue)
        stack.callback(lesson.close)
        for grader in lesson.graders.values():
            lesson.prepare(grader)
        yield lesson


class Lesson:
    def __init__(self, course: Course, names: Sequence[str], warn: Callable[[str], object]) -> None:
        self.course, self._warn = course, warn
        self.warnings: list[str] = []
        self.graders = {name: Grader(Journal(course, name), self.warn) for name in names}
        self._first = self.graders[names[0]].journal
        self.attendance = Attendance(course, [grader.journal for grader in self.graders.values()])
        self.scheduler = Scheduler(list(self.graders.values()), self.warn)
        self._next_look = 0.0

    def prepare(self, grader: Grader) -> None:
        if grader.activity.ranked:
            teams.take_from_roster(grader.journal, self.attendance.roster)
        if grader.activity.preview:
            grader.activity.preview.warm_up()

    def close(self) -> None:
        self.scheduler.queue.cancel_all()
        for grader in self.graders.values():
            grader.activity.close()

    def warn(self, text: str) -> None:
        if text not in self.warnings:
            self.warnings.append(text)
            self._warn(text)

    @property
    def code(self) -> str:
        return self._first.controls.code

    def change_code(self) -> None:
        self._first.change(code=new_code(JOIN_LENGTH))

    @property
    def current(self) -> Grader:
        return self.graders.get(self._first.controls.current) or self.graders[self._first.assignment]

    @property
    def reached(self) -> list[Grader]:
        """The activities that students may open: the current one, and those before it."""
        graders = list(self.graders.values())
        return graders[: graders.index(self.current) + 1]

    def move_to(self, name: str) -> None:
        self._first.change(current=name)

    def start_countdown_once(self, minutes: float) -> None:
        """Start the countdown for `--minutes`, unless the activity is closed or a restart finds a recent one."""
        journal = self.current.journal
        if not journal.controls.closed and (journal.controls.deadline or 0) < time.time() - STALE_COUNTDOWN:
            journal.change(deadline=time.time() + 60 * minutes)

    def allow_checks(self, checks: int) -> None:
        """Set the number of checks for `--checks`.

        A ticket keeps its own number, unless the lesson has nothing else.
        """
        graders = list(self.graders.values())
        for grader in [each for each in graders if not each.activity.is_ticket] or graders:
            grader.journal.change(checks=checks)

    @property
    def is_behind(self) -> bool:
        return any(grader.behind for grader in self.graders.values())

    def step(self) -> None:
        """Do a moment's work on the queue and the gradebook. Call it in a loop."""
        self.scheduler.step(TICK)
        released = self._released_again()
        changed = [grader for grader in self.graders.values() if grader.has_changes()]
        if not (released or changed):
            return
        with contextlib.suppress(_CourseIsLocked), self.course.lock(_give_way):
            for grader in released:
                with grader.surviving():
                    self._reload(grader)
            # Marks from the old tests must not be saved over a new release.
            for grader in (g for g in changed if g.activity.stamp == release_stamp(self.course, g.name)):
                grader.write()
                with grader.surviving():
                    self.attendance.save_names()

    def _released_again(self) -> list[Grader]:
        if (now := time.monotonic()) < self._next_look:
            return []
        self._next_look = now + LOOK_FOR_RELEASE_EVERY
        due = (grader for grader in self.graders.values() if now >= grader.retry_at)
        return [grader for grader in due if grader.activity.stamp != release_stamp(self.course, grader.name)]

    def _reload(self, grader: Grader) -> None:
        before = grader.activity
        grader.load()
        self.scheduler.queue.cancel_all()
        before.close()
        self.prepare(grader)
        if before.assignment.tests_digest != grader.assignment.tests_digest:
            self.warn(f"{grader.name} has new tests. Everything is graded again with them.")
