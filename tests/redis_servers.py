"""Real Redis servers for tests. Import the fixtures into a test module or a conftest."""

import os
import shutil
import signal
import socket
import subprocess
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

import pytest
import redis


def find_program(name="redis-server"):
    path = shutil.which(name)
    if path is None:
        if name == "redis-server" and os.environ.get("QARENA_REQUIRE_REDIS") == "1":
            pytest.fail("QARENA_REQUIRE_REDIS is set, but redis-server is not on PATH")
        pytest.skip(f"needs {name} on PATH")
    return path


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def wait_for_port(port, process):
    """Whether `process` came to listen on the port before it ended."""
    deadline = time.monotonic() + 60
    while process.poll() is None and time.monotonic() < deadline:
        with socket.socket() as probe:
            if probe.connect_ex(("127.0.0.1", port)) == 0:
                return True
        time.sleep(0.01)
    return False


class RedisServer:
    """A server on a loopback port and a Unix socket, that saves nothing. `options` are redis-server's own."""

    def __init__(self, *options, program="redis-server"):
        self._command = [find_program(program), "--bind", "127.0.0.1", "--save", ""]
        self._options = [str(option) for option in options]
        self.folder = Path(tempfile.mkdtemp(prefix="qarena-redis-"))
        self.socket = self.folder / "socket"
        for _ in range(5):  # another process may take the port first
            self.port = free_port()
            if self.start():
                self.url = f"redis://127.0.0.1:{self.port}"
                return
        raise RuntimeError(f"{program} did not start: {(self.folder / 'log').read_text()}")

    def start(self):
        place = ["--port", str(self.port), "--unixsocket", str(self.socket), "--dir", str(self.folder)]
        self.process = subprocess.Popen([*self._command, *place, "--logfile", "log", *self._options])
        return wait_for_port(self.port, self.process)

    def client(self, **options):
        return redis.Redis("127.0.0.1", self.port, protocol=2, **options)

    def kill(self):
        self.process.kill()
        self.process.wait()

    def restart(self):
        """It comes back on the same port, empty unless it was told to SAVE."""
        self.kill()
        assert self.start()

    @contextmanager
    def frozen(self):
        self.process.send_signal(signal.SIGSTOP)
        try:
            yield
        finally:
            self.process.send_signal(signal.SIGCONT)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.kill()
        shutil.rmtree(self.folder)


@pytest.fixture
def redis_server():
    with RedisServer() as server:
        yield server
