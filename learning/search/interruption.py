"""Lets Ctrl-C or a time limit stop a search, although Python handles no signal while a thread is in compiled code."""

import math
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import Future, wait
from contextlib import contextmanager
from contextvars import ContextVar

from qarena.core.clock import awake_time
from qarena.core.errors import QarenaError
from qarena.core.threads import in_background
from qarena.learning.search.context import SearchContext

_QUICK_NODES, _ALL_NODES = 5000, 2**62
_POLL_SECONDS = 0.05

_deadline = ContextVar("deadline", default=math.inf)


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


def check_time_limit() -> None:
    if _deadline.get() < math.inf and awake_time() >= _deadline.get():
        raise SearchStopped("the search has reached its time limit")


def stop(context: SearchContext) -> None:
    context.nodes[1] = -1


def run_interruptibly(search: Callable[[], None], context: SearchContext) -> None:
    """A search that is not over within a few nodes starts again on another thread, while this one waits for it.

    Little is repeated, because the transposition table keeps what the first attempt has finished.
    """
    must_listen = _deadline.get() < math.inf or threading.current_thread() is threading.main_thread()
    context.nodes[:] = 0, _QUICK_NODES if must_listen else _ALL_NODES
    search()
    if must_listen and context.stopped():
        context.nodes[:] = 0, _ALL_NODES
        try:
            _wait_for(in_background(search)[1])
        except BaseException:
            stop(context)
            raise
    if context.stopped():
        raise SearchStopped("the search was cancelled")


def _wait_for(search: Future[None]) -> None:
    while not wait([search], _POLL_SECONDS).done:
        check_time_limit()
    search.result()
