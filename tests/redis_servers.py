"""Real Redis servers for tests. Import the fixtures into a test module or a conftest."""

import os
import shutil
import signal
import socket
import subprocess
import tempfile
import time
from contextlib import ExitStack, contextmanager
from pathlib import Path

import pytest
import redis


def lacking(what, variable="QARENA_REQUIRE_TOOLS"):
    """Skips the test, or fails it on a machine that is meant to have everything."""
    if os.environ.get(variable) == "1":
        pytest.fail(f"{variable} is set, but this test needs {what}")
    pytest.skip(f"needs {what}")


def find_program(name="redis-server"):
    variable = "QARENA_REQUIRE_REDIS" if name == "redis-server" else "QARENA_REQUIRE_TOOLS"
    return shutil.which(name) or lacking(f"{name} on PATH", variable)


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


@contextmanager
def tls_server(folder):
    """Gives the URL of a server whose certificate is its own authority."""
    key, certificate, port = folder / "key.pem", folder / "certificate.pem", free_port()
    request = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -subj /CN=test -addext"
    command = [find_program("openssl"), *request.split(), "subjectAltName=IP:127.0.0.1"]
    subprocess.run([*command, "-keyout", key, "-out", certificate], check=True, capture_output=True)
    files = ["--tls-cert-file", certificate, "--tls-key-file", key]
    with RedisServer("--tls-port", port, "--tls-auth-clients", "no", *files) as server:
        assert wait_for_port(port, server.process)
        yield f"rediss://127.0.0.1:{port}?ssl_ca_certs={certificate}"


@contextmanager
def redis_cluster():
    """Three nodes behind a password. Gives the URL of one, and a client of each."""
    with ExitStack() as stack:
        buses = [free_port() for _ in range(3)]
        options = ["--cluster-enabled", "yes", "--requirepass", "s3cret", "--cluster-port"]
        nodes = [stack.enter_context(RedisServer(*options, bus)) for bus in buses]
        clients = [stack.enter_context(node.client(password="s3cret")) for node in nodes]
        for index, client in enumerate(clients):
            client.execute_command("CLUSTER", "ADDSLOTSRANGE", index * 5462, min(index * 5462 + 5461, 16383))
            client.execute_command("CLUSTER", "MEET", "127.0.0.1", nodes[0].port, buses[0])
        while not all(b"cluster_state:ok" in client.execute_command("CLUSTER", "INFO") for client in clients):
            time.sleep(0.05)
        yield nodes[1].url.replace("//", "//:s3cret@"), clients


@pytest.fixture
def redis_server():
    with RedisServer() as server:
        yield server
