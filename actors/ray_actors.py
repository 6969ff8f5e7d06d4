"""The two Ray actors. Each runs a plain class on a thread, and answers calls about it.

They import the rest of qarena inside the actor, so that the process which starts them does not load Numba.
"""

import ctypes
import os
import sys
import threading
import time
from concurrent.futures import Future
from functools import partial
from typing import TYPE_CHECKING

import ray
from tenacity import retry, retry_if_exception_type, stop_after_delay, wait_fixed

from qarena.actors.failures import as_qarena_error
from qarena.actors.messages import SessionConfig, WorkerCommand, WorkerConfig, WorkerReport
from qarena.core.errors import InputError

if TYPE_CHECKING:
    from qarena.runs.status import RunStatus
    from qarena.store.redis.client import RedisClient

_PATIENCE_SECONDS = 120.0
_PR_SET_THP_DISABLE = 41


@retry(
    retry=retry_if_exception_type(InputError),
    stop=stop_after_delay(_PATIENCE_SECONDS),
    wait=wait_fixed(0.5),
    reraise=True,
)
def _connect(url: str) -> "RedisClient":
    """The launcher has reached this server, so a refusal now is an outage."""
    from qarena.store.redis.client import connect

    return connect(url, patience=_PATIENCE_SECONDS)


def _forgo_huge_pages() -> None:
    """A table that is only evaluated is mostly unwritten, and takes half the memory in small pages."""
    if sys.platform == "linux":
        ctypes.CDLL(None).prctl(*map(ctypes.c_ulong, (_PR_SET_THP_DISABLE, 1, 0, 0, 0)))


class WorkerActor:
    def __init__(self, config: WorkerConfig, redis: str, command: WorkerCommand) -> None:
        from qarena.actors.worker import Worker

        self._worker = Worker(config, partial(_connect, redis), ray.util.get_node_ip_address())
        self._worker.command = command
        threading.Thread(target=self._worker.run, daemon=True).start()

    def steer(self, command: WorkerCommand) -> WorkerReport:
        self._worker.command = command
        return self._worker.checked_report()


class CoordinatorActor:
    """Ray starts it again if it dies. With `detached`, nobody waits for its outcome, and it removes itself."""

    def __init__(self, session_config: SessionConfig, detached: bool) -> None:
        os.environ.update(session_config.storage_environment)  # Ray would write a `runtime_env` to its logs.
        _forgo_huge_pages()
        self._started: Future[bool] = Future()
        self._outcome: Future[RunStatus | str] = Future()
        self._itself = ray.get_runtime_context().current_actor if detached else None
        threading.Thread(target=self._run, args=(session_config,), daemon=True).start()

    def started(self) -> bool:
        """Waits until the coordinator has found the run's Redis and folder, or has failed to."""
        return self._started.result()

    def outcome(self) -> "RunStatus | str":
        """Waits for the run to end. Gives its last status, or an error's message."""
        return self._outcome.result()

    def _run(self, session_config: SessionConfig) -> None:
        try:
            from qarena.actors.coordinator import Coordinator
            from qarena.actors.ray_host import RayHost

            coordinator = Coordinator(
                session_config, _connect(session_config.redis), RayHost(WorkerActor, session_config.redis)
            )
            self._started.set_result(True)
            self._outcome.set_result(coordinator.run())
        except Exception as error:
            self._outcome.set_result(str(as_qarena_error(error)))
        if not self._started.done():
            self._started.set_result(False)
        if self._itself:
            time.sleep(1)  # A launcher that is still there can fetch the outcome meanwhile.
            ray.kill(self._itself, no_restart=True)
