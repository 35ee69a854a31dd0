import contextlib
import signal
import time
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

import click

from treegrade.cli.desk import proxy_option
from treegrade.cli.output import count, listing, preload_kernels, say, some

if TYPE_CHECKING:
    from treegrade.live.grader import Grader
    from treegrade.live.lesson import Lesson
    from treegrade.web.app import RunningApp

FINISH_SECONDS = 60


@click.command()
@click.argument("assignments", nargs=-1, required=True)
@click.option("--port", type=click.IntRange(0, 65535), default=8350, show_default=True, help="0 takes any free one.")
@click.option("--room", is_flag=True, help="Let other computers on the network connect.")
@click.option("--address", metavar="HOST", help="The name or IP address to show to students. [default: this one's]")
@click.option("--minutes", type=click.FloatRange(0, 600, min_open=True), help="Start the countdown, unless it runs.")
@click.option("--checks", type=click.IntRange(0, 100), help="How often students may see their mistakes. [default: 2]")
@proxy_option
def live(
    assignments: tuple[str, ...],
    port: int,
    room: bool,
    address: str | None,
    minutes: float | None,
    checks: int | None,
    proxy: str | None,
) -> None:
    """Run a lesson in class, with a board for the projector.

    Students join once, and you move them through the ASSIGNMENTS from your desk. They answer on the page, or hand in
    a notebook there, and each hand-in is graded at once. Only this computer can open the page, unless you add --room.
    """
    if address and not room:
        raise click.UsageError("--address is for use with --room.")
    preload_kernels()
    from treegrade.grading.course.folder import Course
    from treegrade.live.lesson import open_lesson
    from treegrade.web import classroom
    from treegrade.web.app import running
    from treegrade.web.classroom.room import addresses

    course = Course.open()
    names = list(dict.fromkeys(map(course.find, assignments)))
    hosts = [address] if address else addresses() if room else []
    options = classroom.SERVER_OPTIONS | (classroom.ROOM_OPTIONS if room else {})
    _allow_many_connections()
    with open_lesson(course, names, say) as lesson, _stop_requests() as stops:
        with running(course, port, proxy, classroom.blueprint(lesson), hosts, **options) as server:
            if minutes:
                lesson.start_countdown_once(minutes)
            if checks is not None:
                lesson.allow_checks(checks)
            _announce(lesson, server, hosts)
            while not stops:
                lesson.step()
        _finish(lesson, stops)
        for grader in lesson.graders.values():
            _sum_up(grader)
    say("Marks are in the gradebook, and every attempt in attempts/.")
    say("Next: `treegrade desk`, to mark written answers and return the grades.")


def _announce(lesson: "Lesson", server: "RunningApp", hosts: Sequence[str]) -> None:
    from treegrade.web.server import LOOPBACK

    server.app.config["JOIN_ADDRESS"] = join = f"http://{hosts[0] if hosts else LOOPBACK}:{server.room_port}"
    say(f"{', '.join(lesson.graders)} {'is' if len(lesson.graders) == 1 else 'are'} live. Ctrl-C stops the lesson.")
    say(f"  Students:  {join}  join code {lesson.code}")
    say(f"  Projector: http://{LOOPBACK}:{server.port}/board")
    say(f"  Your desk: {server.link('/desk')}  (keep it off the projector)")
    if server.app.config["ACCESS"].proxy:
        say(f"             {server.link('/desk', through_proxy=True)}")
    if not hosts:
        say("Only this computer can connect. To let the class in, start again with --room.")
    elif hosts[1:]:
        say(f"If students cannot connect, try --address with {' or '.join(hosts[1:])}.")
    if len(lesson.reached) > 1:
        say(f"The class is on {lesson.current.name}, as you left it. Move it at your desk.")
    for grader in lesson.graders.values():
        if grader.journal.controls.closed:
            say(f"Handing in {grader.name} is closed, as you left it. Open it again at your desk.")
        if not grader.activity.takes_uploads:
            advice = "Its form works." if grader.activity.form else "Collect them another way."
            say(f"This computer cannot confine students' code, so it takes no notebooks for {grader.name}. {advice}")


def _finish(lesson: "Lesson", stops: list[int]) -> None:
    if lesson.is_behind:
        say("Finishing what was handed in. Ctrl-C again leaves it for the next start.")
    give_up = time.monotonic() + FINISH_SECONDS
    while lesson.is_behind and len(stops) < 2 and time.monotonic() < give_up:
        lesson.step()


@contextlib.contextmanager
def _stop_requests() -> Iterator[list[int]]:
    """Record Ctrl-C instead of raising it, so that it never interrupts a save."""
    stops: list[int] = []
    before = {n: signal.signal(n, lambda number, _: stops.append(number)) for n in (signal.SIGINT, signal.SIGTERM)}
    try:
        yield stops
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)


def _allow_many_connections() -> None:
    """macOS lets a process have only 256 files open until it asks for more."""
    with contextlib.suppress(ImportError, ValueError):
        import resource

        allowed, ceiling = resource.getrlimit(resource.RLIMIT_NOFILE)
        resource.setrlimit(resource.RLIMIT_NOFILE, (max(allowed, 2048), ceiling))


def _sum_up(grader: "Grader") -> None:
    from treegrade.live.ranking import leaderboard

    journal, rows = grader.journal, leaderboard(grader.journal).values()
    attention = [
        f"{row.name}: a later attempt answers more questions than the best one, which is the one marked."
        for row in rows
        if row.left_behind
    ]
    attention += [f'{row.name}: the NAME "{row.borrowed_name}" is not theirs.' for row in rows if row.borrowed_name]
    if ungraded := grader.ungraded:
        attention.append(f"Kept, but not graded yet: {some(ungraded)}. Run the same command again to finish.")
    students = {student for row in rows for student in journal.members(row.team)}
    say(f"{grader.name}: {count(len(journal.hand_ins), 'hand-in')} for {count(len(students), 'student')}.")
    listing("Needs your attention:", attention)
