"""A cluster on this machine: test hosts with a Ray, and a Redis Cluster that lies behind relays with a delay.

Run as a program, this is such a relay: `python -m benchmarks.hosts ADDRESS PORT TARGET_PORT`.
"""

import asyncio
import json
import math
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil

from tests.chaos.hosts import Host, hosts
from tests.live_runs import until

_DELAY_SECONDS = 0.002
_PORTS, _RELAYED = (7001, 7002, 7003), 100
"""Each Redis is reached this many ports further on."""
_NICENESS = 3
"""On a busy processor, a process that is this nice gets half the usual share or less."""


@contextmanager
def cluster(count: int, workers: int) -> Iterator[tuple[list[Host], str]]:
    """Yields a head and `count` hosts with room for the workers, and the URL of the Redis Cluster."""
    with hosts(count + 1, size="4g") as (head, *others):
        for port in _PORTS:
            options = f"--port {port} --cluster-enabled yes --cluster-config-file {port}.conf --protected-mode no"
            announced = f"--cluster-announce-ip {head.address} --cluster-announce-port {port + _RELAYED}"
            head.start("redis-server", "--save", "", *options.split(), *announced.split())
            relay = sys.executable, "-m", __name__, head.address, port + _RELAYED, port
            head.start("env", f"PYTHONPATH={Path(__file__).parents[1]}", *relay)
        until(lambda: all(f":{port + _RELAYED}" in head.sh("ss -ltn") for port in _PORTS))
        head.sh(f"redis-cli --cluster create {' '.join(f'{head.address}:{port}' for port in _PORTS)} --cluster-yes")
        head.start_ray(head, cpus=0)
        for host in others:
            host.start_ray(head, cpus=math.ceil(workers / count))
        for host in others[: count // 2]:
            _slow_down(host)
        yield [head, *others], f"redis://{head.address}:{_PORTS[0] + _RELAYED}"


def link_bytes(host: Host) -> dict[str, int]:
    [link] = json.loads(host.sh("ip -json -statistics link show lan"))
    return {"sent": link["stats64"]["tx"]["bytes"], "received": link["stats64"]["rx"]["bytes"]}


def _slow_down(host: Host) -> None:
    """Where the scheduler shares the processor out among sessions first, the session's niceness is what counts."""
    for process in psutil.Process(host.ray_pid).children(recursive=True):
        with suppress(OSError):
            os.setpriority(os.PRIO_PROCESS, process.pid, _NICENESS)
            Path(f"/proc/{process.pid}/autogroup").write_text(str(_NICENESS))


async def _relay(address: str, port: int, target: int) -> None:
    async def carry(source: asyncio.StreamReader, sink: asyncio.StreamWriter) -> None:
        loop = asyncio.get_running_loop()
        with suppress(ConnectionError):
            while data := await source.read(2**20):
                loop.call_later(_DELAY_SECONDS, sink.write, data)
        loop.call_later(_DELAY_SECONDS, sink.close)

    async def serve(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        far_reader, far_writer = await asyncio.open_connection(address, target)
        await asyncio.gather(carry(reader, far_writer), carry(far_reader, writer))

    await (await asyncio.start_server(serve, address, port)).serve_forever()


if __name__ == "__main__":
    asyncio.run(_relay(sys.argv[1], int(sys.argv[2]), int(sys.argv[3])))
