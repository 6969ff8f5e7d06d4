"""How often to do work that takes time from training: syncs, evaluations and tournaments."""

import math
import threading
import time
from typing import NamedTuple

_FIRST_PERIOD, _LONG_PERIOD, _LONGEST_PERIOD = 0.5, 10.0, 20.0
_SHORTEST_SHARED_PERIOD = 0.015
_GROWTH = 2.5
_SHARE_ALONE, _SHARE_BEYOND_LONG = 0.03, 0.05
"""A lone worker syncs only so that others can read its table. Its period is at most 10 s, unless syncs would then take
over the second share of its time."""
_SHARE_A_DOUBLING = 0.035
"""Workers learn from each other only in rounds, and the more there are, the more of them learn the same thing between
two. So syncs may take this much more of their time whenever their number doubles."""
_EARLY_FACTOR, _LEAST_ROUNDS = 2.0, 10
"""They may take so many times that share to make a round at most this part of the training so far."""
_MOST_SPARSE_SHARE = 0.5
"""Short rounds cost a sparse table hardly more than long ones, until a round touches most of its rows."""
_MOST_STALENESS, _MOST_HURRIED_STALENESS = 0.6, 0.8
"""This is the share of a round that may pass before the round before it has been merged and applied. The second
is for a table that needs many rounds."""
_LONGEST_STEP = 1.0
"""A longer step of throttled work was compiling, which should not use up the time that it has left."""


class SyncCost(NamedTuple):
    """What some rounds have cost one worker."""

    rounds: int = 0
    lost_seconds: float = 0
    """Play would have got this much further without them."""
    stale_seconds: float = 0
    """It went on for this long between a cut and the arrival of the merged change."""

    def plus(self, lost_seconds: float, stale_seconds: float) -> "SyncCost":
        return SyncCost(self.rounds + 1, self.lost_seconds + lost_seconds, self.stale_seconds + stale_seconds)


class SyncPeriod:
    """The seconds between syncs that a worker asks for. It starts short, because early rounds change most."""

    def __init__(
        self, fixed: float | None = None, sparse: bool = False, workers: int = 1, rounds_a_worker: float = 1
    ) -> None:
        """A `sparse` table has a row for each position, so a longer round changes about as many more rows."""
        self._fixed, self._sparse, self._rounds_a_worker = fixed, sparse, rounds_a_worker
        self._needs_many_rounds = rounds_a_worker > 1 and not sparse
        self.seconds = fixed or (_FIRST_PERIOD if workers == 1 else _SHORTEST_SHARED_PERIOD)
        self.between_full_syncs = self.seconds

    def adapt(self, cost: SyncCost, workers: int, trained_seconds: float) -> None:
        """Takes the cost of the rounds from one full sync up to the next."""
        if not self._fixed:
            lost, shortest = cost.lost_seconds, _FIRST_PERIOD if workers <= 1 else _SHORTEST_SHARED_PERIOD
            if workers <= 1:
                wanted = min(rest_after(lost, _SHARE_ALONE), max(_LONG_PERIOD, rest_after(lost, _SHARE_BEYOND_LONG)))
            else:
                usual = lost / (_SHARE_A_DOUBLING * math.log2(workers))
                early = max(
                    trained_seconds / _LEAST_ROUNDS,
                    lost / _MOST_SPARSE_SHARE if self._sparse else usual / _EARLY_FACTOR,
                )
                if self._needs_many_rounds:
                    critical_seconds = lost / cost.rounds * self._rounds_a_worker * (workers - 1)
                    early = min(early, lost / _best_share(trained_seconds, critical_seconds))
                staleness = _MOST_HURRIED_STALENESS if self._needs_many_rounds else _MOST_STALENESS
                wanted = max(min(usual, early), cost.stale_seconds / staleness)
            wanted = min(wanted, _LONGEST_PERIOD) / cost.rounds
            # A round is as long as the most that any worker asks for, so one slow sync must not count in full.
            steady = wanted if workers <= 1 else math.sqrt(wanted * self.seconds)
            self.seconds = max(shortest, min(steady, self.seconds * _GROWTH))
        self.between_full_syncs = self.seconds * cost.rounds


def _best_share(trained_seconds: float, critical_seconds: float) -> float:
    """The share s for syncs that gives the greatest `estimated_worth`, which goes as (1 - s) / (1 + critical / s t).

    Syncs take `critical_seconds` to make so many rounds that half of all play counts.
    """
    return 1 / (1 + math.sqrt(1 + trained_seconds / max(critical_seconds, 1e-9)))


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
