"""A driver's job for a sweep. It hands every run to Ray at once, and Ray starts each when there is room."""

import math
import signal
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any

from qarena.actors.failures import last_line
from qarena.actors.placement import PROCESS_BYTES
from qarena.cluster.driver import POLL_SECONDS, STARTED, this_node
from qarena.cluster.sweep_member import QueuedRun, SweepSession, train_as_task
from qarena.core.errors import QarenaError
from qarena.runs.sweep_members import member_status
from qarena.store.disk.sweeps import SweepMember

_RETRIES = 3


def train_queue(session: SweepSession, queue: Sequence[QueuedRun], private: bool) -> Iterator[SweepMember | str]:
    """Yields `STARTED`, and then each run as it ends."""
    import ray

    signal.signal(signal.SIGTERM, lambda *_: session.sweep.request_stop())
    room = ray.cluster_resources() if private else None
    calls = {call: (run, group) for run in queue for call, group in [_submit(session, run, room)]}
    yield STARTED
    while calls:
        ready, _ = ray.wait(list(calls), timeout=POLL_SECONDS)
        for call in ready:
            run, group = calls.pop(call)
            if group:
                ray.util.remove_placement_group(group)
            if error := _error_of(call):
                session.sweep.note_error(session.id, run.planned.member.name, error)
            yield run.planned.member
        # The runs that are still waiting for room end with this process.
        if not ready and session.stopping and not any(_has_begun(session, run) for run, _ in calls.values()):
            break


def _submit(session: SweepSession, run: QueuedRun, room: dict[str, float] | None) -> tuple[Any, Any]:
    """Returns the run's task and any placement group. `room` is all that a private Ray has, and None on a cluster."""
    import ray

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
    options = task.options(num_cpus=0, memory=None if room else PROCESS_BYTES, scheduling_strategy=this_node())
    return options.remote(session, run, group, group.ready()), group


def _error_of(call: Any) -> str | None:
    import ray

    try:
        return ray.get(call)
    except ray.exceptions.WorkerCrashedError:
        return f"its process died {_RETRIES + 1} times"
    except ray.exceptions.RayError as error:
        return last_line(error)


def _has_begun(session: SweepSession, run: QueuedRun) -> bool:
    """Such a run sees the request to stop by itself, and is waited for."""
    with suppress(QarenaError):
        folder = session.sweep.run(run.planned.member)
        return folder.exists() and ((status := member_status(folder)) is None or status.active)
    return False
