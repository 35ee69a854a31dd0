"""The one web app, and how `desk`, `review` and `live` serve it."""

import contextlib
import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from flask import Blueprint, Flask, Response, current_app, redirect, request, url_for
from werkzeug.exceptions import BadRequest, HTTPException, InternalServerError

from treegrade.errors import UserError, explain
from treegrade.grading.course.folder import Course
from treegrade.web import desk, report, review
from treegrade.web.access import Access, for_markers, guard, proxy_origin, signed_in
from treegrade.web.render import STATIC, environment, render
from treegrade.web.server import EVERY_NETWORK, LOOPBACK, listen, serve

BLUEPRINTS = [*desk.BLUEPRINTS, *review.BLUEPRINTS, report.blueprint]
DESK_PORT = 8360  # Markers' links name a port, so it is the same from run to run.
MAX_BODY = 2**20  # A view that takes files raises `request.max_content_length` for itself.
HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' data:; connect-src 'self'; "
        "form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
    ),
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Cache-Control": "no-store",
}

environment.globals.update(signed_in=signed_in, url_for=url_for, request=request, app=current_app)


def create_app(course: Course, access: Access | None = None, classroom: Blueprint | None = None) -> Flask:
    """During a lesson, `classroom` adds its pages, and `/` is the students'."""
    app = Flask(__name__, static_folder=STATIC)
    app.config.update(COURSE=course, ACCESS=access or Access(), MAX_CONTENT_LENGTH=MAX_BODY, LESSON=bool(classroom))
    app.before_request(guard)
    app.after_request(_add_headers)
    app.register_error_handler(HTTPException, _explain)
    app.register_error_handler(Exception, _explain_other)
    for blueprint in BLUEPRINTS:
        app.register_blueprint(blueprint)
    if classroom:
        app.register_blueprint(classroom)
    else:
        app.add_url_rule("/", view_func=_home)
    return app


@for_markers
def _home() -> Any:
    user = signed_in()
    return redirect("/course" if user and user.is_instructor else "/review")


def _add_headers(response: Response) -> Response:
    for name, value in HEADERS.items():
        response.headers.setdefault(name, value)
    return response


def _explain(error: HTTPException) -> tuple[Any, int]:
    wants_json = request.is_json or request.accept_mimetypes.best == "application/json"
    return {"error": error.description} if wants_json else render("error.html", error=error), error.code or 500


def _explain_other(error: Exception) -> tuple[Any, int]:
    """Explain an error that the user's files or machine caused.

    A bug of ours goes on to Flask, which prints its traceback and answers 500.
    """
    if not (message := explain(error)):
        raise error
    return _explain((BadRequest if isinstance(error, UserError) else InternalServerError)(message))


@dataclass
class RunningApp:
    app: Flask
    port: int  # Of the pages with marks.
    room_port: int  # Of the public pages. It differs only in a container.

    def link(self, path: str, through_proxy: bool = False) -> str:
        """The address that signs the instructor in, and opens `path`."""
        access = self.app.config["ACCESS"]
        return f"{access.proxy if through_proxy else f'http://{LOOPBACK}:{self.port}'}{path}?token={access.token}"


@contextlib.contextmanager
def running(
    course: Course,
    port: int | None = None,
    proxy: str | None = None,
    classroom: Blueprint | None = None,
    room_hosts: Sequence[str] = (),
    **options: Any,
) -> Iterator[RunningApp]:
    """Serve the app from other threads while the block runs. `options` are waitress's.

    Port 0 is any free one, and None is `DESK_PORT` if that is free. With `room_hosts`, other computers can open the
    public pages.
    """
    access = Access(proxy_origin(proxy) if proxy else "", tuple(room_hosts))
    app = create_app(course, access, classroom)
    in_container = os.environ.get("TREEGRADE_CONTAINER") == "1"
    host = EVERY_NETWORK if room_hosts or in_container else LOOPBACK
    with contextlib.ExitStack() as stack:
        listeners = [stack.enter_context(listen(host, [DESK_PORT, 0] if port is None else [port]))]
        if in_container and room_hosts:  # Only the port can tell the room from the instructor here.
            listeners.append(stack.enter_context(listen(host, [DESK_PORT, 0])))
        ports = [listener.getsockname()[1] for listener in listeners]
        access.container_port = ports[-1] if in_container else None
        for listener in listeners:
            stack.enter_context(serve(app, listener, **options))
        yield RunningApp(app, port=ports[-1], room_port=ports[0])
