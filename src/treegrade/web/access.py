"""Who may open which page, and from where. A view is the instructor's alone unless it is marked otherwise."""

import ipaddress
import secrets
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, TypeVar
from urllib.parse import urlsplit

from flask import abort, current_app, g, redirect, request
from werkzeug import Response

from treegrade.errors import UserError
from treegrade.grading.course.folder import Course
from treegrade.grading.gradebook.markers import INSTRUCTOR, markers

View = TypeVar("View", bound=Callable[..., Any])
MARKER_COOKIE_DAYS = 180
NO_LINK = "You are not signed in. Open your link: the whole address, with its token."
OLD_LINK = (
    "Your link no longer works. If you are a marker, ask the instructor for a new one. "
    "If you are the instructor, open the address that treegrade printed when it last started."
)
_PROXY_HEADERS = ("Forwarded", "X-Forwarded-For", "X-Forwarded-Host", "X-Forwarded-Proto", "X-Real-IP")


@dataclass(frozen=True)
class User:
    name: str
    is_instructor: bool = False


@dataclass
class Access:
    """How one running app can be reached."""

    proxy: str = ""  # The origin of the instructor's HTTPS proxy.
    room_hosts: tuple[str, ...] = ()  # The names by which a class reaches the public pages.
    container_port: int | None = None  # In a container, the port that is published on the host's loopback.
    token: str = field(default_factory=lambda: secrets.token_urlsafe(24))  # The instructor's, for this run.


def public(view: View) -> View:
    """Anyone who can reach the server may open this view. Put it below the route's decorator."""
    view.audience = "public"  # type: ignore[attr-defined]
    return view


def for_markers(view: View) -> View:
    """Markers may open this view too. Put it below the route's decorator."""
    view.audience = "markers"  # type: ignore[attr-defined]
    return view


def current_course() -> Course:
    return current_app.config["COURSE"]


def current_access() -> Access:
    return current_app.config["ACCESS"]


def signed_in() -> User | None:
    """The user who is signed in. A request from the room has none, whatever its cookie says."""
    if "user" not in g:
        g.user = _owner(request.cookies.get(_cookie(), "")) if is_private() else None
    return g.user


def is_private() -> bool:
    """Whether the request came over loopback (as it does through an SSH tunnel), or through the named proxy."""
    access = current_access()
    # A published port hides the real peer, so in a container the port says where a request came from.
    if not _is_loopback(request.remote_addr or "") and request.environ["SERVER_PORT"] != str(access.container_port):
        return False
    if any(header in request.headers for header in _PROXY_HEADERS):
        return bool(access.proxy) and request.headers.get("X-Forwarded-Proto") == "https"
    return _is_loopback(_hostname(f"//{request.host}"))


def proxy_origin(address: str) -> str:
    """The address of a proxy, as browsers spell it in `Origin`."""
    address = address.strip().lower().removesuffix("/").removesuffix(":443")
    if not _hostname(address) or address != f"https://{urlsplit(address).netloc}":
        raise UserError(f"{address} cannot be the proxy's address. Give https:// and a host name, with no path.")
    return address


def guard() -> Response | None:
    """Runs before every view."""
    _refuse_other_sites()
    if request.method == "GET" and "token" in request.args and is_private():
        return _sign_in(request.args["token"])
    audience = getattr(current_app.view_functions.get(request.endpoint or ""), "audience", "instructor")
    if request.endpoint in (None, "static") or audience == "public":
        return None
    if not is_private():
        abort(403, _where_marks_open())
    user = signed_in() or abort(403, OLD_LINK if _cookie() in request.cookies else NO_LINK)
    if audience == "instructor" and not user.is_instructor:
        abort(403, "This page is the instructor's. Your link opens the marking pages.")
    return None


def _refuse_other_sites() -> None:
    access, name = current_access(), _hostname(f"//{request.host}")
    # A hostile site can point its own host name at this machine (DNS rebinding), but cannot do that with an IP address.
    known = {"localhost", _hostname(access.proxy), *map(str.lower, access.room_hosts)} - {""}
    if name not in known and not _address(name):
        abort(400, "This server does not answer to that name. Use the address that treegrade printed.")
    # Cookies are shared between ports, so another server on this machine is another site too.
    ours = (None, request.host_url.rstrip("/"), access.proxy or None)
    if request.method not in ("GET", "HEAD") and request.origin not in ours:
        abort(403, "The request came from another site.")


def _where_marks_open() -> str:
    if proxy := current_access().proxy:
        return f"This page opens only at {proxy}, whose proxy must send the header `X-Forwarded-Proto: https`."
    return "This page opens only on the computer that runs treegrade, at 127.0.0.1, or through an SSH tunnel to it."


def _sign_in(token: str) -> Response:
    user = _owner(token) or abort(403, OLD_LINK)
    response = redirect(request.path if request.endpoint else "/")
    lifetime = None if user.is_instructor else MARKER_COOKIE_DAYS * 86400
    is_https = "X-Forwarded-Proto" in request.headers
    response.set_cookie(_cookie(), token, lifetime, httponly=True, samesite="Lax", secure=is_https)
    return response


def _owner(token: str) -> User | None:
    offered = token.encode(errors="replace")
    if secrets.compare_digest(offered, current_access().token.encode()):
        return User(INSTRUCTOR, is_instructor=True)
    links = markers(current_course()) if token else {}
    return next((User(name) for name, own in links.items() if secrets.compare_digest(offered, own.encode())), None)


def _cookie() -> str:
    """The cookie's name.

    It includes the port that the browser sees, so that two courses can be open at once, also through tunnels.
    """
    port = request.host.rpartition(":")[2]
    return f"treegrade-{port}" if port.isdecimal() else "treegrade"


def _hostname(url: str) -> str:
    try:
        return urlsplit(url).hostname or ""
    except ValueError:
        return ""


def _address(name: str) -> ipaddress.IPv4Address | ipaddress.IPv6Address | None:
    try:
        return ipaddress.ip_address(name)
    except ValueError:
        return None


def _is_loopback(name: str) -> bool:
    return name == "localhost" or bool((address := _address(name)) and address.is_loopback)
