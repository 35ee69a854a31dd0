"""Keeps markers apart: an answer that waits on one marker's page is not given to another's."""

import threading
import time
from dataclasses import dataclass, field

IDLE_MINUTES = 10  # After which the answers on a page that is left open go to whoever asks.


@dataclass
class _OpenTab:
    marker: str
    used_at: float = 0
    answers: list[str] = field(default_factory=list)  # In the order in which the page got them.
    gone: set[str] = field(default_factory=set)  # Answers that other markers have taken since the page last asked.


class Claims:
    """Claims only save duplicate work. Marks are guarded by their versions, so a restart may forget these."""

    def __init__(self) -> None:
        self.lock = threading.RLock()  # Hold it from asking what is free until claiming it.
        self._pages: dict[str, _OpenTab] = {}

    def of_others(self, marker: str) -> dict[str, str]:
        """Who has each answer open, starting with the answers that they will reach last."""
        cutoff = time.monotonic() - 60 * IDLE_MINUTES
        with self.lock:
            pages = [page for page in self._pages.values() if page.marker != marker and page.used_at > cutoff]
            return {answer: page.marker for page in pages for answer in reversed(page.answers)}

    def claim(self, page_id: str, marker: str, answers: list[str]) -> None:
        with self.lock:
            for other in (page for page in self._pages.values() if page.marker != marker):
                other.gone |= set(answers).intersection(other.answers)
                other.answers = [answer for answer in other.answers if answer not in other.gone]
            page = self._pages.setdefault(page_id, _OpenTab(marker))
            page.answers, page.used_at = page.answers + answers, time.monotonic()
            page.gone.difference_update(answers)

    def renew(self, page_id: str) -> set[str]:
        """Keep a page's claims alive. Returns the answers that have gone to other markers."""
        with self.lock:
            page = self._pages.get(page_id, _OpenTab(""))
            gone, page.gone, page.used_at = page.gone, set(), time.monotonic()
            return gone

    def release(self, page_id: str) -> None:
        with self.lock:
            self._pages.pop(page_id, None)
