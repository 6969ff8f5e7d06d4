"""The two things that can carry a session: a driver process with Ray, or threads of this process."""

import json
import os
import subprocess
import tempfile
import threading
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path
from queue import Empty, SimpleQueue
from typing import Any, Protocol

import numba

from qarena.actors.coordinator import Coordinator
from qarena.actors.executors import SerialExecutor
from qarena.actors.hosts import ThreadHost
from qarena.actors.messages import SessionConfig
from qarena.actors.status import RunStatus
from qarena.cluster.process_reaper import python_module
from qarena.core.errors import InputError, QarenaError
from qarena.core.jit.cache import cache_folder
from qarena.store.redis.client import RedisClient, connect, in_memory

_PATIENCE_SECONDS = 5


class Engine(Protocol):
    server: RedisClient
    url: str
    """Of `server`, with its password. Empty if no other process can reach it."""
    pid: int
    started: bool
    """Whether a coordinator has taken the session up."""

    def start(self, session_config: SessionConfig, actors: int) -> None: ...

    def outcome(self, seconds: float) -> RunStatus | None:
        """The session's last status, if it ends within `seconds`. Raises if it ends without one."""

    def close(self) -> None:
        """Ends whatever is still running, without a checkpoint."""


class ThreadEngine:
    def __init__(self, server: RedisClient | None, url: str | None) -> None:
        self.server, self.url = server or in_memory(), url or ""
        self.pid, self.started = os.getpid(), False

    def start(self, session_config: SessionConfig, actors: int) -> None:
        executor, server = SerialExecutor(), connect(self.url) if self.url else self.server
        self._outcome = executor.submit(Coordinator(session_config, server, ThreadHost(server)).run)
        executor.close()
        self.started = True

    def outcome(self, seconds: float) -> RunStatus | None:
        with suppress(TimeoutError):
            return self._outcome.result(seconds)
        return None

    def close(self) -> None:
        """Threads cannot be ended from outside. These have been asked to stop, and do not outlive the process."""


def _environment() -> dict[str, str]:
    """Where libraries have no bytecode and cannot get any, a run's processes keep theirs beside the kernels.

    Each would otherwise spend seconds on compiling Ray and Numba, at every start.
    """
    environment = dict(os.environ)
    if not Path(numba.__spec__.cached).exists():
        environment.pop("PYTHONDONTWRITEBYTECODE", None)
        environment["PYTHONPYCACHEPREFIX"] = str(cache_folder() / "bytecode")
    return environment


class DriverEngine:
    """With a `server`, that is the run's Redis; without, the driver starts a private one."""

    def __init__(self, server: RedisClient | None, url: str | None, ray: str | None, detach: bool) -> None:
        self._ray, self._detach = ray, detach
        self._log = tempfile.TemporaryFile()  # noqa: SIM115
        self._process = subprocess.Popen(
            python_module("qarena.cluster.driver", *([] if server else ["--private-redis"])),
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self._log,
            env=_environment(),
            start_new_session=True,
            text=True,
        )
        self.pid, self.started = self._process.pid, False
        self._messages: SimpleQueue[dict[str, Any]] = SimpleQueue()
        threading.Thread(target=self._listen, daemon=True).start()
        try:
            private = self._receive(None)["redis"]
            self.url: str = url or private
            self.server = server or connect(private, patience=_PATIENCE_SECONDS)
        except BaseException:
            self.close()
            raise

    def start(self, session_config: SessionConfig, actors: int) -> None:
        orders = {"charter": asdict(session_config), "ray": self._ray, "detach": self._detach, "actors": actors}
        with suppress(BrokenPipeError):  # `outcome` will say why
            print(json.dumps(orders), file=self._process.stdin, flush=True)

    def outcome(self, seconds: float) -> RunStatus | None:
        message = self._receive(seconds)
        self.started |= "started" in message
        return RunStatus.model_validate(message["status"]) if "status" in message else None

    def close(self) -> None:
        assert self._process.stdin
        with suppress(BrokenPipeError):
            self._process.stdin.close()
        if not self._detach:
            self._process.wait()
        self._log.close()

    def _listen(self) -> None:
        assert self._process.stdout
        with self._process.stdout as lines:
            last: dict[str, Any] = {}
            for message in map(json.loads, lines):
                if message.keys() & {"status", "error"}:
                    last = message  # passed on once the driver has cleared up
                else:
                    self._messages.put(message)
        code = self._process.wait()
        self._messages.put(last or {"exit": code})

    def _receive(self, seconds: float | None) -> dict[str, Any]:
        try:
            message = self._messages.get(timeout=seconds)
        except Empty:
            return {}
        if "error" in message:
            raise (InputError if message["input"] else QarenaError)(message["error"])
        if "exit" in message:
            self._log.seek(max(self._log.seek(0, os.SEEK_END) - 500, 0))
            said = self._log.read().decode(errors="replace").strip()
            raise QarenaError(f"the run's driver ended with code {message['exit']}: resume the run. {said}".strip())
        return message
