"""Checks what a run needs, by trying it, and says what to mend."""

import importlib.metadata
import platform
import secrets
import shutil
import time
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, Literal

from qarena.cluster.driver import Driver
from qarena.cluster.node_check import PACKAGES, NodeInfo, check_nodes
from qarena.cluster.private_ray import check_address
from qarena.cluster.private_redis import EMBEDDED_NOTICE, installed_server
from qarena.core.errors import QarenaError
from qarena.core.jit.cache import cache_folder, remove_damaged_kernels
from qarena.core.machine import usable_cores
from qarena.store.disk.runs import Runs
from qarena.store.redis.client import RedisClient, connect
from qarena.store.redis.names import run_key
from qarena.store.redis.passwords import with_password
from qarena.store.redis.scripts import CLOCK

GB = 2**30
# These are the peak needs of the largest table that a built-in game has by default.
_NODE_MEMORY, _REDIS_MEMORY, _CHECKPOINTS_DISK = 2 * GB, int(1.5 * GB), int(1.5 * GB)
_LOG_DISK = GB // 2
_OLDEST_REDIS = (6, 2)
_SLOW_ROUND_TRIP = 0.005
_RAY_SECONDS = 180


@dataclass(frozen=True)
class Finding:
    subject: str
    verdict: Literal["ok", "warning", "problem"]
    """A run can start in spite of a warning, and not in spite of a problem."""
    message: str


def diagnose(ray: str | None = None, redis: str | None = None, runs: str | None = None) -> Iterator[Finding]:
    """Yields findings as they are made. Without `ray`, a private Ray is started and removed again."""
    yield check_runs(runs)
    yield check_cache()
    redis_findings = list(check_redis(redis, for_cluster=ray is not None))
    yield from redis_findings
    usable = not any(finding.verdict == "problem" for finding in redis_findings)
    yield from check_ray(ray, redis if usable else None)


def check_runs(location: str | None) -> Finding:
    try:
        folder = Runs(location).root
        if folder.local:  # A check must create no folder, so it tries the nearest one that exists.
            path = Path(folder.path)
            nearest = Runs(next(parent for parent in (path, *path.parents) if parent.exists())).root
        else:
            nearest = folder
        trial = nearest / f".doctor-{secrets.token_hex(4)}"
        trial.write(b"")
        trial.delete()
    except QarenaError as error:
        return Finding("runs folder", "problem", f"{error}; name another with --runs")
    if not folder.local:
        return Finding("runs folder", "ok", f"{folder} can be written")
    free = shutil.disk_usage(nearest.path).free
    if free < _CHECKPOINTS_DISK:
        need = f"checkpoints of a large table take up to {_size(_CHECKPOINTS_DISK)}"
        return Finding(
            "runs folder", "warning", f"{folder} has {_size(free)} free, and {need}: free some, or use --runs"
        )
    return Finding("runs folder", "ok", f"{folder}, {_size(free)} free")


def check_cache() -> Finding:
    folder = cache_folder()
    if removed := remove_damaged_kernels():
        return Finding("kernel cache", "warning", f"{folder}: {removed} damaged kernel(s) will be compiled again")
    if folder.name.startswith("numba-"):
        return Finding("kernel cache", "ok", str(folder))
    return Finding("kernel cache", "warning", "every start will compile again: set $QARENA_CACHE to a writable folder")


def check_redis(url: str | None, for_cluster: bool) -> Iterator[Finding]:
    if url is None:
        if for_cluster:
            yield Finding("Redis", "problem", "a cluster needs a Redis that every node reaches: name it with --redis")
        elif program := installed_server():
            yield Finding("Redis", "ok", f"each run starts its own {program}")
        else:
            yield Finding("Redis", "warning", EMBEDDED_NOTICE)
        return
    try:
        with closing(connect(url, patience=0)) as server:
            server.refuse_eviction()
            yield from _examine(server)
    except QarenaError as error:
        yield Finding("Redis", "problem", str(error))


def _examine(server: RedisClient) -> Iterator[Finding]:
    trial = CLOCK + "redis.call('SET', KEYS[1], server_time()) return redis.call('DEL', KEYS[1])"
    seconds = []
    for _ in range(5):
        start = time.perf_counter()
        server.script(trial, [run_key("", "doctor")])
        seconds.append(time.perf_counter() - start)
    nodes = server.node_info()
    summary = f"{server.address}: {_describe(nodes)}, {1000 * min(seconds):.1f} ms a round trip"
    if min(seconds) > _SLOW_ROUND_TRIP:
        yield Finding("Redis", "warning", f"{summary}; syncs will be slow unless it is nearer to the workers")
    else:
        yield Finding("Redis", "ok", summary)
    if not nodes:
        yield Finding("Redis", "warning", "it does not answer INFO: make sure that maxmemory-policy is noeviction")
        return
    if min(tuple(map(int, str(node["redis_version"]).split(".")[:2])) for node in nodes) < _OLDEST_REDIS:
        yield Finding("Redis", "warning", "qarena is made for Redis {}.{} and later: upgrade it".format(*_OLDEST_REDIS))
    if all(node.get("maxmemory") for node in nodes):
        room = sum(max(node["maxmemory"] - node["used_memory"], 0) for node in nodes)
        if room < _REDIS_MEMORY:
            need = f"a large table takes up to {_size(_REDIS_MEMORY)}"
            yield Finding("Redis", "warning", f"it has room for {_size(room)}, and {need}: raise maxmemory")


def _describe(nodes: list[dict[str, Any]]) -> str:
    if not nodes:
        return "scripts run"
    product = "valkey" if "valkey_version" in nodes[0] else "redis"
    cluster = f", a cluster of {len(nodes)}" if nodes[0].get("cluster_enabled") else ""
    return f"{product.title()} {nodes[0][f'{product}_version']}{cluster}"


def check_ray(address: str | None, redis: str | None) -> Iterator[Finding]:
    nodes = []
    try:
        if address:
            check_address(address)
        with closing(Driver(address, "try again")) as driver:
            deadline = time.monotonic() + _RAY_SECONDS
            for answer in driver.run(partial(check_nodes, redis and with_password(redis)), usable_cores()):
                if isinstance(answer, NodeInfo):
                    nodes.append(answer)
                elif answer:
                    yield Finding("Ray", "problem", answer)
                elif time.monotonic() > deadline:
                    raise QarenaError(f"Ray did not answer within {_RAY_SECONDS} s: check its head and its ports")
    except QarenaError as error:
        yield Finding("Ray", "problem", str(error))
    if nodes:
        cpus = sum(node.cpus for node in nodes)
        if not address:
            yield Finding("Ray", "ok", "a private Ray starts and runs a task")
        elif cpus:
            yield Finding("Ray", "ok", f"{address}: {len(nodes)} node(s), {cpus:g} CPUs")
        else:
            yield Finding("Ray", "warning", f"{address} has no CPUs: workers will wait until a node with some joins")
    for node in nodes:
        yield from check_node(node)


def check_node(node: NodeInfo) -> list[Finding]:
    label, findings = f"node {node.name}", []
    here = {name: importlib.metadata.version(name) for name in PACKAGES}
    for name, version in {"Python": ".".join(platform.python_version_tuple()[:2]), **here}.items():
        there = node.versions[name]
        if there != version:
            fatal = there is None or name in ("Python", "qarena", "ray")
            message = f"has {f'{name} {there}' if there else f'no {name}'}: install {version}, as on this machine"
            findings.append(Finding(label, "problem" if fatal else "warning", message))
    if node.redis_problem:
        findings.append(Finding(label, "problem", node.redis_problem))
    if node.cpus and node.free_memory < _NODE_MEMORY:
        need = f"a worker with a large table needs {_size(_NODE_MEMORY)}: free some, or train smaller tables"
        findings.append(Finding(label, "warning", f"has {_size(node.free_memory)} of memory free, and {need}"))
    if node.free_disk < _LOG_DISK:
        findings.append(Finding(label, "warning", f"has {_size(node.free_disk)} of disk for Ray's logs: free some"))
    versions = ", ".join(f"{name} {version}" for name, version in node.versions.items())
    room = f"{node.cpus:g} CPUs, {_size(node.free_memory)} of memory and {_size(node.free_disk)} of disk free"
    return findings or [Finding(label, "ok", f"{room}; {versions}")]


def _size(size: int) -> str:
    return f"{size / GB:.1f} GB"
