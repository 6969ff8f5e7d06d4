"""Threads for the coordinator's slow work, so that its main loop never waits for a compaction, a disk or a game."""

import threading
from collections.abc import Callable
from concurrent.futures import Future
from dataclasses import dataclass, field
from queue import SimpleQueue
from typing import Any, TypeVar

T = TypeVar("T")


class SerialExecutor:
    """Runs one call at a time. Unlike the standard executor, it does not keep an ending process waiting."""

    def __init__(self) -> None:
        self._queue: SimpleQueue[tuple[Callable[[], Any], Future[Any]] | None] = SimpleQueue()
        self.thread = threading.Thread(target=self._serve, daemon=True)
        self.thread.start()

    def submit(self, work: Callable[[], T]) -> Future[T]:
        future: Future[T] = Future()
        self._queue.put((work, future))
        return future

    def close(self) -> None:
        self._queue.put(None)

    def _serve(self) -> None:
        for work, future in iter(self._queue.get, None):
            if future.set_running_or_notify_cancel():
                try:
                    future.set_result(work())
                except Exception as error:
                    future.set_exception(error)


class BackgroundJob:
    """At most one piece of work on an executor, whose error is raised in the thread that collects it."""

    def __init__(self, executor: SerialExecutor) -> None:
        self._executor = executor
        self._future: Future[Any] | None = None

    @property
    def running(self) -> bool:
        """Returns whether work has been started and not yet collected."""
        return self._future is not None

    def start(self, work: Callable[[], object]) -> None:
        self._future = self._executor.submit(work)

    def collect(self) -> Any:
        """Returns the work's result if it has just ended, and otherwise None."""
        if self._future is None or not self._future.done():
            return None
        finished, self._future = self._future, None
        return finished.result()

    def cancel(self) -> None:
        if self._future:
            self._future.cancel()
        self._future = None


@dataclass(frozen=True)
class Executors:
    store: SerialExecutor = field(default_factory=SerialExecutor)
    """It runs restores, compactions and checkpoints."""
    documents: SerialExecutor = field(default_factory=SerialExecutor)
    """It writes the status and metrics files."""
    tournaments: SerialExecutor = field(default_factory=SerialExecutor)
    _evaluations: list[SerialExecutor] = field(default_factory=list)

    def for_evaluations(self) -> SerialExecutor:
        """Each task has its own, so that their last evaluations run side by side."""
        self._evaluations.append(SerialExecutor())
        return self._evaluations[-1]

    def close(self) -> None:
        for executor in (self.store, self.documents, self.tournaments, *self._evaluations):
            executor.close()
