"""Clocks. Classes take one as an argument, so that tests can pass one that they control."""

import threading
import time
from collections.abc import Callable
from functools import cache

Clock = Callable[[], float]
"""Returns seconds from an arbitrary start, and never goes back."""

_READING_SECONDS, _PAUSE_SECONDS = 0.25, 2.0


class AwakeClock:
    """A clock that leaves out pauses. It must be read often, because it takes a long gap between readings for one."""

    def __init__(self, source: Clock) -> None:
        self._source, self._lock = source, threading.Lock()
        self._seconds = self._last_reading = source()

    def __call__(self) -> float:
        with self._lock:
            now = self._source()
            gap, self._last_reading = now - self._last_reading, now
            self._seconds += gap if gap < _PAUSE_SECONDS else 0
            return self._seconds


def awake_time() -> float:
    """Like `time.monotonic`, but it stands still while the machine sleeps or this process is stopped."""
    return _process_clock()()


@cache
def _process_clock() -> Clock:
    def keep_reading() -> None:
        while True:
            time.sleep(_READING_SECONDS)
            clock()

    clock = AwakeClock(time.monotonic)
    threading.Thread(target=keep_reading, name="qarena-clock", daemon=True).start()
    return clock
