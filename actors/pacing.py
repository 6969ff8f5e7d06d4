"""How often to do work that takes time from training: syncs, evaluations and tournaments."""

import threading
import time

_FIRST_PERIOD, _LONG_PERIOD, _LONGEST_PERIOD = 0.5, 10.0, 20.0
_SHORTEST_SHARED_PERIOD = 0.1
"""Workers learn from each other only once a round, so a small table is worth syncing as often as it cheaply can."""
_GROWTH = 2.5
# A lone worker syncs only so that others can read its table. Several also learn from each other, which is worth more.
_SHARE_ALONE, _SHARE_TOGETHER = 0.03, 0.04
_SHARE_BEYOND_LONG = 0.05
"""With one worker the period is at most 10 s, unless syncs would then take over this share of its time."""
_MOST_STALENESS = 0.35
"""This is the share of a round that may pass before the round before it has been merged and applied."""
_LEAST_ROUNDS = 10
"""Where longer rounds save little, a round is at most this part of the training so far, unless a sync takes longer."""
_LONGEST_STEP = 1.0
"""A longer step of throttled work was compiling, which should not use up the time that it has left."""


class SyncPeriod:
    """The seconds between syncs that a worker asks for. It starts short, because early rounds change most."""

    def __init__(self, fixed: float | None = None, sparse: bool = False) -> None:
        """A `sparse` table has a row for each position, so a longer round changes about as many more rows."""
        self._fixed, self._sparse = fixed, sparse
        self.seconds = fixed or _FIRST_PERIOD

    def adapt(self, paused_seconds: float, exchange_seconds: float, workers: int, trained_seconds: float) -> None:
        """Takes for how long the last sync paused play, and for how long it went on beside play."""
        if self._fixed:
            return
        if workers == 1:
            cost = paused_seconds + exchange_seconds
            wanted = min(rest_after(cost, _SHARE_ALONE), max(_LONG_PERIOD, rest_after(cost, _SHARE_BEYOND_LONG)))
        else:
            wanted = max(rest_after(paused_seconds, _SHARE_TOGETHER), exchange_seconds / _MOST_STALENESS)
            if self._sparse:
                wanted = min(wanted, max(trained_seconds / _LEAST_ROUNDS, paused_seconds + exchange_seconds))
        shortest = _FIRST_PERIOD if workers == 1 else _SHORTEST_SHARED_PERIOD
        self.seconds = max(shortest, min(wanted, self.seconds * _GROWTH, _LONGEST_PERIOD))


def rest_after(work_seconds: float, share: float) -> float:
    """Returns the rest that makes the work `share` of the whole."""
    return work_seconds * (1 - share) / share


class Abandoned(Exception):
    """This is raised into background work that is no longer wanted."""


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
