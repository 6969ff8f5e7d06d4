"""Refuses a job that does not fit in this machine's memory."""

from collections.abc import Mapping

from qarena.actors.placement import Demand, SlotPlan
from qarena.core.errors import InputError
from qarena.core.machine import available_memory

_SERVICES_BYTES = 700 * 2**20
"""The memory of Ray's own processes, the coordinator and the command itself."""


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
