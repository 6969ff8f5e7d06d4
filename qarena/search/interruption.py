"""Lets Ctrl-C or a time limit stop a search, although Python handles no signal while a thread is in compiled code."""

import math
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import wait
from contextlib import contextmanager
from contextvars import ContextVar
from typing import TypeVar

from qarena.core.clock import awake_time
from qarena.core.errors import QarenaError
from qarena.core.threads import in_background
from qarena.search.budget import SearchBudget

T = TypeVar("T")

_QUICK_NODES, _QUICK_SECONDS = 5000, 0.25
_POLL_SECONDS = 0.05

_deadline = ContextVar("deadline", default=math.inf)
_stop = ContextVar[threading.Event | None]("stop", default=None)


class SearchStopped(QarenaError):
    """A search was stopped before it had an answer."""


@contextmanager
def time_limit(seconds: float) -> Iterator[None]:
    """Within it, a search on this thread raises `SearchStopped` once the time is up."""
    token = _deadline.set(awake_time() + seconds)
    try:
        yield
    finally:
        _deadline.reset(token)


@contextmanager
def stop_when(event: threading.Event) -> Iterator[None]:
    """Within it, a search on this thread raises `SearchStopped` soon after the event is set."""
    token = _stop.set(event)
    try:
        yield
    finally:
        _stop.reset(token)


def check_time_limit() -> None:
    if (event := _stop.get()) and event.is_set():
        raise SearchStopped("the search was cancelled")
    if _deadline.get() < math.inf and awake_time() >= _deadline.get():
        raise SearchStopped("the search has reached its time limit")


def run_interruptibly(search: Callable[[], T], budget: SearchBudget, seconds: float | None) -> T:
    """A long search runs on another thread, while this one waits for it.

    One without `seconds` counts as long if it is not over within a few nodes, and then starts again. Little is
    repeated, because the transposition table keeps what the first attempt has finished.
    """
    must_listen = _deadline.get() < math.inf or _stop.get() or threading.current_thread() is threading.main_thread()
    if not must_listen or (seconds is not None and seconds <= _QUICK_SECONDS):
        budget.start(seconds)
        result = search()
    elif seconds is not None:
        result = _run_in_background(search, budget, seconds)
    else:
        budget.start(nodes=_QUICK_NODES)
        result = search()
        if budget.stopped() and not budget.cancelled():
            result = _run_in_background(search, budget, None)
    if budget.cancelled():
        raise SearchStopped("the search was cancelled")
    return result


def _run_in_background(search: Callable[[], T], budget: SearchBudget, seconds: float | None) -> T:
    budget.start(seconds)
    future = in_background(search)
    try:
        while not wait([future], _POLL_SECONDS).done:
            check_time_limit()
        return future.result()
    except BaseException:
        budget.cancel()
        wait([future], _QUICK_SECONDS)  # Until it has stopped, it uses the scratch space of this thread's table.
        raise
