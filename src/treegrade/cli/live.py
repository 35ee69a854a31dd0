import contextlib
import signal
import time
from collections.abc import Iterator
from typing import TYPE_CHECKING

import click

from treegrade.cli.output import count, listing, preload_kernels, say, some

if TYPE_CHECKING:
    from treegrade.live.grader import Grader

FINISH_SECONDS = 60


@click.command()
@click.argument("assignment")
@click.option("--port", type=click.IntRange(0, 65535), default=8350, show_default=True, help="0 takes any free one.")
@click.option("--room", is_flag=True, help="Let other computers on the network connect.")
@click.option("--address", metavar="HOST", help="The name or IP address to show to students. [default: this one's]")
@click.option("--minutes", type=click.FloatRange(0, 600, min_open=True), help="Start the countdown at once.")
def live(assignment: str, port: int, room: bool, address: str | None, minutes: float | None) -> None:
    """Grade hand-ins as they arrive in class, with a board for the projector.

    Students download ASSIGNMENT from a web page and drop the finished notebook there. Work that reaches submitted/
    or the exchange is graded too. Only this computer can open the page, unless you add --room.
    """
    if address and not room:
        raise click.UsageError("--address is for use with --room.")
    preload_kernels()
    from treegrade.grading.course.folder import Course
    from treegrade.live.grader import grading
    from treegrade.web import server
    from treegrade.web.classroom.app import SERVER_OPTIONS, create_app
    from treegrade.web.classroom.room import EVERY_NETWORK, addresses

    course = Course.open()
    name = course.find(assignment)
    hosts = [address] if address else addresses() if room else [server.LOOPBACK]
    _allow_many_connections()
    with grading(course, name, say) as grader:
        app = create_app(grader, hosts)
        with _stop_requests() as stops:
            with server.serving(app, port, EVERY_NETWORK if room else server.LOOPBACK, **SERVER_OPTIONS) as port:
                app.config["JOIN"] = f"http://{hosts[0]}:{port}"
                if minutes:
                    grader.journal.change(deadline=time.time() + 60 * minutes)
                say(f"{name} is live. Ctrl-C stops it.")
                say(f"  Students:  {app.config['JOIN']}  join code {grader.journal.controls.code}")
                say(f"  Projector: http://{server.LOOPBACK}:{port}/board")
                say(f"  Your desk: {server.instructor_url(app, port, '/desk')}  (keep it off the projector)")
                if not room:
                    say("Only this computer can connect. To let the class in, start again with --room.")
                elif hosts[1:]:
                    say(f"If students cannot connect, try --address with {' or '.join(hosts[1:])}.")
                if grader.journal.controls.closed:
                    say("Handing in is closed, as you left it. Open it again at your desk.")
                while not stops:
                    grader.step()
            if grader.behind:
                say("Finishing what was handed in. Ctrl-C again leaves it for the next start.")
            give_up = time.monotonic() + FINISH_SECONDS
            while grader.behind and len(stops) < 2 and time.monotonic() < give_up:
                grader.step()
        _sum_up(grader)


@contextlib.contextmanager
def _stop_requests() -> Iterator[list[int]]:
    """Ctrl-C is only noted, so that it never lands in the middle of a save."""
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
    from treegrade.live.ranking import standings

    journal, name = grader.journal, grader.name
    attention = [
        f"{row.name}: a later attempt answers more questions than the best one, which is the one marked."
        for row in standings(journal)
        if row.left_behind
    ]
    if ungraded := grader.ungraded:
        attention.append(f"Kept, but not graded yet: {some(ungraded)}. Run `treegrade live {name}` again to finish.")
    say(f"{name}: {count(len(journal.hand_ins), 'hand-in')} under {count(len(journal.by_team), 'name')}.")
    listing("Needs your attention:", attention)
    say("Marks are in the gradebook, and every attempt in attempts/.")
    say(f"Next: `treegrade review {name}`, then `treegrade feedback`, `report` or `export` {name}.")
