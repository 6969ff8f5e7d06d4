"""Threads for the coordinator's slow work, so that its main loop never waits for a fold, a disk or a game."""

import threading
from collections.abc import Callable
from concurrent.futures import Future
from dataclasses import dataclass, field
from queue import SimpleQueue
from typing import Any, TypeVar

T = TypeVar("T")


class Lane:
    """Does one thing at a time. Unlike the standard executor, it does not keep an ending process waiting."""

    def __init__(self) -> None:
        self._queue: SimpleQueue[tuple[Callable[[], Any], Future[Any]] | None] = SimpleQueue()
        threading.Thread(target=self._serve, daemon=True).start()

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


@dataclass(frozen=True)
class Lanes:
    store: Lane = field(default_factory=Lane)
    """Restores, folds and checkpoints."""
    documents: Lane = field(default_factory=Lane)
    """The status and metrics files."""
    evaluations: Lane = field(default_factory=Lane)
    tournaments: Lane = field(default_factory=Lane)

    def close(self) -> None:
        for lane in vars(self).values():
            lane.close()
