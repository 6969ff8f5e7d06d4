"""Runs a session's coordinator, as a Ray actor or on a thread. Each way yields `STARTED`, and then the last status."""

import signal
import threading
from collections.abc import Iterator
from concurrent.futures import Future, wait
from contextlib import suppress
from typing import Any

from qarena.actors.failures import as_qarena_error, last_line
from qarena.actors.messages import SessionConfig
from qarena.cluster.driver import POLL_SECONDS, STARTED, this_node
from qarena.core.errors import QarenaError
from qarena.runs.run_status import mark_failed
from qarena.runs.status import RunStatus
from qarena.store.disk.runs import RunFolder
from qarena.store.redis.client import connect
from qarena.store.redis.run_record import RunRecord

_RESTARTS = 1000


def on_thread(outcome: Future[RunStatus]) -> Iterator[RunStatus | str | None]:
    yield STARTED
    while not wait([outcome], POLL_SECONDS).done:
        yield None
    yield outcome.result()


def as_actor(config: SessionConfig, detached: bool) -> Iterator[RunStatus | str]:
    """A driver's job. It turns SIGTERM into a request to stop, and does not wait for a `detached` coordinator."""
    import ray

    from qarena.actors.ray_actors import CoordinatorActor

    def result_of(call: Any) -> Any:
        while not ray.wait([call], timeout=POLL_SECONDS)[0]:
            if terminated.is_set():
                with suppress(QarenaError):
                    RunRecord(connect(config.redis), run).request_stop()
                    terminated.clear()
        try:
            return ray.get(call)
        except ray.exceptions.RayError as error:
            raise QarenaError(f"Ray has lost the coordinator: {last_line(error)}") from None

    run, terminated = RunFolder.at(config.folder).manifest.name, threading.Event()
    signal.signal(signal.SIGTERM, lambda *_: terminated.set())
    actor: Any = ray.remote(CoordinatorActor)
    coordinator = actor.options(
        name=f"coordinator-{config.session}",
        lifetime="detached" if detached else None,
        num_cpus=0,
        max_restarts=_RESTARTS,
        max_task_retries=-1,
        scheduling_strategy=this_node(soft="://" in config.folder),  # Any node can write checkpoints behind a URL.
    ).remote(config, detached)
    if result_of(coordinator.started.remote()):
        yield STARTED
        if detached:
            return
    if isinstance(outcome := result_of(coordinator.outcome.remote()), str):
        raise QarenaError(outcome)
    yield outcome


def record_failure(config: SessionConfig, error: Exception) -> None:
    with suppress(QarenaError):
        mark_failed(RunFolder.at(config.folder).guarded(config.run_id), config.session, str(as_qarena_error(error)))
