"""Reads a run's status from its Redis and its folder, and detects a run that died without recording its end."""

import time
from contextlib import suppress

from pydantic import ValidationError

from qarena.core.errors import InputError, QarenaError
from qarena.runs.status import RunStatus, TaskStatus, newer_status
from qarena.store.disk.checkpoints import Checkpoint
from qarena.store.disk.runs import RunFolder
from qarena.store.errors import Damaged, Unreachable
from qarena.store.location import Location
from qarena.store.redis.run_record import RecordState
from qarena.store.redis.table import Table, TableState

_SILENCE_SECONDS = 60
"""With no process and no lease to go by, a status file older than this belongs to a lost run."""


def read_status(location: Location, *, needs_redis: bool = False) -> RunStatus:
    """Unless it `needs_redis`, the folder's status stands in while Redis does not answer, though it may be older."""
    recorded = _recorded(location, needs_redis)
    status = _newest(location, recorded)
    if not status.active or _alive(status, recorded):
        return status
    status = _newest(location, _recorded(location, needs_redis))  # It may have ended normally since the first read.
    if not status.active:
        return status
    lost = status.ended("lost")
    lost.tasks = {name: _recoverable(location, name, task) for name, task in lost.tasks.items()}
    return lost


def stored_status(folder: RunFolder) -> RunStatus:
    """The status in the run's folder.

    If that cannot be read, or is of a session that writes elsewhere, the run counts as one whose end is not recorded.
    """
    with suppress(Damaged, ValidationError):
        status = RunStatus.model_validate(folder.read("status"))
        if status.active and (folder.is_copy() or _has_left(folder, status)):
            return status.model_copy(update={"session": "", "owner": None, "updated_at": 0})
        return status
    tasks = {name: TaskStatus() for name in folder.manifest.tasks}
    return RunStatus(run=folder.name, tasks=tasks, folder=str(folder), session="", updated_at=0)


def _has_left(folder: RunFolder, status: RunStatus) -> bool:
    """Whether the folder has been moved away from under a session on this machine."""
    if status.folder == str(folder) or "://" in status.folder or not (status.owner and status.owner.alive()):
        return False
    return not RunFolder.at(status.folder).holds(folder.manifest.id)


def mark_failed(folder: RunFolder, session: str, error: str) -> None:
    """Records the failure of a session whose coordinator cannot do so itself."""
    status = stored_status(folder)
    if status.active and status.session == session:
        folder.write("status", status.ended("failed", error).to_json())


def _recorded(location: Location, needed: bool) -> RecordState | None:
    try:
        return location.record.read() if location.record else None
    except Unreachable:
        if needed or location.folder is None:
            raise
        return None


def _newest(location: Location, recorded: RecordState | None) -> RunStatus:
    heartbeat = recorded and recorded.status
    if location.folder is None:
        if not heartbeat:
            raise InputError(f"Redis holds no status of run {location.name}: try again, or read it beside its folder")
        return RunStatus.model_validate(heartbeat)
    status = newer_status(stored_status(location.folder), heartbeat)
    return status.model_copy(update={"run": location.name, "folder": str(location.folder)})


def _alive(status: RunStatus, recorded: RecordState | None) -> bool:
    if status.owner and (alive := status.owner.alive()) is not None:
        return alive
    if recorded and recorded.status and recorded.status["session"] == status.session:
        return recorded.alive
    return abs(time.time() - status.updated_at) < _SILENCE_SECONDS  # The clock may have been set back.


def _recoverable(location: Location, name: str, task: TaskStatus) -> TaskStatus:
    """Reads a lost task's counters where a resume would: in Redis if it is still there, or else on disk."""
    with suppress(QarenaError):
        if location.record:
            return _with_counters(task, Table(location.record.server, location.record.run, name, ()).state())
    with suppress(QarenaError):
        if location.folder:
            if (checkpoint := location.folder.checkpoints(name).latest(verify=False)) is None:
                return TaskStatus(state="lost", budget=task.budget)
            with checkpoint:
                return _with_counters(task, checkpoint).model_copy(update={"checkpoint": checkpoint.number})
    return task


def _with_counters(task: TaskStatus, kept: TableState | Checkpoint) -> TaskStatus:
    stats = kept.stats
    counters = {"episodes": stats.episodes, "moves": stats.moves, "counts": stats.totals, "rows": kept.rows}
    progress = min(task.budget.share_used(kept.seconds, stats.episodes), 1) if task.budget else 0
    return task.model_copy(update=counters | {"seconds": kept.seconds, "progress": progress})
