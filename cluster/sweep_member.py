"""Takes one run of a sweep to its end, as a Ray task or in the caller's process."""

import gc
import os
from contextlib import closing, suppress
from dataclasses import dataclass, field
from typing import Any

from qarena.actors.failures import as_qarena_error
from qarena.cluster.foreground import RunFailed, follow
from qarena.cluster.launch import Placement, Reservation, Session
from qarena.core.errors import QarenaError
from qarena.runs.job import TaskSettings
from qarena.runs.sweep_members import departure, is_half_made, member_status
from qarena.runs.sweep_plan import PlannedRun
from qarena.store.disk.runs import RunFolder
from qarena.store.disk.sweeps import SweepFolder
from qarena.store.location import forget_redis, locate_folder


@dataclass(frozen=True)
class SweepSession:
    """One call of `sweep`, as its driver and its runs see it."""

    folder: str
    id: str
    redis: str | None = field(repr=False)
    environment: dict[str, str] = field(repr=False)
    """These are the launcher's variables that a run needs, which Ray does not pass to tasks on a cluster."""

    @property
    def sweep(self) -> SweepFolder:
        return SweepFolder.at(self.folder)

    @property
    def stopping(self) -> bool:
        """It is also true once the folder has gone, or belongs to another session."""
        return self.sweep.read("stop") == self.id or self.sweep.session()["id"] != self.id


@dataclass(frozen=True)
class QueuedRun:
    planned: PlannedRun
    last_session: str | None
    """This is the run's session from before it was queued. A failure of any other is a failure in this sweep."""
    workers: int
    threads: int
    memory: int
    """These two are for each worker."""


def train_as_task(session: SweepSession, run: QueuedRun, group: Any, *_ready: object) -> str | None:
    """Ray calls it again if its process dies, and the run then resumes.

    With a placement `group` the workers are actors in it, and Ray starts the task once `_ready` says that it has room.
    Without one, the only worker is a thread of this process.
    """
    from qarena.actors.ray_actors import WorkerActor
    from qarena.actors.ray_host import PlacementGroupHost

    assert session.redis
    os.environ.update(session.environment)
    if session.stopping or _has_failed(session, run):
        return None
    host = PlacementGroupHost(WorkerActor, session.redis, group) if group else None
    error = train_here(session, run, Reservation(run.workers * run.threads, host))
    if _has_failed(session, run):  # Rules that hang keep their thread, so this process must take no other run.
        os._exit(1)
    gc.collect()  # The next run needs this one's memory.
    return error


def _has_failed(session: SweepSession, run: QueuedRun) -> bool:
    status = member_status(session.sweep.run(run.planned.member))
    return status is not None and status.state == "failed" and status.session != run.last_session


def train_here(session: SweepSession, run: QueuedRun, reservation: Reservation | None = None) -> str | None:
    """Returns the error of a run that could not start. Ctrl-C stops the run, and is raised."""
    member, folder = run.planned.member, session.sweep.run(run.planned.member)
    try:
        if is_half_made(member, folder):
            folder.root.delete_folder()
        if reason := departure(member, folder) or run.planned.edit_since():
            return reason
        with closing(Session(Placement(session.redis, in_process=True), reservation)) as started:
            if not folder.exists():
                started.train(run.planned.job, session.sweep.runs, folder.name)
            elif not started.resume(folder, TaskSettings()):
                return None
            with suppress(RunFailed):
                follow(started, lambda status: started.request_stop() if status.active and session.stopping else None)
        _free_redis(folder, session.redis)
    except Exception as error:
        return str(as_qarena_error(error))
    return None


def _free_redis(folder: RunFolder, redis: str | None) -> None:
    """The tables of all runs would fill Redis. A failed run's stays, since it may hold more than its checkpoint."""
    with suppress(QarenaError), closing(locate_folder(folder, redis)) as location:
        status = member_status(folder)
        if location.record and status and status.state != "failed":
            forget_redis(folder)
            location.record.remove()
