"""What this machine has to give, within the limits of its container, and whether a job fits."""

import math
import os
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

import psutil

from qarena.actors.placement import Demand, SlotPlan
from qarena.core.errors import InputError

_CGROUP = Path("/sys/fs/cgroup")
_SERVICES_BYTES = 700 * 2**20
"""Ray's own processes, the coordinator and the command itself."""


def usable_cores() -> int:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    with suppress(OSError, ValueError):
        quota, period = (_CGROUP / "cpu.max").read_text().split()
        cores = min(cores, math.ceil(int(quota) / int(period)))
    return cores


def available_memory() -> int:
    available: int = psutil.virtual_memory().available
    with suppress(OSError, ValueError):
        available = min(available, int((_CGROUP / "memory.max").read_text()))
    return available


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
