"""Notices compiled rules that hang or crash, from another thread and at no cost inside the kernels.

A call that runs a game's rules stands in a `Watch`, with the scratch arrays that it writes at every move. While those
change, it is making progress, however long it takes. A thread cannot be ended, so a faulty one is abandoned.
"""

import concurrent.futures.thread
import ctypes
import os
import signal
import threading
from collections.abc import Callable
from functools import cache
from typing import Any

import xxhash

from qarena.core.clock import Clock, awake_time
from qarena.core.errors import QarenaError, RulesFault
from qarena.core.units import parse_duration

STALL_VARIABLE = "QARENA_STALL_LIMIT"

_CRASHES = (signal.SIGSEGV, signal.SIGBUS, signal.SIGILL, signal.SIGFPE)
_SIGACTION_BYTES = 256
_UNEXAMINED_SHARE = 0.15
"""Arrays are hashed only once a call has lasted this share of the limit, which spares nearly every call."""

_innermost: dict[threading.Thread, "Watch"] = {}


def stall_limit() -> float:
    """Returns the seconds that one move may take before the rules count as hung."""
    return parse_duration(os.environ.get(STALL_VARIABLE) or "10s")


class Watch:
    """A context manager. Of nested watches, only the innermost counts."""

    crash: str | None = None
    last_change: float | None = None
    digest: list[int] | None = None

    def __init__(
        self,
        game: str,
        *scratch: object,
        interrupt: Callable[[], None] | None = None,
        blame: Callable[[str], QarenaError] | None = None,
    ) -> None:
        """If the code inside is not the rules, `blame` makes the error from words such as "crashed (SIGSEGV)"."""
        self.game, self.scratch, self.interrupt, self.blame = game, scratch, interrupt, blame

    def __enter__(self) -> None:
        self._thread = threading.current_thread()
        if isinstance(self._thread, CancellableThread) and self._thread.cancelled:
            raise concurrent.futures.CancelledError
        self._outer, _innermost[self._thread] = _innermost.get(self._thread), self

    def __exit__(self, *_: object) -> None:
        if self._outer:
            self._outer.last_change, _innermost[self._thread] = None, self._outer
        else:
            _innermost.pop(self._thread, None)


class CancellableThread(threading.Thread):
    cancelled = False

    def cancel(self) -> None:
        """Interrupts the watch that the thread is in, and makes it raise at the next one."""
        self.cancelled = True
        if (watch := _innermost.get(self)) and watch.interrupt:
            watch.interrupt()


class Watchdog:
    """Looks after the daemon threads that run one game's rules. Call `fault` a few times a second."""

    def __init__(self, game: str, limit: float, clock: Clock = awake_time) -> None:
        self._game, self._limit, self._clock = game, limit, clock
        self._earlier = set(_innermost.copy().values())
        """Any of these that is stuck was left by an earlier run in this process."""

    def fault(self, only: threading.Thread | None = None) -> QarenaError | None:
        """Reports each faulty thread once."""
        for thread, watch in _innermost.copy().items():
            if watch.game != self._game or not thread.daemon or only not in (None, thread) or watch in self._earlier:
                continue
            if watch.crash or self._is_stalled(watch):
                _innermost.pop(thread, None)
                _forget_pooled_daemons()
                hang = f"made no move for {self._limit:g} s (if that is just slow, raise ${STALL_VARIABLE})"
                what = f"crashed ({watch.crash})" if watch.crash else hang
                return watch.blame(what) if watch.blame else RulesFault(f"the rules of {self._game} {what}")
        return None

    def _is_stalled(self, watch: Watch) -> bool:
        now, last_change = self._clock(), watch.last_change
        if last_change is None or _is_compiling():
            last_change = watch.last_change = now
        if now - last_change < _UNEXAMINED_SHARE * self._limit:
            return False
        arrays: list[Any] = [item for item in watch.scratch if hasattr(item, "tobytes")]
        before, watch.digest = watch.digest, [xxhash.xxh3_64_intdigest(array.tobytes()) for array in arrays]
        if before not in (None, watch.digest):
            watch.last_change = now
        return before == watch.digest and now - last_change >= self._limit


def _forget_pooled_daemons() -> None:
    """Python waits at exit for every thread of a `ThreadPoolExecutor`, even for a daemon that is stuck."""
    pooled: Any = concurrent.futures.thread._threads_queues
    for thread in list(pooled):
        if thread.daemon:
            pooled.pop(thread, None)


def _is_compiling() -> bool:
    """Returns whether another thread is compiling a kernel, loading one, or waiting for another process to."""
    from numba.core.compiler_lock import global_compiler_lock

    if free := global_compiler_lock._lock.acquire(blocking=False):
        global_compiler_lock._lock.release()
    return not free


@cache
def trap_crashes() -> object:
    """From now on, a crash inside a watch on a daemon thread parks that thread for a `Watchdog` to find.

    Python's own handlers run later and on the main thread, so this one is set through C. The cache keeps it alive.
    """
    libc = ctypes.CDLL(None)
    earlier = {number: ctypes.create_string_buffer(_SIGACTION_BYTES) for number in _CRASHES}

    @ctypes.CFUNCTYPE(None, ctypes.c_int)
    def handle(number: int) -> None:
        thread, crash = threading.current_thread(), signal.Signals(number)
        if thread.daemon and (watch := _innermost.get(thread)):
            watch.crash = crash.name
            threading.Event().wait()
        libc.sigaction(number, earlier[crash], None)
        signal.raise_signal(number)

    for number, action in earlier.items():
        libc.sigaction(number, None, action)
        libc.signal(number, handle)
    return handle
