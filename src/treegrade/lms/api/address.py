"""An assignment's address in Canvas or Moodle."""

import contextlib
import ipaddress
import re
from dataclasses import dataclass
from urllib.parse import parse_qs, urlsplit

from treegrade.errors import UserError
from treegrade.grading.course import database as tables
from treegrade.grading.course.folder import Course

_HOST = re.compile(r"(?:[\w.-]+|\[[\da-f:]+\])(?::\d{1,5})?")
_CANVAS = re.compile(r"(?:/api/v1)?/courses/([\d~]+)/(?:assignments/([\d~]+)(?:/.*)?|gradebook/speed_grader)", re.ASCII)
_MOODLE = re.compile(r"(.*)/mod/assign/view\.php")


@dataclass(frozen=True)
class Address:
    lms: str
    site: str  # Where the LMS itself is, with no slash at the end.
    path: str  # Of the assignment's page.

    @property
    def url(self) -> str:
        return self.site + self.path

    @property
    def host(self) -> str:
        return urlsplit(self.site).netloc


def is_address(text: str) -> bool:
    """Whether it is meant as a web address, even if "https://" was lost in copying."""
    return bool(re.match(r"(?i)\s*(https?:/|[\w-]+(\.[\w-]+)+/(.*mod/assign/|courses/\d))", text))


def parse(text: str) -> Address:
    """Keeps only what finds the assignment, so a password or token that came with the address goes no further."""
    text = text.strip()
    with contextlib.suppress(ValueError):
        parts = urlsplit(text if "://" in text else f"https://{text}")
        host, query = parts.netloc.rpartition("@")[2].lower(), parse_qs(parts.query)
        address = _recognise(f"{parts.scheme}://{host}", parts.path, query)
        if address and _HOST.fullmatch(host) and parts.port != 0 and parts.scheme in ("http", "https"):
            if parts.scheme == "http" and not is_loopback(parts.hostname or ""):
                raise UserError(f"Your token would travel unencrypted to {host}. Start the address with https://.")
            return address
    raise UserError(
        "That is not the address of an assignment. Open the assignment and copy the browser's address: it ends like "
        "/courses/12/assignments/34 in Canvas, or /mod/assign/view.php?id=45 in Moodle."
    )


def _recognise(origin: str, path: str, query: dict[str, list[str]]) -> Address | None:
    if found := _CANVAS.fullmatch(path):
        number = found[2] or str(int(query.get("assignment_id", [""])[0]))
        return Address("Canvas", origin, f"/courses/{found[1]}/assignments/{number}")
    if found := _MOODLE.fullmatch(path):
        return Address("Moodle", origin + found[1], f"/mod/assign/view.php?id={int(query.get('id', [''])[0])}")
    return None


def is_loopback(host: str) -> bool:
    with contextlib.suppress(ValueError):
        return ipaddress.ip_address(host.strip("[]")).is_loopback
    return host == "localhost"


def remembered(course: Course, assignment: str) -> Address | None:
    with course.read() as db:
        url = tables.setting(db, f"address/{assignment}")
    return parse(url) if url else None


def remember(course: Course, assignment: str, address: Address) -> None:
    with course.db.begin() as db:
        tables.put_setting(db, f"address/{assignment}", address.url)
