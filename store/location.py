"""Finds a run: its folder, its Redis, or both."""

import logging
import os
from dataclasses import dataclass, field
from functools import lru_cache

from qarena.core.errors import InputError, QarenaError, unknown
from qarena.store.disk.runs import RunFolder, Runs
from qarena.store.errors import DataLost, NewerFormat, Unreachable
from qarena.store.redis.client import connect
from qarena.store.redis.passwords import remember_password, with_remembered_password
from qarena.store.redis.run_record import RecordState, RunRecord, runs_on
from qarena.store.redis.urls import without_password

_NOTE = "redis"
_PATIENCE_SECONDS = 5
_PATIENCE_BESIDE_FOLDER = 0.5
"""This is short, because a private Redis ends with its run, and then the folder has the answer."""

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Location:
    """At least one of `folder` and `record` is there. It describes one moment."""

    name: str
    folder: RunFolder | None
    record: RunRecord | None
    """It is set if a Redis answers and holds this very run, whether or not it is still training."""
    redis: str | None = field(default=None, repr=False)
    """The URL as the user gave it, if at all."""

    def again(self) -> "Location":
        """The same run as it is now, on a connection of its own."""
        return locate_folder(self.folder, self.redis) if self.folder else _on_redis(self.name, self.redis or "")

    def training(self) -> bool:
        try:
            recorded = self.record.read() if self.record else None
        except Unreachable:
            return False
        return recorded is not None and recorded.alive

    def warn_of_fallback(self, error: QarenaError) -> None:
        """Says that the folder is being read because of `error` from Redis."""
        _warn_of_fallback(self.name, self.record.server.address if self.record else "", error)

    def tasks(self) -> tuple[str, ...]:
        if self.folder:
            return self.folder.manifest.tasks
        recorded = self.record.read() if self.record else None
        return recorded.tasks if recorded else ()

    def task_spec(self, task: str) -> str:
        source = self.folder or self.record
        assert source
        return source.task_spec(task)

    def close(self) -> None:
        if self.record:
            self.record.server.close()


def note_redis(folder: RunFolder, url: str) -> None:
    """Tells readers of the folder which Redis the run uses. The password is left out."""
    remember_password(url)
    folder.write(_NOTE, {"url": without_password(url)})


def forget_redis(folder: RunFolder) -> None:
    folder.delete(_NOTE)


def locate(
    run: str | os.PathLike[str], runs: str | os.PathLike[str] | None = None, redis: str | None = None
) -> Location:
    """`run` is a name or a path. With `redis`, the run needs no folder on this machine."""
    try:
        folder = Runs(runs).find(run)
    except InputError:
        if not redis:
            raise
        return _on_redis(os.fspath(run), redis)
    return locate_folder(folder, redis)


def locate_folder(folder: RunFolder, redis: str | None = None) -> Location:
    """Tries `redis`, which must answer, then the server that the folder names, which need not."""
    if folder.is_copy():  # Whatever Redis holds under its id is its original's.
        return Location(folder.name, folder, None, redis)
    record = _record_of(folder, redis) if redis else None
    if redis and record:
        remember_password(redis)
    noted = (folder.read(_NOTE) or {}).get("url")
    if record is None and noted and noted != without_password(redis or ""):
        try:
            record = _record_of(folder, with_remembered_password(noted))
        except NewerFormat:
            raise
        except QarenaError as error:
            _warn_of_fallback(folder.name, noted, error)
    return Location(folder.name, folder, record, redis)


def is_copy(folder: RunFolder, recorded: RecordState | None) -> bool:
    """Two folders may both look like the original after a move. Then it is the one that the run's Redis has seen."""
    seen = recorded and recorded.id == folder.manifest.id and (recorded.status or {}).get("folder")
    return folder.is_copy(*([seen] if seen else []))


def _record_of(folder: RunFolder, url: str) -> RunRecord | None:
    record = RunRecord(connect(url, patience=_PATIENCE_BESIDE_FOLDER), folder.manifest.name)
    recorded = record.read()
    if recorded and recorded.id == folder.manifest.id and not is_copy(folder, recorded):
        return record
    if recorded:
        _warn_once(f"the run {record.run} on {record.server.address} is not the one in {folder}, which is read instead")
    record.server.close()
    return None


def _on_redis(name: str, url: str) -> Location:
    record = RunRecord(connect(url, patience=_PATIENCE_SECONDS), name)
    if record.read() is None:
        raise unknown("run", name, runs_on(record.server))
    return Location(name, None, record, url)


def _warn_of_fallback(run: str, address: str, error: QarenaError) -> None:
    if isinstance(error, DataLost) or not address.startswith("unix:"):  # A private server ends with its run.
        _warn_once(f"{error}; reading what run {run} has saved instead")


@lru_cache(maxsize=256)
def _warn_once(message: str) -> None:
    """A long-lived reader looks for the run repeatedly, and would otherwise repeat its warnings."""
    _log.warning(message)
