"""Finds a run: its folder, its Redis, or both."""

import logging
import os
from dataclasses import dataclass

from qarena.core.errors import InputError, QarenaError, unknown
from qarena.store.connection import connect
from qarena.store.errors import NewerFormat
from qarena.store.records import RunRecord, runs_on
from qarena.store.runs import RunFolder, Runs
from qarena.store.urls import without_password

_NOTE = "redis"
_PATIENCE_SECONDS = 5

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Location:
    """At least one of `folder` and `record` is there. It describes one moment: locate again after a resume."""

    name: str
    folder: RunFolder | None
    record: RunRecord | None
    """Set if a Redis answers and holds this very run, whether or not it is still training."""

    def tasks(self) -> tuple[str, ...]:
        if self.folder:
            return self.folder.manifest.tasks
        standing = self.record.read() if self.record else None
        return standing.tasks if standing else ()

    def task_spec(self, task: str) -> str:
        source = self.folder or self.record
        assert source
        return source.task_spec(task)

    def close(self) -> None:
        if self.record:
            self.record.server.close()


def note_redis(folder: RunFolder, url: str) -> None:
    """Tells readers of the folder which Redis the run uses. The password is left out."""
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
    if redis:
        return Location(folder.name, folder, _record_of(folder, redis))
    url = (folder.read(_NOTE) or {}).get("url", "")
    try:
        return Location(folder.name, folder, _record_of(folder, url) if url else None)
    except NewerFormat:
        raise
    except QarenaError as error:
        if not url.startswith("unix:"):  # a private server ends with its run, which is no news
            _log.warning("%s; reading what run %s has saved instead", error, folder.name)
        return Location(folder.name, folder, None)


def _record_of(folder: RunFolder, url: str) -> RunRecord | None:
    record = RunRecord(connect(url, patience=_PATIENCE_SECONDS), folder.manifest.name)
    standing = record.read()
    if standing and standing.id == folder.manifest.id:
        return record
    if standing:
        _log.warning(
            "the run %s on %s is not the one in %s, which is read instead", record.run, record.server.address, folder
        )
    record.server.close()
    return None


def _on_redis(name: str, url: str) -> Location:
    record = RunRecord(connect(url, patience=_PATIENCE_SECONDS), name)
    if record.read() is None:
        raise unknown("run", name, runs_on(record.server))
    return Location(name, None, record)
