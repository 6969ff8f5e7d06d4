"""Runs one call on a thread that the process does not wait for at exit."""

from collections.abc import Callable
from concurrent.futures import Future, wait
from typing import TypeVar

from qarena.core.watchdog import CancellableThread, Watchdog

T = TypeVar("T")

_POLL_SECONDS = 0.1


def in_background(work: Callable[[], T]) -> tuple[CancellableThread, Future[T]]:
    def run() -> None:
        try:
            future.set_result(work())
        except BaseException as error:
            future.set_exception(error)

    future: Future[T] = Future()
    thread = CancellableThread(target=run, daemon=True)
    thread.start()
    return thread, future


def run_watched(work: Callable[[], T], watchdog: Watchdog) -> T:
    """Returns the work's result, or raises the fault that the watchdog finds in it. Ctrl-C ends the wait at once."""
    thread, future = in_background(work)
    try:
        while not wait([future], _POLL_SECONDS).done:
            if fault := watchdog.fault(thread):
                raise fault
        return future.result()
    finally:
        thread.cancel()
