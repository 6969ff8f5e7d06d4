"""Finds the cores and memory that this process may use, within its cgroup's limits, and whether a job fits."""

import math
import os
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path

import psutil

from qarena.actors.placement import Demand, SlotPlan
from qarena.core.errors import InputError

_CGROUP = Path("/sys/fs/cgroup")
_MEMBERSHIP = Path("/proc/self/cgroup")
_SERVICES_BYTES = 700 * 2**20
"""The memory of Ray's own processes, the coordinator and the command itself."""


def usable_cores() -> int:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    quotas = [*_cgroup_limits("", "cpu.max"), *_cgroup_limits("cpu", "cpu.cfs_quota_us", "cpu.cfs_period_us")]
    return min([cores, *(math.ceil(quota / period) for quota, period in quotas)])


def available_memory() -> int:
    limits = [*_cgroup_limits("", "memory.max"), *_cgroup_limits("memory", "memory.limit_in_bytes")]
    return min([psutil.virtual_memory().available, *(limit for [limit] in limits)])


def _cgroup_limits(controller: str, *files: str) -> Iterator[list[int]]:
    """Yields the numbers in `files` for this process's cgroup and each one above it, where they set a limit.

    Version 1 of cgroups has a hierarchy for each controller. Version 2 has only one, whose name is empty.
    """
    lines = _MEMBERSHIP.read_text().splitlines() if _MEMBERSHIP.exists() else []
    paths = {name: line.split(":", 2)[2] for line in lines for name in line.split(":")[1].split(",")}
    group = Path(paths.get(controller, "").lstrip("/"))
    for folder in (group, *group.parents):
        with suppress(OSError, ValueError):  # Version 2 writes "max" for no limit, and version 1 writes -1.
            words = [word for file in files for word in (_CGROUP / controller / folder / file).read_text().split()]
            if int(words[0]) > 0:
                yield list(map(int, words))


def check_memory(demands: Mapping[str, Demand], plan: SlotPlan, *, in_process: bool) -> None:
    """Refuses a job whose fixed tables cannot fit. Exact tables grow as they learn, up to their own cap."""
    needs = {
        # Redis, and the coordinator while it evaluates, hold the part of a table that is in use.
        name: len(plan[name]) * (demand.table_bytes if in_process else demand.memory) + demand.table_bytes // 2
        for name, demand in demands.items()
    }
    needed, available = sum(needs.values()) + (0 if in_process else _SERVICES_BYTES), available_memory()
    if needed > available:
        name = max(needs, key=lambda name: needs[name])
        raise InputError(
            f"this job needs about {needed / 1e9:.1f} GB of memory and {available / 1e9:.1f} GB is available; "
            f"{name} takes {needs[name] / 1e9:.1f} GB with {len(plan[name])} worker(s): "
            "use fewer --workers (threads share one table), fewer games or smaller tuples"
        )
