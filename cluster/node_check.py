"""Asks each node of a Ray cluster what it has. It runs as a child process, because Ray takes over the one it is in.

Standard input is a `Request` and the last line of standard output is a `NodeCheck`, both as JSON.
"""

import os
import sys
from collections.abc import Callable
from typing import Any

from pydantic import BaseModel

from qarena.cluster.private_ray import join_ray, start_ray
from qarena.cluster.process_reaper import swept_session
from qarena.core.errors import QarenaError

PACKAGES = ("qarena", "ray", "numba", "numpy", "redis")
_ANSWER_SECONDS = 60


class Request(BaseModel):
    ray: str | None
    """None starts a private Ray, as a run on this machine would."""
    redis: str | None
    password: str | None


class Machine(BaseModel):
    name: str
    cpus: float
    versions: dict[str, str | None]
    free_memory: int
    free_disk: int
    """Where Ray keeps its logs."""
    redis_problem: str | None


class NodeCheck(BaseModel):
    machines: list[Machine] = []
    problems: list[str] = []


def make_probe(request: Request) -> Callable[[], dict[str, Any]]:
    """The probe is a closure that imports for itself, so Ray sends it whole and it runs where qarena is missing."""
    url, password, packages = request.redis, request.password, PACKAGES

    def probe() -> dict[str, Any]:
        import importlib.metadata
        import os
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
            from qarena.store.redis.urls import PASSWORD_VARIABLE

            os.environ.update({PASSWORD_VARIABLE: password} if password else {})
            try:
                connect(url).close()
            except Exception as error:
                problem = str(error)
        return {
            "versions": versions,
            # Ray's figures heed a container's limit.
            "free_memory": ray._private.utils.estimate_available_memory(),
            "free_disk": shutil.disk_usage(tempfile.gettempdir()).free,
            "redis_problem": problem,
        }

    return probe


def _survey(request: Request) -> NodeCheck:
    import ray
    from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

    probe = ray.remote(num_cpus=0, max_calls=1, max_retries=0)(make_probe(request))
    nodes = [node for node in ray.nodes() if node["Alive"]]
    answers = [
        probe.options(scheduling_strategy=NodeAffinitySchedulingStrategy(node["NodeID"], soft=False)).remote()
        for node in nodes
    ]
    ray.wait(answers, num_returns=len(answers), timeout=_ANSWER_SECONDS)
    survey = NodeCheck()
    for node, answer in zip(nodes, answers, strict=True):
        name = node["NodeManagerAddress"]
        try:
            facts = ray.get(answer, timeout=1)
        except ray.exceptions.RayError as error:
            cause = str(error).strip().splitlines()[-1]
            survey.problems.append(f"node {name} did not answer ({cause}): check that it is up and its ports are open")
        else:
            survey.machines.append(Machine(name=name, cpus=node["Resources"].get("CPU", 0), **facts))
    return survey


def _main() -> None:
    request = Request.model_validate_json(sys.stdin.read())
    with swept_session() as scratch:
        try:
            if request.ray:
                join_ray(request.ray)
            else:
                start_ray(scratch, cpus=os.cpu_count() or 1)
        except QarenaError as error:
            survey = NodeCheck(problems=[str(error)])
        else:
            survey = _survey(request)
            sys.modules["ray"].shutdown()
        print(f"\n{survey.model_dump_json()}", flush=True)


if __name__ == "__main__":
    _main()
