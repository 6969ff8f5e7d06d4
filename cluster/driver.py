"""The child process behind a run. It starts or joins Redis and Ray, and starts the coordinator. The messages are:

driver    the URL of the private Redis, or None if the run has another
launcher  the `SessionConfig`, and the number of actors to prepare processes for
driver    `STARTED`, when the coordinator has found the run
driver    the last status as JSON, or None if the run goes on by itself on a cluster
"""

import signal
import threading
from contextlib import suppress
from typing import Any

from qarena.actors.failures import as_qarena_error
from qarena.actors.messages import SessionConfig
from qarena.cluster.child_process import Parent
from qarena.cluster.private_ray import join_ray, start_ray
from qarena.cluster.private_redis import PrivateRedis
from qarena.core.errors import QarenaError

STARTED = "started"
_COORDINATOR_RESTARTS = 1000


def drive(parent: Parent, private_redis: bool, ray: str | None, detach: bool) -> dict[str, Any] | None:
    redis = PrivateRedis(parent.scratch) if private_redis else None
    parent.send(redis and redis.url)
    config, actors = parent.connection.recv()
    if not detach:
        parent.exit_on_disconnect()
    try:
        if ray:
            join_ray(ray)
        else:
            start_ray(parent.scratch, cpus=actors, preload=["qarena.actors.worker"])
        return _supervise(parent, config, redis, leave=bool(detach and ray))
    except Exception as error:
        _record_failure(config, error)
        raise


def _supervise(parent: Parent, config: SessionConfig, redis: PrivateRedis | None, leave: bool) -> dict[str, Any] | None:
    """Keeps the private Redis alive while the coordinator runs, and turns SIGTERM into a request to stop."""
    import ray

    def result_of(call: Any) -> Any:
        while not ray.wait([call], timeout=0.5)[0]:
            if redis:
                redis.revive()
            if terminated.is_set():
                with suppress(QarenaError):
                    _request_stop(config)
                    terminated.clear()
        try:
            return ray.get(call)
        except ray.exceptions.RayError as error:
            raise QarenaError(f"Ray has lost the coordinator: {str(error).strip().splitlines()[-1]}") from None

    terminated = threading.Event()
    signal.signal(signal.SIGTERM, lambda *_: terminated.set())
    coordinator = _start_coordinator(config, leave)
    if result_of(coordinator.started.remote()):
        parent.send(STARTED)
        if leave:
            return None
    outcome = result_of(coordinator.outcome.remote())
    if "error" in outcome:
        raise QarenaError(outcome["error"])
    return outcome["status"]


def _start_coordinator(config: SessionConfig, detached: bool) -> Any:
    import ray
    from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

    from qarena.actors.ray_actors import CoordinatorActor

    # It writes the checkpoints, so it stays on the node that has the run's folder, unless that is a URL.
    here = NodeAffinitySchedulingStrategy(ray.get_runtime_context().get_node_id(), soft="://" in config.folder)
    actor: Any = ray.remote(CoordinatorActor)
    return actor.options(
        name=f"coordinator-{config.session}",
        lifetime="detached" if detached else None,
        num_cpus=0,
        max_restarts=_COORDINATOR_RESTARTS,
        max_task_retries=-1,
        scheduling_strategy=here,
    ).remote(config, detached)


def _request_stop(config: SessionConfig) -> None:
    from qarena.store.disk.runs import RunFolder
    from qarena.store.redis.client import connect
    from qarena.store.redis.run_record import RunRecord

    RunRecord(connect(config.redis), RunFolder.at(config.folder).manifest.name).request_stop()


def _record_failure(config: SessionConfig, error: Exception) -> None:
    from qarena.runs.run_status import mark_failed
    from qarena.store.disk.runs import RunFolder

    with suppress(QarenaError):
        mark_failed(RunFolder.at(config.folder), config.session, str(as_qarena_error(error)))
