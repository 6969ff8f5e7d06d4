"""Follows a session in the foreground, and turns Ctrl-C into an orderly stop."""

import logging
import signal
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

from qarena.cluster.launch import Session
from qarena.core.errors import QarenaError
from qarena.runs.status import RunStatus

OnProgress = Callable[[RunStatus], None]

_POLL_SECONDS = 0.5
_ECHO_SECONDS = 1.0
"""`timeout` and `uv run` pass on a signal that the terminal has sent too: that is not a second Ctrl-C."""

_log = logging.getLogger(__name__)


class Interrupted(KeyboardInterrupt):
    """A signal stopped the run. Unless it was a second Ctrl-C, the run has been checkpointed."""

    def __init__(self, status: RunStatus, signal_number: int) -> None:
        super().__init__(f"run {status.run} was interrupted")
        self.status, self.exit_code = status, 128 + signal_number


class RunFailed(QarenaError):
    def __init__(self, status: RunStatus) -> None:
        saved = any(task.checkpoint for task in status.tasks.values())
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
        if signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:  # `nohup` asks for the run to go on.
            numbers.append(signal.SIGHUP)
        main = threading.current_thread() is threading.main_thread()
        before = {number: signal.signal(number, self) for number in numbers if main}
        try:
            yield
        finally:
            for number, handler in before.items():
                signal.signal(number, signal.SIG_DFL if handler is None else handler)


class _Reporter:
    def __init__(self, on_progress: OnProgress | None) -> None:
        self._on_progress = on_progress
        self._told: set[str] = set()

    def __call__(self, status: RunStatus) -> None:
        for warning in status.warnings:
            if warning not in self._told:
                self._told.add(warning)
                _log.warning("%s", warning)
        if self._on_progress:
            self._on_progress(status)


def follow(session: Session, on_progress: OnProgress | None) -> None:
    """Returns when the run has finished or been stopped; a detached one, once it has started.

    If `on_progress` raises, the run is stopped and checkpointed first.
    """
    report, signals = _Reporter(on_progress), StopSignals()
    if session.placement.detach:
        session.await_start()
        report(session.status())
        return
    try:
        with signals.caught():
            status = _watch(session, report, signals)
    except KeyboardInterrupt:
        with suppress(QarenaError):
            session.request_stop()
        raise Interrupted(session.status().ended("lost"), signal.SIGINT) from None
    report(status)
    if status.state == "failed":
        raise RunFailed(status)
    if signals.first:
        raise Interrupted(status, signals.first)


def _watch(session: Session, report: OnProgress, signals: StopSignals) -> RunStatus:
    callback_error: Exception | None = None
    announced = False
    while (outcome := session.outcome(_POLL_SECONDS)) is None:
        if signals.first and not announced:
            announced = True
            _log.warning("Stopping: syncing and writing a checkpoint. Another Ctrl-C gives that up.")
        status = None
        with suppress(QarenaError):  # The coordinator deals with outages.
            if signals.first or callback_error:
                session.request_stop()  # It is repeated, because a restarted Redis has lost it.
            status = session.live_status()
        try:
            if status and status.active and not callback_error:
                report(status)
        except Exception as error:
            callback_error = error
    if callback_error:
        raise callback_error
    return outcome
