"""HTTP to one LMS, with time-outs and retries. The token goes to that site alone."""

import contextlib
import json
import threading
import time
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any
from urllib.parse import urljoin

import requests
from requests.adapters import HTTPAdapter
from urllib3.exceptions import InvalidHeader
from urllib3.util import Retry, parse_url

from treegrade.errors import UserError
from treegrade.lms.api import errors
from treegrade.lms.api.address import Address, is_loopback
from treegrade.lms.api.errors import Outage, Rejected, Unconfirmed
from treegrade.sandbox.policy import MB

CONNECT_SECONDS, READ_SECONDS, SLOW_READ_SECONDS = 10, 30, 180
MAX_SECONDS = 900  # For a reply that keeps trickling in.
MAX_REPLY = 200 * MB
MAX_REDIRECTS = 5
MAX_WAIT = 120  # Seconds that a throttled request waits at one time.
# PUT is left out, because each of Canvas's adds a comment. Every POST that we make is safe to repeat.
REPEATABLE = ("GET", "POST")
FAILURES = Retry(
    total=4,
    read=1,
    other=0,
    backoff_factor=0.3,
    status_forcelist=(500, 502, 503, 504),
    allowed_methods=REPEATABLE,
    raise_on_status=False,
    respect_retry_after_header=False,
)
# Canvas may say so only in the body of a 403, which urllib3 does not read, so `request` applies this itself.
THROTTLING = Retry(total=7, backoff_factor=0.5, backoff_jitter=0.5)


@dataclass
class Reply:
    status: int
    body: bytes
    location: str
    next_page: str


class Connection:
    def __init__(self, address: Address, token: str) -> None:
        if not token or not all("!" <= character <= "~" for character in token):
            raise errors.bad_token(address)
        self.address, self.token = address, token
        self.stopped = threading.Event()  # Ends the waits of other threads.
        self.session = requests.Session()
        # A proxy from the environment would see the token in a request that is not encrypted.
        self.session.trust_env = address.site.startswith("https:")
        for scheme in ("https://", "http://"):
            self.session.mount(scheme, HTTPAdapter(max_retries=FAILURES))

    def __enter__(self) -> "Connection":
        return self

    def __exit__(self, *_: object) -> None:
        self.stopped.set()
        self.session.close()

    def is_own(self, url: str) -> bool:
        """Whether the address is on the LMS's own site, so that the token may be sent to it."""
        return _origin(url) == _origin(self.address.site)

    def request(self, method: str, url: str, bearer: bool = False, most: int = MAX_REPLY, **options: Any) -> Reply:
        """Waits while the LMS throttles us. Follows no redirect. `bearer` adds the token, if `url` is the LMS's own."""
        self._check(url)
        headers = {"Authorization": f"Bearer {self.token}"} if bearer and self.is_own(url) else {}
        retry = THROTTLING
        while True:
            response, body = self._exchange(method, url, most, headers=headers, **options)
            status = response.status_code
            if status != 429 and not (status == 403 and b"rate limit exceeded" in body[:1000].lower()):
                break
            if not retry.total or self.stopped.wait(_delay(retry := retry.increment(method), response)):
                raise Outage(f"{self.address.host} keeps asking us to slow down. Run this again in a few minutes.")
        if status >= 500:
            raise self._outage(method, url, f"has a fault or is down (HTTP {status})")
        links = response.headers.get("Location", ""), response.links.get("next", {}).get("url", "")
        return Reply(status, body, *(link and urljoin(url, link) for link in links))

    def download(self, url: str, size: int | None, bearer: bool = False, **options: Any) -> Reply:
        """Follows redirects, since files are often kept on another host. Raises OSError for a file that is refused."""
        most = MAX_REPLY if size is None else size + 10_000  # An error page may be longer than the file.
        try:
            for _ in range(MAX_REDIRECTS):
                reply = self.request("GET", url, bearer, most, **options)
                if not (reply.location and 300 <= reply.status < 400):
                    break
                url, options = reply.location, {}
        except Rejected as error:
            raise OSError(str(error)) from None
        if reply.status == 401 and self.is_own(url):
            raise errors.bad_token(self.address)
        if reply.status != 200:
            raise OSError(f"{self.address.lms} answers HTTP {reply.status}")
        return reply

    def json(self, reply: Reply) -> Any:
        try:
            return json.loads(reply.body)
        except (ValueError, RecursionError):
            raise errors.not_an_lms(self.address) from None

    def quote(self, text: object) -> str:
        """What the LMS said, fit for a message."""
        return " ".join(str(text).replace(self.token, "...").split())[:200].rstrip(".")

    @contextlib.contextmanager
    def reading(self) -> Iterator[None]:
        """Wrap code that parses a reply, to give a clear error if the reply is not what the API promises."""
        try:
            yield
        except (LookupError, TypeError, ValueError, AttributeError, OverflowError):
            raise errors.not_an_lms(self.address) from None

    def _check(self, url: str) -> None:
        scheme, host, _ = _origin(url)
        is_local = scheme == "http" and is_loopback(host) and is_loopback(_origin(self.address.site)[1])
        if not host or scheme != "https" and not is_local:
            raise Rejected(f"{self.address.lms} points to {self.quote(host) or 'a place'} without HTTPS")
        if self.token in url and not self.is_own(url):
            raise Rejected(f"{self.address.lms} would have the token sent to {self.quote(host)}")

    def _exchange(self, method: str, url: str, most: int, slow: bool = False, **options: Any) -> tuple[Any, bytes]:
        timeout = CONNECT_SECONDS, SLOW_READ_SECONDS if slow else READ_SECONDS
        # With no `auth`, requests would replace the token with a password from ~/.netrc.
        request = requests.Request(method, url, auth=lambda prepared: prepared, **options)
        try:
            # Sent through the adapter, because a session reads a redirect's body whole, whatever its size.
            prepared = self.session.prepare_request(request)
            settings = self.session.merge_environment_settings(url, {}, True, None, None)
            send = partial(self.session.get_adapter(url).send, prepared, timeout=timeout, **settings)
            if method in REPEATABLE:  # urllib3 does not repeat a request whose reply breaks off.
                with contextlib.suppress(requests.exceptions.ChunkedEncodingError), send() as response:
                    return response, self._read(response, most)
            with send() as response:
                return response, self._read(response, most)
        # The library's own messages hold the address, and with it Moodle's token.
        except requests.exceptions.SSLError:
            advice = "Check the address. If your school has its own authority, name its file in REQUESTS_CA_BUNDLE."
            raise UserError(f"{self.quote(_origin(url)[1])} has no certificate that can be trusted. {advice}") from None
        except requests.RequestException:
            raise self._outage(method, url, "cannot be reached, or stopped answering") from None

    def _read(self, response: requests.Response, most: int) -> bytes:
        body, end = bytearray(), time.monotonic() + MAX_SECONDS
        for chunk in response.iter_content(2**16):
            body += chunk
            if len(body) > most:
                raise Rejected(f"{self.address.lms} sends more than it announced")
            if time.monotonic() > end or self.stopped.is_set():
                raise requests.Timeout
        return bytes(body)

    def _outage(self, method: str, url: str, cause: str) -> Outage:
        host = self.address.host if self.is_own(url) else self.quote(_origin(url)[1])
        message = (
            f"{host} {cause}. Check the address and your network, then run this again: it goes on where it stopped."
        )
        return Unconfirmed(message) if method == "PUT" else Outage(message)


def _origin(url: str) -> tuple[str, str, int | None]:
    """The address's origin as urllib3 parses it, since urllib3 makes the connection."""
    with contextlib.suppress(ValueError):
        parts = parse_url(url)
        return parts.scheme or "", parts.host or "", parts.port or {"https": 443, "http": 80}.get(parts.scheme or "")
    return "", "", None


def _delay(retry: Retry, response: requests.Response) -> float:
    with contextlib.suppress(InvalidHeader):
        if (asked := retry.get_retry_after(response.raw)) is not None:
            return min(asked, MAX_WAIT)
    return retry.get_backoff_time()
