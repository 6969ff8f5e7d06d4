"""Follows a run or a sweep in the foreground, and turns Ctrl-C into an orderly stop."""

import logging
import signal
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import cache
from typing import TypeVar

from qarena.cluster.launch import Session
from qarena.core.errors import QarenaError
from qarena.runs.status import RunStatus

T = TypeVar("T")
OnProgress = Callable[[RunStatus], None]

_ECHO_SECONDS = 1.0
"""`timeout` and `uv run` pass on a signal that the terminal has sent too: that is not a second Ctrl-C."""

_log = logging.getLogger(__name__)


class Interrupted(KeyboardInterrupt):
    """A signal stopped the run. Unless it was a second Ctrl-C, the run has been checkpointed."""

    def __init__(self, status: RunStatus, exit_code: int) -> None:
        super().__init__(f"run {status.run} was interrupted")
        self.status, self.exit_code = status, exit_code


class RunFailed(QarenaError):
    def __init__(self, status: RunStatus, has_folder: bool) -> None:
        saved = has_folder and any(task.checkpoint for task in status.tasks.values())
        super().__init__(f"run {status.run} failed: {status.error}" + (". Its checkpoints are intact" if saved else ""))
        self.status = status


class StopSignals:
    """Notes the first signal that asks for a stop. A second Ctrl-C raises `KeyboardInterrupt`."""

    def __init__(self) -> None:
        self.first: int | None = None
        self._since = 0.0

    def __call__(self, number: int, _: object) -> None:
        if self.first is None:
            self.first, self._since = number, time.monotonic()
        elif number == signal.SIGINT and time.monotonic() - self._since > _ECHO_SECONDS:
            raise KeyboardInterrupt

    @contextmanager
    def caught(self) -> Iterator[None]:
        numbers = [signal.SIGINT, signal.SIGTERM]
        # Windows has no such signal, and `nohup` asks for the run to go on.
        if hasattr(signal, "SIGHUP") and signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:
            numbers.append(signal.SIGHUP)
        main = threading.current_thread() is threading.main_thread()
        before = {number: signal.signal(number, self) for number in numbers if main}
        try:
            yield
        finally:
            for number, handler in before.items():
                signal.signal(number, signal.SIG_DFL if handler is None else handler)


def watch(news: Iterable[T | None], report: Callable[[T], None], request_stop: Callable[[], None]) -> int:
    """Reports the news until there is no more. Returns the exit code that a signal calls for, or 0.

    A signal, or an error in `report`, asks for a stop, and that is waited for. The error is raised afterwards.
    """
    signals, announced = StopSignals(), False
    callback_error: Exception | None = None
    with signals.caught():
        for item in news:
            if signals.first and not announced:
                announced = True
                _log.warning("Stopping: syncing and writing a checkpoint. Another Ctrl-C gives that up.")
            if signals.first or callback_error:
                with suppress(QarenaError):
                    request_stop()  # It is repeated, because a restarted Redis has lost it.
            try:
                if item and not callback_error:
                    report(item)
            except Exception as error:
                callback_error = error
    if callback_error:
        raise callback_error
    return 128 + signals.first if signals.first else 0


def follow(session: Session, on_progress: OnProgress | None) -> None:
    """Returns when the run has finished or been stopped; a detached one, once it has started."""
    warn_once = cache(_log.warning)

    def report(status: RunStatus) -> None:
        for warning in status.warnings:
            warn_once("%s", warning)
        if on_progress:
            on_progress(status)

    if session.placement.detach:
        for _ in session.news() if session.placement.ray else ():  # The user is to see a failure to join the cluster.
            pass
        report(session.status())
        return
    try:
        exit_code = watch(session.news(), report, session.request_stop)
    except KeyboardInterrupt:
        with suppress(QarenaError):
            session.request_stop()
        raise Interrupted(session.status().ended("lost"), 128 + signal.SIGINT) from None
    assert session.outcome
    report(session.outcome)
    if session.outcome.state == "failed":
        raise RunFailed(session.outcome, session.has_folder)
    if exit_code:
        raise Interrupted(session.outcome, exit_code)
