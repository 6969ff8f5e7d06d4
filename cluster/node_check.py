"""Asks each node of a Ray cluster for its versions and free resources, and whether it reaches Redis."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

from qarena.actors.failures import last_line

PACKAGES = ("qarena", "ray", "numba", "numpy", "redis")
_ANSWER_SECONDS = 60


@dataclass
class NodeInfo:
    name: str
    cpus: float
    versions: dict[str, str | None]
    free_memory: int
    free_disk: int
    """The free bytes of the disk on which Ray keeps its logs."""
    redis_problem: str | None


def make_probe(url: str | None) -> Callable[[], dict[str, Any]]:
    """The probe is a closure that imports for itself, so Ray sends it whole and it runs where qarena is missing."""
    packages = PACKAGES

    def probe() -> dict[str, Any]:
        import importlib.metadata
        import platform
        import shutil
        import tempfile

        import ray

        versions: dict[str, str | None] = {"Python": ".".join(platform.python_version_tuple()[:2])}
        for package in packages:
            try:
                versions[package] = importlib.metadata.version(package)
            except importlib.metadata.PackageNotFoundError:
                versions[package] = None
        problem = None
        if url and all(versions.values()):
            from qarena.store.redis.client import connect

            try:
                connect(url).close()
            except Exception as error:
                problem = str(error)
        return {
            "versions": versions,
            # Ray's estimate respects a container's limit.
            "free_memory": ray._private.utils.estimate_available_memory(),
            "free_disk": shutil.disk_usage(tempfile.gettempdir()).free,
            "redis_problem": problem,
        }

    return probe


def check_nodes(redis: str | None) -> Iterator[NodeInfo | str]:
    """A driver's job. It yields each node that answers, and a problem for each other one."""
    import ray
    from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

    probe = ray.remote(num_cpus=0, max_calls=1, max_retries=0)(make_probe(redis))
    nodes = [node for node in ray.nodes() if node["Alive"]]
    answers = [
        probe.options(scheduling_strategy=NodeAffinitySchedulingStrategy(node["NodeID"], soft=False)).remote()
        for node in nodes
    ]
    ray.wait(answers, num_returns=len(answers), timeout=_ANSWER_SECONDS)
    for node, answer in zip(nodes, answers, strict=True):
        name = node["NodeManagerAddress"]
        try:
            yield NodeInfo(name, node["Resources"].get("CPU", 0), **ray.get(answer, timeout=1))
        except ray.exceptions.RayError as error:
            yield f"node {name} did not answer ({last_line(error)}): check that it is up and its ports are open"
