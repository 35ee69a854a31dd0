"""The web stack that served pages share: Flask on waitress, closed to all but the instructor by default."""

import contextlib
import errno
import ipaddress
import logging
import os
import secrets
import socket
import threading
from collections.abc import Callable, Collection, Iterator, Sequence
from typing import Any, TypeVar
from urllib.parse import urlsplit

from flask import Flask, Response, abort, current_app, redirect, request
from waitress import wasyncore
from waitress.server import create_server
from werkzeug.exceptions import HTTPException

from treegrade.errors import UserError
from treegrade.web.render import STATIC, render

LOOPBACK, EVERY_NETWORK = "127.0.0.1", "0.0.0.0"
MAX_UPLOAD = 4 * 2**30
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

View = TypeVar("View", bound=Callable[..., Any])


def public(view: View) -> View:
    """Marks a view that needs no token. Put it below the route's decorator."""
    view.is_public = True  # type: ignore[attr-defined]
    return view


def create_app(max_body: int = 2**20, hosts: Collection[str] = ()) -> Flask:
    """An app whose views need the token, `app.config["TOKEN"]`. It answers to IP addresses, localhost and `hosts`."""
    app = Flask(__name__, static_folder=STATIC)
    app.config.update(TOKEN=secrets.token_urlsafe(24), MAX_CONTENT_LENGTH=max_body)
    names = {"localhost", *(host.lower() for host in hosts)}

    @app.before_request
    def guard() -> Any:
        if not _is_our_name(request.host, names):
            abort(400, "This server does not answer to that name. Use the address that treegrade printed.")
        # Cookies are shared between ports, so another server on this machine is foreign too.
        if request.method not in ("GET", "HEAD") and request.origin not in (None, request.host_url.rstrip("/")):
            abort(403, "The request came from another site.")
        if request.method == "GET" and _is_token(request.args.get("token", "")):
            response = redirect(request.path if request.endpoint else "/")
            response.set_cookie(_cookie(), app.config["TOKEN"], httponly=True, samesite="Lax")
            return response
        view = app.view_functions.get(request.endpoint or "")
        if view and request.endpoint != "static" and not getattr(view, "is_public", False) and not is_instructor():
            abort(403, "This page is for the instructor. Open the full address that treegrade printed.")
        return None

    @app.after_request
    def secure(response: Response) -> Response:
        response.headers.update(HEADERS)
        return response

    @app.errorhandler(HTTPException)
    def explain(error: HTTPException) -> tuple[Any, int]:
        wants_json = request.is_json or request.accept_mimetypes.best == "application/json"
        body = {"error": error.description} if wants_json else render("error.html", error=error)
        return body, error.code or 500

    return app


def is_instructor() -> bool:
    """Whether this request comes from a browser that has opened the address with the token."""
    return _is_token(request.cookies.get(_cookie(), ""))


def _is_token(offered: str) -> bool:
    return secrets.compare_digest(offered.encode(errors="replace"), current_app.config["TOKEN"].encode())


def _cookie() -> str:
    return f"treegrade-{request.environ['SERVER_PORT']}"


def _is_our_name(host: str, names: set[str]) -> bool:
    """A site can point a name of its own at this machine, but not an address."""
    try:
        name = urlsplit(f"//{host}").hostname or ""
        return name in names or bool(ipaddress.ip_address(name))
    except ValueError:
        return False


def listen(host: str, ports: Sequence[int]) -> socket.socket:
    """On the first of the ports that is free. Port 0 is any free one."""
    for port in ports:
        try:
            return socket.create_server((host, port))
        except OSError as error:
            cause = "it is taken" if error.errno == errno.EADDRINUSE else os.strerror(error.errno or 0).lower()
    raise UserError(f"Cannot listen on port {port} of {host}: {cause}. Choose another with --port.")


@contextlib.contextmanager
def serve(app: Flask, listener: socket.socket, **options: Any) -> Iterator[None]:
    """Serve from other threads while the block runs. `options` are waitress's."""
    logging.getLogger("waitress.queue").setLevel(logging.ERROR)  # A queue is normal when a class arrives at once.
    channels: dict[int, Any] = {}
    defaults = {
        "ident": "treegrade",
        "asyncore_use_poll": True,
        "threads": 8,
        "max_request_body_size": MAX_UPLOAD,  # Waitress stores a whole body before Flask sees it.
        "clear_untrusted_proxy_headers": False,  # They show that a request is not from this computer after all.
    }
    server = create_server(app, channels, sockets=[listener], **defaults | options)
    thread = threading.Thread(target=server.run, daemon=True)
    thread.start()
    try:
        yield
    finally:
        server.task_dispatcher.shutdown()
        server.trigger.pull_trigger(lambda: wasyncore.close_all(channels))
        thread.join(5)


@contextlib.contextmanager
def serving(app: Flask, port: int = 0, host: str = LOOPBACK, **options: Any) -> Iterator[int]:
    options.setdefault("max_request_body_size", 2 * app.config["MAX_CONTENT_LENGTH"])
    with listen(host, [port]) as listener, serve(app, listener, **options):
        yield listener.getsockname()[1]


def instructor_url(app: Flask, port: int, path: str = "/") -> str:
    return f"http://{LOOPBACK}:{port}{path}?token={app.config['TOKEN']}"
