"""The two ways to execute a session: in a driver process with Ray, or on threads of this process."""

import os
from contextlib import suppress
from typing import Protocol

from qarena.actors.coordinator import Coordinator
from qarena.actors.executors import SerialExecutor
from qarena.actors.hosts import Host, ThreadHost
from qarena.actors.messages import SessionConfig
from qarena.cluster.child_process import ChildProcess
from qarena.cluster.driver import STARTED, drive
from qarena.runs.status import RunStatus
from qarena.store.redis.client import RedisClient, connect, in_memory

PATIENCE_SECONDS = 5


class Engine(Protocol):
    server: RedisClient
    url: str
    """The URL of `server`, with its password. It is empty if no other process can reach the server."""
    pid: int
    started: bool
    """Whether a coordinator has started on the session."""

    def start(self, session_config: SessionConfig, actors: int) -> None: ...

    def outcome(self, seconds: float) -> RunStatus | None:
        """The session's last status, if it ends within `seconds`. Raises if it ends without one."""

    def close(self) -> None:
        """Ends whatever is still running, without a checkpoint."""


class ThreadEngine:
    """The coordinator is a thread. So are its workers, unless they have a `host`."""

    def __init__(self, server: RedisClient | None, url: str | None, host: Host | None = None) -> None:
        self._host = host
        self.server, self.url = server or in_memory(), url or ""
        self.pid, self.started = os.getpid(), False

    def start(self, session_config: SessionConfig, actors: int) -> None:
        executor, server = SerialExecutor(), connect(self.url) if self.url else self.server
        self._outcome = executor.submit(Coordinator(session_config, server, self._host or ThreadHost(server)).run)
        executor.close()
        self.started = True

    def outcome(self, seconds: float) -> RunStatus | None:
        with suppress(TimeoutError):
            return self._outcome.result(seconds)
        return None

    def close(self) -> None:
        """Threads cannot be ended from outside. These have been asked to stop, and do not outlive the process."""


class DriverEngine:
    """With a `server`, that is the run's Redis. Without one, the driver starts a private Redis."""

    def __init__(self, server: RedisClient | None, url: str | None, ray: str | None, detach: bool) -> None:
        self._detach = detach
        self._driver = ChildProcess(drive, server is None, ray, detach, advice="resume the run")
        self.pid, self.started = self._driver.pid, False
        try:
            private_url = self._driver.receive()
            self.url: str = url or private_url
            self.server = server or connect(private_url, patience=PATIENCE_SECONDS)
        except BaseException:
            self.close()
            raise

    def start(self, session_config: SessionConfig, actors: int) -> None:
        self._driver.send((session_config, actors))

    def outcome(self, seconds: float) -> RunStatus | None:
        message = self._driver.receive() if self._driver.has_message(seconds) else None
        self.started |= message == STARTED
        return RunStatus.model_validate(message) if isinstance(message, dict) else None

    def close(self) -> None:
        self._driver.close(self._detach)
