"""Workers as Ray actors. They belong to the coordinator that made them, so Ray ends them if it dies."""

import time
from collections.abc import Sequence
from typing import Any

import ray
from ray._private.state import available_resources_per_node
from ray.exceptions import ActorUnschedulableError, OutOfMemoryError, RayActorError, RayError
from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy, PlacementGroupSchedulingStrategy

from qarena.actors.failures import WorkerDied, last_line
from qarena.actors.hosts import Handle
from qarena.actors.messages import WorkerCommand, WorkerConfig, WorkerReport
from qarena.actors.placement import Node, Slot

_SURVEY_SECONDS = 1.0
_PLACING_SECONDS = 5.0
"""A worker that is being placed already holds its resources, and would seem to be waiting for them."""


class RayHost:
    def __init__(self, worker_actor: type, redis: str) -> None:
        self._redis = redis
        self._actor: Any = ray.remote(worker_actor)
        self._nodes: list[Node] = []
        self._free: dict[str, dict[str, float]] = {}
        self._nodes_until = self._free_until = 0.0

    def nodes(self) -> Sequence[Node]:
        if time.monotonic() >= self._nodes_until:
            self._nodes_until = time.monotonic() + _SURVEY_SECONDS
            alive = [node for node in ray.nodes() if node["Alive"]]
            self._nodes = [Node(node["NodeID"], node["Resources"].get("CPU", 0)) for node in alive]
        return self._nodes

    def start(self, task: str, config: WorkerConfig, slot: Slot, command: WorkerCommand) -> Handle:
        return _ActorHandle(self._actor.options(**self._options(slot)).remote(config, self._redis, command), slot, self)

    def _options(self, slot: Slot) -> dict[str, Any]:
        strategy = NodeAffinitySchedulingStrategy(slot.node, soft=False) if slot.node else "SPREAD"
        return {"num_cpus": slot.cpus, "memory": slot.memory, "scheduling_strategy": strategy}

    def shortage(self, slot: Slot) -> str | None:
        if time.monotonic() >= self._free_until:
            self._free_until, self._free = time.monotonic() + _SURVEY_SECONDS, available_resources_per_node()
        rooms = [
            (free.get("CPU", 0), free.get("memory", 0))
            for node, free in self._free.items()
            if slot.node in (None, node)
        ]
        if any(cpus >= slot.cpus and memory >= slot.memory for cpus, memory in rooms):
            return None
        cpus, memory = max(rooms, default=(0, 0))
        return (
            f"it needs {slot.cpus:g} CPU and {slot.memory / 1e9:.1f} GB, "
            f"but {'its' if slot.node else 'the freest'} node has {cpus:g} CPU and {memory / 1e9:.1f} GB to spare"
        )


class PlacementGroupHost(RayHost):
    """Each worker takes one bundle of a placement group. Any beyond those is pending."""

    def __init__(self, worker_actor: type, redis: str, group: Any) -> None:
        super().__init__(worker_actor, redis)
        self._group = group

    def _options(self, slot: Slot) -> dict[str, Any]:
        bundle, strategy = self._group.bundle_specs[0], PlacementGroupSchedulingStrategy(self._group)
        return {"num_cpus": bundle["CPU"], "memory": bundle["memory"], "scheduling_strategy": strategy}

    def shortage(self, slot: Slot) -> None:
        return None


class _ActorHandle:
    def __init__(self, actor: Any, slot: Slot, host: RayHost) -> None:
        self._actor, self._slot, self._host = actor, slot, host
        self._created = time.monotonic()
        self._call: Any = None
        self._address: str | None = None

    def poll(self, command: WorkerCommand) -> WorkerReport | None:
        report = None
        if self._call:
            if not ray.wait([self._call], timeout=0)[0]:
                return None
            try:
                report = ray.get(self._call)
                self._address = report.node
            except RayError as error:
                living = {node["NodeManagerAddress"] for node in ray.nodes() if node["Alive"]}
                raise WorkerDied(_cause(error, self._address in {None, *living})) from None
        self._call = self._actor.steer.remote(command)
        return report

    def obstacle(self) -> str | None:
        return self._host.shortage(self._slot) if time.monotonic() - self._created > _PLACING_SECONDS else None

    def kill(self) -> None:
        ray.kill(self._actor)


def _cause(error: RayError, node_lives: bool) -> str:
    if isinstance(error, RayActorError) and error.actor_init_failed:
        return last_line(error)
    if isinstance(error, OutOfMemoryError):
        return "Ray ended it because its node was low on memory"
    return "its process ended" if node_lives and not isinstance(error, ActorUnschedulableError) else "its node is gone"
