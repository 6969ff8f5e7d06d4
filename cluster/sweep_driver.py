"""The child process behind a sweep. It hands every run to Ray at once, and Ray starts each when there is room.

launcher  the `SweepSession` and the runs
driver    `STARTED`, then a list with the name of each run as it ends, and at last None
"""

import math
import signal
from collections.abc import Sequence
from contextlib import closing, suppress
from dataclasses import replace
from typing import Any

from qarena.actors.placement import PROCESS_BYTES
from qarena.cluster.child_process import Parent
from qarena.cluster.driver import STARTED
from qarena.cluster.private_ray import join_ray, start_ray
from qarena.cluster.private_redis import PrivateRedis
from qarena.cluster.sweep_member import QueuedRun, SweepSession, train_as_task
from qarena.core.errors import QarenaError
from qarena.core.machine import usable_cores
from qarena.runs.sweep_results import member_status
from qarena.store.location import locate_folder

_RETRIES = 3


def drive_sweep(parent: Parent, address: str | None, detach: bool) -> None:
    session, queue = parent.connection.recv()
    if not detach:
        parent.exit_on_disconnect()
    redis = None if session.redis else PrivateRedis(parent.scratch)
    session = replace(session, redis=redis.url) if redis else session
    if address:
        join_ray(address)
    else:
        start_ray(parent.scratch, cpus=usable_cores(), preload=[train_as_task.__module__])
    import ray

    signal.signal(signal.SIGTERM, lambda *_: session.sweep.request_stop())
    room = None if address else ray.cluster_resources()
    calls = {call: (run, group) for run in queue for call, group in [_submit(session, run, room)]}
    parent.send(STARTED)
    while calls:
        ready, _ = ray.wait(list(calls), timeout=0.5)
        for call in ready:
            run, group = calls.pop(call)
            if group:
                ray.util.remove_placement_group(group)
            if error := _error_of(call):
                session.sweep.note_error(run.planned.member.name, error)
            parent.send([run.planned.member.name])
        if redis:
            redis.revive()
        # The runs that are still waiting for room end with this process.
        if not ready and session.stopping and not _stop_runs(session, [run for run, _ in calls.values()]):
            break


def _submit(session: SweepSession, run: QueuedRun, room: dict[str, float] | None) -> tuple[Any, Any]:
    """Returns the run's task and any placement group. `room` is all that a private Ray has, and None on a cluster."""
    import ray
    from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

    cpus, memory = float(run.threads), float(run.memory)
    if room:  # A run that is larger than this machine takes all of it, as it would without a sweep.
        share = min(cpus, room["CPU"] / run.workers)
        cpus = math.floor(share) or math.floor(share * 1000) / 1000  # Ray takes whole CPUs or a part of one.
        memory = min(memory, room["memory"] // run.workers)
    task: Any = ray.remote(max_retries=_RETRIES)(train_as_task)
    if room and run.workers == 1:  # It needs no process of its own, and Ray reuses one that has its kernels loaded.
        return task.options(num_cpus=cpus, memory=memory).remote(session, run, None), None
    group = ray.util.placement_group([{"CPU": cpus, "memory": memory}] * run.workers, strategy="SPREAD")
    # Its coordinator writes the checkpoints and reads the user's files, so it stays on this node.
    here = NodeAffinitySchedulingStrategy(ray.get_runtime_context().get_node_id(), soft=False)
    options = task.options(num_cpus=0, memory=None if room else PROCESS_BYTES, scheduling_strategy=here)
    return options.remote(session, run, group, group.ready()), group


def _error_of(call: Any) -> str | None:
    import ray

    try:
        return ray.get(call)
    except ray.exceptions.WorkerCrashedError:
        return f"its process died {_RETRIES + 1} times"
    except ray.exceptions.RayError as error:
        return str(error).strip().splitlines()[-1]


def _stop_runs(session: SweepSession, runs: Sequence[QueuedRun]) -> bool:
    """Asks the runs that are training to stop. Returns whether any has begun and not yet ended."""
    busy = False
    for folder in (session.sweep.run(run.planned.member) for run in runs):
        with suppress(QarenaError):
            if folder.exists() and ((status := member_status(folder)) is None or status.active):
                busy = True
                with closing(locate_folder(folder, session.redis)) as location:
                    if location.record:
                        location.record.request_stop()
    return busy
