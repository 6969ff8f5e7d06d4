"""Machines for tests: each has its own network, processes, host name and disk, and no route to anything else."""

import ctypes
import json
import os
import shutil
import subprocess
import sys
import tempfile
from contextlib import ExitStack, contextmanager
from pathlib import Path

import psutil
import pytest

from qarena.core.jit.cache import cache_folder
from tests.live_runs import command, command_json, until
from tests.redis_servers import find_program, lacking

NODE = Path(__file__).parents[2] / "deploy" / "node.sh"
_UNSHARE = ["unshare", "--net", "--mount", "--uts", "--pid", "--fork", "--mount-proc", "--kill-child"]
_ANSWERING = """
import sys, qarena
for run, redis in map(str.split, sys.stdin):
    print(qarena.open_run(run, redis=redis).status().model_dump_json(), flush=True)
"""


class Host:
    """`disk` has the same path on every host, and different contents. It is also HOME, and the working directory."""

    def __init__(self, number, disk, size="1g"):
        self.address, self.disk = f"10.77.0.{number}", disk
        setup = f"mount -t tmpfs -o size={size} disk {disk} && hostname host{number} && ip link set lo up && echo"
        # The shell stays as the first process, where it also collects orphans.
        self._outer = subprocess.Popen(
            [*_UNSHARE, "sh", "-c", f"{setup} && cat"], stdin=subprocess.PIPE, stdout=subprocess.PIPE
        )
        assert self._outer.stdout.readline()
        self.pid = psutil.Process(self._outer.pid).children()[0].pid
        self.files = Path(f"/proc/{self.pid}/root{disk}")
        settings = {
            "HOME": disk,
            "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
            "PYTHONUNBUFFERED": 1,
            "QARENA_CACHE": cache_folder().parent,
            "RAY_TMPDIR": disk,
            "RAY_AUTH_MODE": "token",
            "RAY_AUTH_TOKEN": "of-these-hosts-only",
            "RAY_USAGE_STATS_ENABLED": 0,
            "RAY_USAGE_STATS_REPORT_URL": "http://127.0.0.1:9/",
        }
        self._enter = ["nsenter", "--target", str(self.pid), "--net", "--mount", "--uts", "--pid"]
        self._enter += ["env", "--chdir", str(disk), *(f"{name}={value}" for name, value in settings.items())]
        self._started, self._asked = [], None
        (self.files / "ray_bootstrap_config.yaml").write_text("{}")

    def sh(self, script):
        return subprocess.run([*self._enter, "sh", "-ec", script], check=True, capture_output=True, text=True).stdout

    def start(self, *line, output=subprocess.DEVNULL):
        line = [*self._enter, *map(str, line)]
        self._started.append(subprocess.Popen(line, stdout=output, text=True, start_new_session=True))
        return self._started[-1]

    def start_redis(self):
        self.start(find_program(), "--save", "", "--bind", self.address, "--requirepass", "only-for-this-test")
        until(lambda: ":6379" in self.sh("ss -ltn"))
        return f"redis://:only-for-this-test@{self.address}:6379"

    @contextmanager
    def network(self):
        """Moves this thread onto the host's network, with the threads and programs that it starts meanwhile."""
        with Path("/proc/thread-self/ns/net").open() as own, Path(f"/proc/{self.pid}/ns/net").open() as other:
            assert ctypes.CDLL(None).setns(other.fileno(), 0) == 0
            try:
                yield
            finally:
                assert ctypes.CDLL(None).setns(own.fileno(), 0) == 0

    def start_ray(self, head, cpus):
        role = "head" if head is self else head.address
        for _ in range(3):  # on a busy machine, start-up can miss Ray's fixed time limits
            options = f"--num-cpus={cpus}", f"--node-ip-address={self.address}"
            node = self.start("bash", NODE, role, *options, output=subprocess.PIPE)
            if any("will now block" in line for line in node.stdout):
                self.ray_pid = node.pid
                return
        pytest.fail(f"Ray did not start on {self.address}")

    def qarena(self, *arguments):
        return command(*arguments, prefix=self._enter)

    def qarena_json(self, *arguments):
        return command_json(*arguments, prefix=self._enter)

    def status(self, run, redis):
        """From a process that stays, since the command takes seconds to start."""
        if self._asked is None:
            line = [*self._enter, sys.executable, "-c", _ANSWERING]
            self._asked = subprocess.Popen(line, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)
        print(run, redis, file=self._asked.stdin, flush=True)
        return json.loads(self._asked.stdout.readline())

    def power_off(self):
        """The end of a namespace's first process is the end of all of them."""
        if self._outer.returncode is not None:
            return
        self._outer.kill()
        self._outer.communicate()
        for process in self._started:
            process.communicate()
        if self._asked:
            self._asked.communicate()


@contextmanager
def hosts(count, size="1g"):
    """On one bridge, which is inside the first of them."""
    tools = all(map(shutil.which, ("unshare", "nsenter", "ip", "ss", "nft")))
    if not tools or os.geteuid() or subprocess.run([*_UNSHARE, "true"], check=False).returncode:
        lacking("root, namespaces, util-linux, iproute2 and nftables")
    with ExitStack() as stack:
        disk = stack.enter_context(tempfile.TemporaryDirectory(dir="/tmp"))  # short, for Ray's sockets
        made = []
        for number in range(1, count + 1):
            made.append(Host(number, disk, size))
            stack.callback(made[-1].power_off)
        first = made[0]
        first.sh(f"ip link add lan type bridge; ip address add {first.address}/24 dev lan; ip link set lan up")
        for port, host in enumerate(made[1:]):
            pair = f"ip link add port{port} netns {first.pid} type veth peer name lan netns {host.pid}"
            subprocess.run(["nsenter", "--target", str(first.pid), "--net", *pair.split()], check=True)
            first.sh(f"ip link set port{port} master lan up")
            host.sh(f"ip address add {host.address}/24 dev lan; ip link set lan up")
        yield made
