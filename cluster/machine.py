"""What a job takes of this machine's memory."""

from collections.abc import Mapping

from qarena.actors.placement import Demand, SlotPlan
from qarena.runs.memory_needs import MemoryNeeds, usable_memory

_SERVICES_BYTES = 700 * 2**20
"""The memory of Ray's own processes, the coordinator and the command itself."""


def checked_memory(demands: Mapping[str, Demand], plan: SlotPlan, *, in_process: bool) -> MemoryNeeds:
    """Refuses a job that cannot fit."""
    # Redis, and the coordinator while it evaluates, hold the part of a table that is in use.
    shared = sum(demand.table_bytes // 2 for demand in demands.values()) + (0 if in_process else _SERVICES_BYTES)
    each = {name: demand.table_bytes if in_process else demand.memory for name, demand in demands.items()}
    needs = MemoryNeeds(usable=usable_memory(), shared=shared, per_worker=each)
    needs.check({name: len(slots) for name, slots in plan.items()})
    return needs
