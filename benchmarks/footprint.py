"""What a run costs besides its training: the wait for the first episode, memory, and each kind of process's CPU time.

    python -m benchmarks.footprint [--cold] [--embedded] [ARGUMENTS OF qarena train]

`--cold` starts with no compiled kernels, and `--embedded` hides redis-server. Memory is the sum of the processes'
proportional set sizes, so it needs Linux.
"""

import json
import os
import subprocess
import time
from collections import Counter
from contextlib import suppress

import click
import psutil

from benchmarks.common import QARENA, report, scratch_runs

_ROLES = {
    "ray::Worker": "workers",
    "ray::Coordinator": "coordinator",
    "redis-server": "Redis",
    "valkey-server": "Redis",
    "embedded_redis": "Redis",
    f"{QARENA} train": "command",
}
_SAMPLE_SECONDS = 1.0


def role(process: psutil.Process) -> str:
    line = " ".join(process.cmdline())
    return next((name for sign, name in _ROLES.items() if sign in line), "Ray and its driver")


class Meter:
    def __init__(self, pid: int) -> None:
        self._root = psutil.Process(pid)
        self._cpu: dict[int, tuple[str, float]] = {}
        self.peak: Counter[str] = Counter()
        """Bytes by role, at the moment when their sum was greatest."""

    def sample(self) -> None:
        memory: Counter[str] = Counter()
        for process in [self._root, *self._root.children(recursive=True)]:
            with suppress(psutil.Error):
                name = role(process)
                memory[name] += process.memory_full_info().pss
                self._cpu[process.pid] = name, sum(process.cpu_times()[:2])
        self.peak = max(self.peak, memory, key=Counter.total)

    def cpu_seconds(self) -> Counter[str]:
        seconds: Counter[str] = Counter()
        for name, spent in self._cpu.values():
            seconds[name] += spent
        return seconds


def first_episodes(metrics: str) -> dict[str, float]:
    """By task, the Unix time of its first move: that of its first point, less the training behind that point."""
    points = [line for line in map(json.loads, metrics.splitlines()) if line["kind"] == "progress"]
    return {point["task"]: point["at"] - point["seconds"] for point in reversed(points)}


@click.command(context_settings={"ignore_unknown_options": True})
@click.option("--cold", is_flag=True)
@click.option("--embedded", is_flag=True)
@click.argument("arguments", nargs=-1, type=click.UNPROCESSED)
def main(cold: bool, embedded: bool, arguments: tuple[str, ...]) -> None:
    with scratch_runs() as runs:
        environment = dict(os.environ)
        environment |= {"QARENA_CACHE": str(runs / "_kernels")} if cold else {}
        environment |= {"PATH": str(runs)} if embedded else {}
        began = time.time()
        line = [QARENA, "train", *arguments, "--runs", str(runs), "--name", "measured"]
        with subprocess.Popen(line, stdout=2, env=environment) as process:
            meter = Meter(process.pid)
            while process.poll() is None:
                meter.sample()
                time.sleep(_SAMPLE_SECONDS)
        if process.returncode:
            raise SystemExit(process.returncode)
        wall = time.time() - began
        tasks = json.loads((runs / "measured/status.json").read_text())["tasks"]
        firsts = first_episodes((runs / "measured/metrics.jsonl").read_text())

    waits = {name: round(at - began, 1) for name, at in firsts.items()}
    megabytes = {name: round(size / 1e6) for name, size in meter.peak.most_common()}
    cpu = {name: round(seconds, 1) for name, seconds in meter.cpu_seconds().most_common()}
    results = {
        "arguments": arguments,
        "cold": cold,
        "embedded": embedded,
        "wall_seconds": round(wall, 1),
        "seconds_to_first_episode": waits,
        "peak_megabytes": sum(megabytes.values()),
        "megabytes_at_the_peak": megabytes,
        "cpu_seconds": cpu,
        "sync_share": {name: task["sync_share"] for name, task in tasks.items()},
    }
    panels = {"Seconds to the first episode": waits, "MB at the peak": megabytes, "CPU seconds": cpu}
    report("footprint", results, panels)


if __name__ == "__main__":
    main()
