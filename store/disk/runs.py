"""The runs folder, and what a run keeps in it.

NAME/run.json                        format, id, job, the tasks' names, and where the folder was
NAME/tasks/TASK.json                 each task's specification
NAME/checkpoints/TASK/000001.qck
NAME/metrics.jsonl                   and the other files of `MetricsLog`
NAME/log.jsonl                       events, and workers' errors
NAME/DOCUMENT.json                   status, champions and the like, each replaced atomically
"""

import os
import re
import secrets
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Literal

from qarena.core.errors import InputError, QarenaError, unknown
from qarena.store.disk.checkpoints import Checkpoints
from qarena.store.disk.documents import DocumentFolder
from qarena.store.disk.homes import Home
from qarena.store.disk.metrics_log import MetricsLog, as_lines, read_lines
from qarena.store.disk.storage_path import StoragePath
from qarena.store.errors import Damaged, FolderGone, NewerFormat
from qarena.store.redis.names import escape

FORMAT = 2
"""Format 1 differs only in that its metrics never take several files."""

Which = int | Literal["best"] | None
"""A checkpoint by number, the champion, or (None) the newest values."""


@dataclass(frozen=True)
class Manifest:
    id: str
    """A random id tells this run from another of the same name."""
    name: str
    """The run's keys in Redis are under this name, even if its folder has been renamed."""
    job: Any
    tasks: tuple[str, ...]


class RunFolder(DocumentFolder):
    def __init__(self, path: StoragePath) -> None:
        super().__init__(path)
        self.metrics_log = MetricsLog(path)

    def exists(self) -> bool:
        return (self.root / "run.json").exists()

    def create(self, job: Any, task_specs: Mapping[str, str], run_id: str | None = None) -> None:
        manifest = Manifest(run_id or secrets.token_hex(8), self.name, job, tuple(task_specs))
        if not self.write_new("run", {"format": FORMAT, **vars(manifest)}):
            raise InputError(f"run {self.name} already exists in {self}: choose another --name, or resume it")
        for task, spec in task_specs.items():
            self._spec(task).write(spec.encode())
        self.settle()

    @cached_property
    def manifest(self) -> Manifest:
        fields = self.read("run")
        if fields is None:
            raise InputError(f"{self} is not a run: it has no run.json")
        try:
            if fields["format"] > FORMAT:
                raise NewerFormat(f"run {self.name}", fields["format"], FORMAT)
            return Manifest(fields["id"], fields["name"], fields["job"], tuple(fields["tasks"]))
        except (KeyError, TypeError):
            raise Damaged(f"{self.root / 'run.json'} is damaged: a field is missing") from None

    def holds(self, run_id: str) -> bool:
        """Looks afresh."""
        with suppress(Damaged):
            return isinstance(fields := self.read("run"), dict) and fields.get("id") == run_id
        return False

    def guarded(self, run_id: str) -> "RunFolder":
        """The same folder, which can be neither read nor changed once it no longer holds this run."""

        def guard() -> None:
            if not self.holds(run_id):
                raise FolderGone(f"its folder {self} has been moved or deleted: if it was moved, resume it from there")

        guard()
        return RunFolder(replace(self.root, guard=guard))

    def is_copy(self, *last_seen: str) -> bool:
        """Whether this is a copy that has not yet been made a run of its own, and so bears its original's id.

        `last_seen` are further locations at which the original may be.
        """
        home, here = self._home(), Home.of(self.root)
        return not home.could_have_moved_to(here) or any(self._has_twin_at(one) for one in {home.location, *last_seen})

    def settle(self, as_copy: bool = False) -> None:
        """Records where the folder is now. A copy gets an id of its own, and its folder's name."""
        own = {"id": secrets.token_hex(8), "name": self.name} if as_copy else {}
        self._amend(format=FORMAT, home=Home.of(self.root).model_dump(), **own)

    def take_unique_name(self) -> None:
        """Gives the run's keys in Redis a name that no other run has."""
        self._amend(name=f"{self.name}-{self.manifest.id[:8]}")

    def task_spec(self, task: str) -> str:
        if (data := self._spec(task).read()) is None:
            raise Damaged(f"run {self.name} is incomplete: {self._spec(task)} is missing")
        return data.decode(errors="replace")

    def replace_task_spec(self, task: str, spec: str) -> None:
        """The run must not be training, and its checkpoints must still fit the new specification."""
        self._spec(task).write(spec.encode())

    def replace_job(self, job: Any) -> None:
        """The run must not be training."""
        self._amend(job=job)

    def checkpoints(self, task: str) -> Checkpoints:
        return Checkpoints(self.root / "checkpoints" / _file_name(task))

    def champion(self, task: str) -> int | None:
        return (self.read("champions") or {}).get(task)

    def set_champion(self, task: str, checkpoint: int) -> None:
        self.write("champions", {**(self.read("champions") or {}), task: checkpoint})

    def append_metrics(self, records: Iterable[Mapping[str, Any]]) -> None:
        self.metrics_log.append(records)

    def metrics(self) -> list[dict[str, Any]]:
        return self.metrics_log.lines()

    def curves(self) -> list[dict[str, Any]]:
        return self.metrics_log.curves()

    def append_log(self, entries: Iterable[Mapping[str, Any]]) -> None:
        if data := as_lines(entries):
            (self.root / "log.jsonl").append_lines(data)

    def log(self) -> list[dict[str, Any]]:
        return read_lines(self.root / "log.jsonl")

    def _amend(self, **changes: Any) -> None:
        if (fields := self.read("run")) | changes != fields:
            self.write("run", fields | changes)
        vars(self).pop("manifest", None)

    def _home(self) -> Home:
        """A run from before homes were recorded has its location in its status."""
        with suppress(Damaged, KeyError, TypeError, ValueError):
            return Home.model_validate(self.read("run").get("home") or {"location": self.read("status")["folder"]})
        return Home.of(self.root)

    def _has_twin_at(self, location: str) -> bool:
        if "://" in location and location.split("/")[:3] != str(self).split("/")[:3]:
            return True  # A stored URL must not lead to another host, so the original is taken to be there.
        with suppress(QarenaError, OSError, ValueError):
            other = RunFolder.at(location)
            return not Home.of(other.root).is_same_folder(Home.of(self.root)) and other.holds(self.manifest.id)
        return False

    def _spec(self, task: str) -> StoragePath:
        return self.root / "tasks" / f"{_file_name(task)}.json"


class Runs:
    """The runs folder is `location`, else `$QARENA_RUNS`, else `./runs`. It may be an fsspec URL."""

    def __init__(self, location: str | os.PathLike[str] | None = None) -> None:
        self.root = StoragePath.at(location or os.environ.get("QARENA_RUNS") or "runs")

    def names(self) -> list[str]:
        return [name for name in self.root.children() if is_name(name) and self.folder(name).exists()]

    def folder(self, name: str) -> RunFolder:
        """Takes a name and never a path, so the result is inside the runs folder. The run need not exist."""
        if not is_name(name):
            raise InputError(
                f"{name!r} cannot name a run: use up to 80 letters, digits, dots, dashes and underscores, "
                "starting with a letter or a digit"
            )
        return RunFolder(self.root / name)

    def places(self, text: str) -> Iterator[StoragePath]:
        """What the text may stand for: a name in the runs folder, and else a path."""
        if is_name(text):
            yield self.root / text
        if text and "\0" not in text:
            yield StoragePath.at(text)

    def find(self, run: str | os.PathLike[str]) -> RunFolder:
        """The existing run with this name or, failing that, at this path."""
        run = os.fspath(run)
        if folder := next(filter(RunFolder.exists, map(RunFolder, self.places(run))), None):
            return folder
        if not is_name(run):
            raise InputError(f"there is no run at {run!r}: give a run's name or its folder")
        if (self.root / run / "sweep.json").exists():
            raise InputError(
                f"{run} is a sweep: name one of its runs, like {run}-1, or repeat its command to resume it"
            )
        if not (names := self.names()):
            raise InputError(f"there is no run {run!r}, nor any other, in {self.root}: check --runs, or train one")
        raise unknown("run", run, names)


def split_reference(reference: str) -> tuple[str, Which]:
    """Splits `RUN`, `RUN@3` or `RUN@best`, where RUN is a name or a path."""
    run, separator, which = reference.rpartition("@")
    if not separator or "/" in which or os.sep in which:
        return reference, None
    if which.lower() == "best":
        return run, "best"
    if re.fullmatch("[0-9]{1,18}", which):
        return run, int(which)
    raise InputError(f"{reference!r} names no checkpoint: write RUN@NUMBER or RUN@best")


def is_name(name: str) -> bool:
    return bool(re.fullmatch(r"[^\W_][\w.-]{0,79}", name)) and len(name.encode()) < 240


def _file_name(task: str) -> str:
    return re.sub(r"^\.", "%2E", escape(task))
