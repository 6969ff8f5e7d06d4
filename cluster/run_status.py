"""Reads how a run stands, from its Redis and its folder, and notices when it has died without a word."""

import time
from contextlib import suppress

from pydantic import ValidationError

from qarena.actors.status import RunStatus, TaskStatus
from qarena.core.errors import InputError, QarenaError
from qarena.store.disk.checkpoints import Checkpoint
from qarena.store.disk.runs import RunFolder
from qarena.store.errors import Damaged, Unreachable
from qarena.store.location import Location
from qarena.store.redis.run_record import RecordState
from qarena.store.redis.table import Table, TableState

_SILENCE_SECONDS = 60
"""With no process and no lease to go by, a status file older than this belongs to a lost run."""


def read_status(location: Location) -> RunStatus:
    recorded = _recorded(location)
    status = _newest(location, recorded)
    if not status.active or _alive(status, recorded):
        return status
    status = _newest(location, _recorded(location))  # it may have ended well since the first look
    if not status.active:
        return status
    lost = status.ended("lost")
    lost.tasks = {name: _survivor(location, name, task) for name, task in lost.tasks.items()}
    return lost


def filed_status(folder: RunFolder) -> RunStatus:
    """What the folder last heard. Without a readable status, that is a run which nobody has been seen to end."""
    with suppress(Damaged, ValidationError):
        return RunStatus.model_validate(folder.read("status"))
    tasks = {name: TaskStatus() for name in folder.manifest.tasks}
    return RunStatus(run=folder.name, tasks=tasks, folder=str(folder), session="", updated_at=0)


def mark_failed(folder: RunFolder, session: str, error: str) -> None:
    """For a session whose coordinator cannot say so itself."""
    status = filed_status(folder)
    if status.active and status.session == session:
        folder.write("status", status.ended("failed", error).to_json())


def _recorded(location: Location) -> RecordState | None:
    try:
        return location.record.read() if location.record else None
    except Unreachable:
        if location.folder is None:
            raise
        return None


def _newest(location: Location, recorded: RecordState | None) -> RunStatus:
    live = RunStatus.model_validate(recorded.status) if recorded and recorded.status else None
    if location.folder is None:
        if live is None:
            raise InputError(f"Redis holds no status of run {location.name}: try again, or read it beside its folder")
        return live
    filed = filed_status(location.folder)
    if live and (filed.active if live.session == filed.session else live.updated_at > filed.updated_at):
        filed = live
    return filed.model_copy(update={"run": location.name, "folder": str(location.folder)})


def _alive(status: RunStatus, recorded: RecordState | None) -> bool:
    if status.owner and (alive := status.owner.alive()) is not None:
        return alive
    if recorded and recorded.status and recorded.status["session"] == status.session:
        return recorded.alive
    return time.time() - status.updated_at < _SILENCE_SECONDS


def _survivor(location: Location, name: str, task: TaskStatus) -> TaskStatus:
    """A lost task's counters as a resume would find them: in Redis if it is still there, or else on disk."""
    with suppress(QarenaError):
        if location.record:
            return _counted(task, Table(location.record.server, location.record.run, name, ()).state())
    with suppress(QarenaError):
        if location.folder:
            if (checkpoint := location.folder.checkpoints(name).latest(verify=False)) is None:
                return TaskStatus(state="lost", budget=task.budget)
            with checkpoint:
                return _counted(task, checkpoint).model_copy(update={"checkpoint": checkpoint.number})
    return task


def _counted(task: TaskStatus, kept: TableState | Checkpoint) -> TaskStatus:
    stats = kept.stats
    counters = {"episodes": stats.episodes, "moves": stats.moves, "counts": dict(stats.counts), "rows": kept.rows}
    progress = min(task.budget.share_used(kept.seconds, stats.episodes), 1) if task.budget else 0
    return task.model_copy(update=counters | {"seconds": kept.seconds, "progress": progress})
