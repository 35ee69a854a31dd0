"""Keeps markers apart: an answer that waits on one marker's page is not dealt to another's."""

import threading
import time
from collections.abc import Iterable
from dataclasses import dataclass

IDLE_MINUTES = 10  # After which the answers on a page that is left open go to whoever asks.


@dataclass
class _Page:
    marker: str
    answers: set[str]
    used_at: float


class Claims:
    """Claims only save duplicate work. Marks are guarded by their versions, so a restart may forget these."""

    def __init__(self) -> None:
        self.lock = threading.RLock()  # Hold it from asking what is free until claiming it.
        self._pages: dict[str, _Page] = {}

    def of_others(self, marker: str) -> set[str]:
        cutoff = time.monotonic() - 60 * IDLE_MINUTES
        with self.lock:
            pages = [page for page in self._pages.values() if page.marker != marker and page.used_at > cutoff]
            return {answer for page in pages for answer in page.answers}

    def claim(self, page_id: str, marker: str, answers: Iterable[str]) -> None:
        with self.lock:
            self.renew(page_id)
            self._pages.setdefault(page_id, _Page(marker, set(), time.monotonic())).answers.update(answers)

    def renew(self, page_id: str) -> set[str]:
        """Returns the answers that went to other markers while this page was idle."""
        with self.lock:
            if not (page := self._pages.get(page_id)):
                return set()
            gone = page.answers & self.of_others(page.marker)
            page.answers -= gone
            page.used_at = time.monotonic()
            return gone

    def release(self, page_id: str) -> None:
        with self.lock:
            self._pages.pop(page_id, None)
