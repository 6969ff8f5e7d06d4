"""Reads how a run stands, from its Redis and its folder, and notices when it has died without a word."""

import time
from contextlib import suppress

from pydantic import ValidationError

from qarena.actors.status import RunStatus, TaskStatus
from qarena.core.errors import InputError, QarenaError
from qarena.store.checkpoints import Checkpoint
from qarena.store.errors import Damaged, Unreachable
from qarena.store.location import Location
from qarena.store.records import Standing
from qarena.store.runs import RunFolder
from qarena.store.table import Table, TableState

_SILENCE_SECONDS = 60
"""With no process and no lease to go by, a status file older than this belongs to a lost run."""


def read_status(location: Location) -> RunStatus:
    standing = _standing(location)
    status = _newest(location, standing)
    if not status.active or _alive(status, standing):
        return status
    status = _newest(location, _standing(location))  # it may have ended well since the first look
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


def _standing(location: Location) -> Standing | None:
    try:
        return location.record.read() if location.record else None
    except Unreachable:
        if location.folder is None:
            raise
        return None


def _newest(location: Location, standing: Standing | None) -> RunStatus:
    live = RunStatus.model_validate(standing.status) if standing and standing.status else None
    if location.folder is None:
        if live is None:
            raise InputError(f"Redis holds no status of run {location.name}: try again, or read it beside its folder")
        return live
    filed = filed_status(location.folder)
    if live and (filed.active if live.session == filed.session else live.updated_at > filed.updated_at):
        filed = live
    return filed.model_copy(update={"run": location.name, "folder": str(location.folder)})


def _alive(status: RunStatus, standing: Standing | None) -> bool:
    if status.owner and (alive := status.owner.alive()) is not None:
        return alive
    if standing and standing.status and standing.status["session"] == status.session:
        return standing.alive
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
    tally = kept.tally
    counters = {"episodes": tally.episodes, "moves": tally.moves, "counts": dict(tally.counts), "rows": kept.rows}
    progress = min(task.budget.share_used(kept.seconds, tally.episodes), 1) if task.budget else 0
    return task.model_copy(update=counters | {"seconds": kept.seconds, "progress": progress})
