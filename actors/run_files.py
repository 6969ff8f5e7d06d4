"""Writes a run's status, metrics and log to its folder, in the background."""

import time
from concurrent.futures import Future
from contextlib import suppress
from functools import partial

from qarena.actors.event_log import EventLog
from qarena.actors.executors import SerialExecutor
from qarena.actors.failures import as_qarena_error
from qarena.actors.tensorboard import TensorBoardLog
from qarena.core.errors import QarenaError
from qarena.runs.status import RunStatus
from qarena.store.disk.runs import RunFolder

_FILE_SECONDS, _REMOTE_FILE_SECONDS = 2.0, 15.0


class RunFiles:
    def __init__(self, folder: RunFolder, events: EventLog, executor: SerialExecutor, tensorboard: bool) -> None:
        self._folder, self._events, self._executor = folder, events, executor
        self._tensorboard = TensorBoardLog(folder) if tensorboard else None
        self._writing: Future[None] | None = None
        self._next_writing = 0.0

    def tick(self, status: RunStatus) -> None:
        """Starts a write if one is due. Raises the error of the write before it."""
        if self._writing and self._writing.done():
            finished, self._writing = self._writing, None
            finished.result()
        if self._writing is None and time.monotonic() >= self._next_writing:
            self._next_writing = time.monotonic() + (_FILE_SECONDS if self._folder.root.local else _REMOTE_FILE_SECONDS)
            self._writing = self._executor.submit(partial(self._write, status))

    def close(self, status: RunStatus) -> None:
        """Whoever sees this last status finds all the metrics there."""
        if self._writing:
            self._writing.exception()  # Without this wait, an older status could overwrite the last one.
        try:
            self._append()
        finally:
            self._close_tensorboard()
        self._folder.write("status", status.to_json())

    def _write(self, status: RunStatus) -> None:
        self._folder.write("status", status.to_json())
        self._append()

    def _append(self) -> None:
        with suppress(QarenaError):  # No run fails for want of its log.
            self._folder.append_log(self._events.take_unwritten())
        self._folder.append_metrics(lines := self._events.take_lines())
        try:
            if self._tensorboard and lines:
                self._tensorboard.write(lines)
        except Exception as error:
            self._close_tensorboard()
            self._events.warn(f"writing for TensorBoard failed, and is now off: {as_qarena_error(error)}")

    def _close_tensorboard(self) -> None:
        tensorboard, self._tensorboard = self._tensorboard, None
        with suppress(OSError):
            if tensorboard:
                tensorboard.close()
