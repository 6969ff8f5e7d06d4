"""A Redis for one run. It listens on a socket file in a private folder, and on no network."""

import shutil
import socket
import subprocess
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from tenacity import Retrying, retry_if_exception, stop_after_delay, wait_fixed

from qarena.cluster.process_reaper import python_module
from qarena.core.errors import QarenaError
from qarena.store.redis.passwords import with_no_password

EMBEDDED_NOTICE = (
    "No redis-server or valkey-server is on PATH, so this run uses the slower embedded fakeredis: "
    "`apt install redis-server` or `brew install redis` gets the faster one."
)
_START_SECONDS = 60


def installed_server() -> str | None:
    return shutil.which("redis-server") or shutil.which("valkey-server")


class PrivateRedis:
    """It saves nothing to disk, since checkpoints do that. It ends with the session that started it."""

    def __init__(self, scratch: Path) -> None:
        self._scratch = scratch
        self._socket = scratch / "redis.sock"
        self.url = with_no_password(f"unix://{self._socket}")
        self._process = self._start()

    @contextmanager
    def kept_alive(self) -> Iterator[str]:
        """Yields the URL. A server that dies is replaced by an empty one, which its coordinators fill again."""

        def revive() -> None:
            while not over.wait(0.5):
                if self._process.poll() is not None:
                    self._process = self._start()

        over, keeper = threading.Event(), threading.Thread(target=revive, daemon=True)
        keeper.start()
        try:
            yield self.url
        finally:
            over.set()
            keeper.join()

    def close(self) -> None:
        self._process.kill()
        self._process.wait()

    def _command(self) -> list[str]:
        server = installed_server()
        if server is None:
            return python_module("qarena.cluster.embedded_redis", str(self._socket))
        return [server, "--port", "0", "--unixsocket", str(self._socket), "--save", "", "--dir", str(self._scratch)]

    def _start(self) -> subprocess.Popen[bytes]:
        self._socket.unlink(missing_ok=True)
        command, log = self._command(), self._scratch / "redis.log"
        with log.open("wb") as output:
            process = subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=output, stderr=output)
        waiting = Retrying(
            retry=retry_if_exception(lambda _: process.poll() is None),
            wait=wait_fixed(0.01),
            stop=stop_after_delay(_START_SECONDS),
            reraise=True,
        )
        try:
            waiting(self._connect)
        except OSError:
            said = log.read_text(errors="replace").strip()[-500:]
            raise QarenaError(
                f"{command[0]} did not start; mend it, or name a server with --redis. It said: {said}"
            ) from None
        return process

    def _connect(self) -> None:
        with socket.socket(socket.AF_UNIX) as probe:
            probe.connect(str(self._socket))
