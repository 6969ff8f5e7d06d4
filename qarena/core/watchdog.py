"""Notices rules that hang, from another thread and at no cost inside the kernels. Only a process can be ended for it.

A call that runs a game's rules stands in a `Watch`, with the scratch arrays that it writes at every move. While those
change, it is making progress, however long it takes.
"""

import os
import threading
from collections.abc import Callable
from typing import Any

import xxhash

from qarena.core.clock import Clock, awake_time
from qarena.core.errors import QarenaError, RulesFault
from qarena.core.units import parse_duration

STALL_VARIABLE = "QARENA_STALL_LIMIT"

_UNEXAMINED_SHARE = 0.15
"""Arrays are hashed only once a call has lasted this share of the limit, which spares nearly every call."""

_innermost: dict[threading.Thread, "Watch"] = {}


def stall_limit() -> float:
    """Returns the seconds that one move may take before the rules count as hung."""
    return parse_duration(os.environ.get(STALL_VARIABLE) or "10s")


def stalled(seconds: float) -> str:
    return f"made no move for {seconds:g} s (if that is just slow, raise ${STALL_VARIABLE})"


class Watch:
    """A context manager. Of nested watches, only the innermost counts."""

    last_change: float | None = None
    digest: list[int] | None = None

    def __init__(self, game: str, *scratch: object, blame: Callable[[str], QarenaError] | None = None) -> None:
        """If the code inside is not the rules, `blame` makes the error from words such as "made no move"."""
        self.game, self.scratch, self.blame = game, scratch, blame

    def __enter__(self) -> None:
        self._thread = threading.current_thread()
        self._outer, _innermost[self._thread] = _innermost.get(self._thread), self

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        if error:
            vars(error)["raised_in"] = self.game
        if self._outer:
            self._outer.last_change, _innermost[self._thread] = None, self._outer
        else:
            _innermost.pop(self._thread, None)


def as_rules_fault(error: Exception) -> Exception:
    """Blames the rules for an error that came out of a `Watch` and is not one of qarena's own."""
    game = None if isinstance(error, QarenaError) else vars(error).get("raised_in")
    return RulesFault(f"the rules of {game} raised {type(error).__name__}: {error}") if game else error


class Watchdog:
    """Call `fault` a few times a second.

    With a `game` it looks after the daemon threads that play that game, as a run's do. Without, after all the others.
    """

    def __init__(self, game: str | None, limit: float, clock: Clock = awake_time) -> None:
        self._game, self._limit, self._clock = game, limit, clock
        self._earlier = set(_innermost.copy().values())
        """Any of these that is stuck was left by an earlier run in this process."""

    def fault(self) -> QarenaError | None:
        """Reports each stuck thread once."""
        for thread, watch in _innermost.copy().items():
            ours = self._game == (watch.game if thread.daemon else None) and watch not in self._earlier
            if ours and self._is_stalled(watch):
                _innermost.pop(thread, None)
                what = stalled(self._limit)
                return watch.blame(what) if watch.blame else RulesFault(f"the rules of {watch.game} {what}")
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


def _is_compiling() -> bool:
    """Returns whether another thread is compiling a kernel, loading one, or waiting for another process to."""
    from numba.core.compiler_lock import global_compiler_lock

    if free := global_compiler_lock._lock.acquire(blocking=False):
        global_compiler_lock._lock.release()
    return not free
