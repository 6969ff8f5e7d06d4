"""Where workers run, as the coordinator sees it, and the host that keeps them in this process."""

import threading
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from typing import Protocol

from qarena.actors.messages import WorkerCommand, WorkerConfig, WorkerReport
from qarena.actors.placement import Node, Slot
from qarena.actors.worker import Worker
from qarena.store.redis.client import RedisClient


class Handle(Protocol):
    """A worker, wherever it is. No call waits for it."""

    def poll(self, command: WorkerCommand) -> WorkerReport | None:
        """Passes the command on, and returns a report if one has come. Raises `WorkerDied`."""

    def obstacle(self) -> str | None:
        """Returns why a worker that has not yet reported cannot start, if it cannot."""

    def kill(self) -> None: ...


class Host(Protocol):
    def nodes(self) -> Sequence[Node]: ...

    def start(self, task: str, config: WorkerConfig, slot: Slot, command: WorkerCommand) -> Handle: ...


class ThreadHost:
    """Workers are threads. Repeatable ones share a thread for each task, and take turns."""

    def __init__(self, server: RedisClient) -> None:
        self._server = server
        self._waiting: dict[str, list[Worker]] = defaultdict(list)

    def nodes(self) -> Sequence[Node]:
        return ()

    def start(self, task: str, config: WorkerConfig, slot: Slot, command: WorkerCommand) -> Handle:
        worker = Worker(config, lambda: self._server, "127.0.0.1")
        worker.command = command
        self._waiting[task].append(worker)
        if not config.repeatable or command.rank == command.workers - 1:
            threading.Thread(target=_take_turns, args=(self._waiting.pop(task),), daemon=True).start()
        return _ThreadHandle(worker)


def _take_turns(workers: list[Worker]) -> None:
    while workers := [worker for worker in workers if worker.step()]:
        pass


class _ThreadHandle:
    def __init__(self, worker: Worker) -> None:
        self._worker = worker

    def poll(self, command: WorkerCommand) -> WorkerReport:
        self._worker.command = command
        return self._worker.latest_report()

    def obstacle(self) -> None:
        return None

    def kill(self) -> None:
        self._worker.command = replace(self._worker.command, leave=True)
