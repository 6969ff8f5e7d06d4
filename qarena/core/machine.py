"""Finds the cores and memory that this process may use, within its cgroup's limits."""

import math
import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import psutil

_CGROUP = Path("/sys/fs/cgroup")
_MEMBERSHIP = Path("/proc/self/cgroup")


def usable_cores() -> int:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    quotas = [*_cgroup_limits("", "cpu.max"), *_cgroup_limits("cpu", "cpu.cfs_quota_us", "cpu.cfs_period_us")]
    return min([cores, *(math.ceil(quota / period) for quota, period in quotas)])


def total_memory() -> int:
    """Decisions rest on this, as what is free changes by the minute and leaves out what the system would give up."""
    limits = [*_cgroup_limits("", "memory.max"), *_cgroup_limits("memory", "memory.limit_in_bytes")]
    return min([psutil.virtual_memory().total, *(limit for [limit] in limits)])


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
