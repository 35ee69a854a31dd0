"""Stops a hidden test that does not end. The time that it waits for the student's kernel is not counted."""

import contextlib
import ctypes
import signal
import threading
import time
from collections.abc import Iterator

TICK = 0.1
WALL_TIME_FACTOR = (
    3  # On a busy machine the clock runs ahead of the work done, so it is allowed this many times as long.
)


class OutOfTime(BaseException):
    """Not an Exception, so that a test's own `except Exception` cannot swallow it."""


class TimeLimit:
    def __init__(self, seconds: float) -> None:
        self.seconds = seconds
        self.worked = self.waited = 0.0
        self._counting = self._by_cpu = False
        self._began = time.thread_time(), time.monotonic()

    @contextlib.contextmanager
    def enforced(self) -> Iterator[None]:
        on_main_thread = threading.current_thread() is threading.main_thread() and hasattr(signal, "setitimer")
        # A watchdog cannot read another thread's CPU time, so it goes by the clock alone.
        self._by_cpu = on_main_thread
        with self._alarm() if on_main_thread else self._watchdog():
            self._resume()
            try:
                yield
            finally:
                self._counting = False

    @contextlib.contextmanager
    def paused(self) -> Iterator[None]:
        """Pause for a request to the kernel, which must not be cut off half-way and has limits of its own."""
        was_counting, self._counting = self._counting, False
        self.worked, self.waited = self._spent()
        try:
            yield
        finally:
            if was_counting:
                self._resume()
        if self._is_up():
            raise OutOfTime

    def _resume(self) -> None:
        self._began, self._counting = (time.thread_time(), time.monotonic()), True

    def _spent(self) -> tuple[float, float]:
        return self.worked + time.thread_time() - self._began[0], self.waited + time.monotonic() - self._began[1]

    def _is_up(self) -> bool:
        worked, waited = self._spent()
        return self._counting and (self._by_cpu and worked > self.seconds or waited > WALL_TIME_FACTOR * self.seconds)

    @contextlib.contextmanager
    def _alarm(self) -> Iterator[None]:
        """Enforce the limit with a signal.

        That also ends a sleep or a runaway regular expression, but works only in the main thread.
        """

        def ring(number: int, frame: object) -> None:
            if self._is_up():
                raise OutOfTime

        handler = signal.signal(signal.SIGALRM, ring)
        timer = signal.setitimer(signal.ITIMER_REAL, TICK, TICK)
        try:
            yield
        finally:
            signal.setitimer(signal.ITIMER_REAL, *timer)
            signal.signal(signal.SIGALRM, handler or signal.SIG_DFL)

    @contextlib.contextmanager
    def _watchdog(self) -> Iterator[None]:
        """Enforce the limit from another thread, for a test that is not in the main one, as on a Dask worker."""
        thread, done = ctypes.c_ulong(threading.get_ident()), threading.Event()

        def watch() -> None:
            while not done.wait(TICK):
                if self._is_up():
                    ctypes.pythonapi.PyThreadState_SetAsyncExc(thread, ctypes.py_object(OutOfTime))

        threading.Thread(target=watch, daemon=True).start()
        try:
            yield
        finally:
            done.set()
