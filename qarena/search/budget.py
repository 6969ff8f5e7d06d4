"""Counts a search's nodes and reads the clock, in compiled code."""

import ctypes
import sys
import time
from typing import Any, NamedTuple

import numpy as np
from llvmlite.binding import add_symbol
from numba import types

from qarena.core.jit.decorators import compiled

if sys.platform == "win32":
    CLOCK, _now = 0, time.perf_counter_ns

    @ctypes.CFUNCTYPE(ctypes.c_int, ctypes.c_int, ctypes.POINTER(ctypes.c_int64))
    def _stand_in(clock: int, timespec: Any) -> int:
        """Windows has no `clock_gettime`, so kernels call back into Python for the time."""
        timespec[0], timespec[1] = divmod(_now(), 10**9)
        return 0

    add_symbol("clock_gettime", ctypes.cast(_stand_in, ctypes.c_void_p).value)
else:
    CLOCK = time.CLOCK_MONOTONIC
    """A benchmark on a busy machine may put a clock of CPU time here."""

    def _now() -> int:
        return time.clock_gettime_ns(CLOCK)


_UNLIMITED = 2**62
_READING_NANOSECONDS = 50_000
_MOST_NODES_A_READING = 64

_SECONDS, _NANOSECONDS, _CLOCK, _BEGAN, _DEADLINE, _LAST_READING, _INTERVAL, _NEXT_READING = range(8)
"""The first two are the `timespec` that `clock_gettime` fills."""
_NODES, _MOST_NODES, _CANCELLED = range(8, 11)
_clock_gettime: Any = types.ExternalFunction("clock_gettime", types.intc(types.intc, types.voidptr))


@compiled
class SearchBudget(NamedTuple):
    """Kernels call `visit` and `stopped`. Make one with `new_budget`."""

    counters: np.ndarray

    def visit(self) -> bool:
        """Counts a node, and returns whether the search may go on."""
        counters = self.counters
        counters[_NODES] += 1
        if counters[_NODES] >= counters[_NEXT_READING]:
            _clock_gettime(counters[_CLOCK], counters.ctypes)
            now = counters[_SECONDS] * 10**9 + counters[_NANOSECONDS]
            if now >= counters[_DEADLINE]:
                counters[_MOST_NODES] = -1
            # Games differ in speed a thousandfold, so the interval adapts.
            quick = now - counters[_LAST_READING] < _READING_NANOSECONDS
            counters[_INTERVAL] = min(2 * counters[_INTERVAL], _MOST_NODES_A_READING) if quick else 1
            counters[_LAST_READING], counters[_NEXT_READING] = now, counters[_NODES] + counters[_INTERVAL]
        return not self.stopped()

    def stopped(self) -> bool:
        """A search that has stopped returns meaningless values, and must not store them."""
        return self.counters[_NODES] > self.counters[_MOST_NODES]

    def start(self, seconds: float | None = None, nodes: int = _UNLIMITED) -> None:
        counters, now = self.counters, _now()
        counters[:] = 0
        counters[_CLOCK], counters[_BEGAN], counters[_INTERVAL], counters[_MOST_NODES] = CLOCK, now, 1, nodes
        if seconds is None:
            counters[_NEXT_READING] = _UNLIMITED
        else:
            counters[_DEADLINE] = now + int(seconds * 1e9)

    def cancel(self) -> None:
        """Any thread may call this."""
        self.counters[_CANCELLED], self.counters[_MOST_NODES] = 1, -1

    def cancelled(self) -> bool:
        return bool(self.counters[_CANCELLED])

    def nodes(self) -> int:
        return int(self.counters[_NODES])

    def share_spent(self) -> float:
        """The share of its time that a timed search has used."""
        began, deadline = self.counters[_BEGAN : _DEADLINE + 1].tolist()
        return (_now() - began) / max(deadline - began, 1)


def new_budget() -> SearchBudget:
    return SearchBudget(np.zeros(_CANCELLED + 1, np.int64))
