import contextlib
import gc
import signal
import threading
import time
import webbrowser
from collections.abc import Callable
from typing import TYPE_CHECKING, Any
from urllib.parse import quote

import click

from treegrade.cli.output import say

if TYPE_CHECKING:
    from treegrade.grading.course.folder import Course

proxy_option = click.option("--proxy", metavar="URL", help="The https:// address of your proxy in front of the desk.")


def desk_options(command: Callable[..., Any]) -> Callable[..., Any]:
    port = click.option("--port", type=click.IntRange(0, 65535), help="0 takes any free one.  [default: 8360 if free]")
    no_browser = click.option("--no-browser", is_flag=True, help="Print the address, but do not open it.")
    return port(no_browser(proxy_option(command)))


@click.command()
@desk_options
def desk(port: int | None, no_browser: bool, proxy: str | None) -> None:
    """Run the whole course in your browser.

    Release, collect, grade, mark with your assistants, look up a student, and return grades. Only this computer can
    reach the pages, unless you use an SSH tunnel or name a proxy. Stop it with Ctrl+C.
    """
    from treegrade.grading.course.folder import Course

    open_desk(Course.open(), "/course", port, no_browser, proxy)


def open_desk(course: "Course", path: str, port: int | None, no_browser: bool, proxy: str | None) -> None:
    """Serve the app, open it at `path`, and return when the user stops it."""
    from treegrade.web.app import DESK_PORT, running
    from treegrade.web.desk.state import warm_up

    with course.read():  # A gradebook that cannot be opened is better explained here than on every page.
        pass
    gc.freeze()  # A page about 2,000 students makes many objects, and collections would search the libraries' too.
    gc.set_threshold(500_000)
    (loading := threading.Thread(target=warm_up, args=(course,), daemon=True)).start()
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with contextlib.suppress(KeyboardInterrupt), running(course, port, proxy) as server:
        loading.join()  # The first page would compete with it.
        say("Open this address, and keep it to yourself. Press Ctrl+C here when you are done.")
        say(f"  {server.link(quote(path))}")
        if proxy:
            say(f"  {server.link(quote(path), through_proxy=True)}")
        if port is None and server.port != DESK_PORT:
            say(f"Port {DESK_PORT} is taken, so tunnels and markers' links must name port {server.port} this time.")
        if not no_browser:
            webbrowser.open(server.link(quote(path)))
        while True:
            time.sleep(3600)
