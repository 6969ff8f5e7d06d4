"""How often to do work that takes time from training: syncs, evaluations and tournaments."""

import threading
import time

_SHORTEST_PERIOD, _LONG_PERIOD, _LONGEST_PERIOD = 0.5, 10.0, 20.0
_GROWTH = 2.5
# A lone worker syncs only so that others can read its table. Several also learn from each other, which is worth more.
_SHARE_ALONE, _SHARE_TOGETHER = 0.03, 0.07
_SHARE_BEYOND_LONG = 0.05
"""A long period makes readers wait, so past it even a lone worker's syncs may take this share."""
_LONGEST_STEP = 1.0
"""A longer step of throttled work was compiling, which should not use up the time that it has left."""


class SyncPeriod:
    """Seconds of play between syncs. It starts short, so that a new run soon has something to show."""

    def __init__(self, fixed: float | None = None) -> None:
        self._fixed = fixed
        self.seconds = fixed or _SHORTEST_PERIOD

    def adapt(self, sync_seconds: float, workers: int) -> None:
        if self._fixed is None:
            affordable = rest_after(sync_seconds, _SHARE_ALONE if workers == 1 else _SHARE_TOGETHER)
            ceiling = min(max(_LONG_PERIOD, rest_after(sync_seconds, _SHARE_BEYOND_LONG)), _LONGEST_PERIOD)
            self.seconds = max(_SHORTEST_PERIOD, min(affordable, self.seconds * _GROWTH, ceiling))


def rest_after(work_seconds: float, share: float) -> float:
    """The rest that makes the work `share` of the whole."""
    return work_seconds * (1 - share) / share


class Abandoned(Exception):
    """Raised into background work that is no longer wanted."""


class Throttle:
    """Keeps the thread that calls `pause` to a share of one core."""

    def __init__(self, share: float) -> None:
        self._share = share
        self._released = threading.Event()
        self._seconds_left = float("inf")
        self._mutex = threading.Lock()
        self._charged = threading.local()

    def pause(self) -> None:
        now = time.thread_time()
        worked = now - getattr(self._charged, "until", now)
        self._released.wait(rest_after(worked, self._share))
        self._charged.until = time.thread_time()
        with self._mutex:
            self._seconds_left -= min(worked, _LONGEST_STEP)
            if self._seconds_left <= 0:
                raise Abandoned

    def release(self, seconds: float) -> None:
        """Lets the work run at full speed for `seconds` of CPU time, and abandons it after that."""
        with self._mutex:
            self._seconds_left = min(self._seconds_left, seconds)
        self._released.set()
