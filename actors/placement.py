"""How many workers each task gets, on which nodes, and with how many threads."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from qarena.learning.task import Task
from qarena.runs.job import TaskSettings

PROCESS_BYTES = 250 * 2**20
"""This is what Python, Ray and Numba take in each actor."""


@dataclass(frozen=True)
class Node:
    id: str
    cpus: float


@dataclass(frozen=True)
class Demand:
    threaded: bool
    table_bytes: int
    """This is what a replica takes from the start. An exact table starts empty."""
    divisible: bool = False
    """This says whether it falls into parts that workers can share out."""
    workers: int | None = None
    threads: int | None = None

    @classmethod
    def of(cls, task: Task, settings: TaskSettings, workers: int | None, threads: int | None) -> "Demand":
        return cls(
            threaded=task.algorithm.threaded and task.rules.definition.compiled,  # Plain Python holds the GIL.
            table_bytes=task.algorithm.memory_bytes() if task.algorithm.preallocated else 0,
            divisible=task.algorithm.divisible,
            workers=settings.workers if workers is None else workers,
            threads=threads or settings.threads,
        )

    @property
    def memory(self) -> int:
        return PROCESS_BYTES + self.table_bytes


@dataclass(frozen=True)
class Slot:
    """The room for one worker."""

    threads: int
    memory: int
    cpus: float = 0
    """Ray reserves these. On a machine of its own a run reserves none, and may have more workers than cores."""
    node: str | None = None


SlotPlan = dict[str, list[Slot]]


def plan_machine(demands: Mapping[str, Demand], cores: int, *, spread: bool = True) -> SlotPlan:
    """Plans a worker for each task. With `spread`, a lone divisible task gets one for each core."""
    usual = cores if spread and _lone_and_divisible(demands) else 1
    counts = {name: usual if demand.workers is None else demand.workers for name, demand in demands.items()}
    share = _threads_each(demands, counts, cores)
    return {name: [Slot(_threads(demand, share), demand.memory)] * counts[name] for name, demand in demands.items()}


def plan_cluster(demands: Mapping[str, Demand], nodes: Sequence[Node]) -> SlotPlan:
    """Plans a worker on each node for each task, unless its number is given: then Ray places them, or asks for nodes.

    A lone divisible task gets one for each CPU.
    """
    nodes = [node for node in nodes if node.cpus > 0]
    counts = {name: len(nodes) if demand.workers is None else demand.workers for name, demand in demands.items()}
    overall = _threads_each(demands, counts, sum(node.cpus for node in nodes))
    plan = {}
    for name, demand in demands.items():
        if demand.workers is None and nodes and _lone_and_divisible(demands):
            plan[name] = [slot for node in nodes for slot in _slots_filling(node, demand)]
        elif demand.workers is None and nodes:
            plan[name] = [_slot_on(node, demand, demands) for node in nodes]
        else:
            # With no node to run on, one waiting worker is what makes an autoscaler start the first.
            share = min([overall, *(_threads_on(node, demands) for node in nodes)])
            threads = _threads(demand, share)
            plan[name] = [Slot(threads, demand.memory, threads)] * (1 if demand.workers is None else demand.workers)
    return plan


def _lone_and_divisible(demands: Mapping[str, Demand]) -> bool:
    return [demand.divisible for demand in demands.values()] == [True]


def _slots_filling(node: Node, demand: Demand) -> list[Slot]:
    return [Slot(1, demand.memory, min(1, node.cpus), node.id)] * max(1, int(node.cpus))


def _slot_on(node: Node, demand: Demand, demands: Mapping[str, Demand]) -> Slot:
    share = _threads_on(node, demands)
    threads, all_threads = _threads(demand, share), sum(_threads(other, share) for other in demands.values())
    cpus = threads * min(1, node.cpus / all_threads)
    # Ray takes whole CPUs or a part of one.
    return Slot(threads, demand.memory, int(cpus) if cpus >= 1 else int(cpus * 100) / 100, node.id)


def _threads_on(node: Node, demands: Mapping[str, Demand]) -> int:
    return _threads_each(demands, dict.fromkeys(demands, 1), node.cpus)


def _threads_each(demands: Mapping[str, Demand], counts: Mapping[str, int], cores: float) -> int:
    """Returns the cores that exact tables leave, shared among the n-tuple workers."""
    threaded = sum(counts[name] for name, demand in demands.items() if demand.threaded)
    return max(1, int(cores - (sum(counts.values()) - threaded)) // max(threaded, 1))


def _threads(demand: Demand, share: int) -> int:
    return (demand.threads or share) if demand.threaded else 1
