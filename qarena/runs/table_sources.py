"""A table's rows come from the run's Redis while that is newer, and otherwise from a checkpoint."""

import secrets
from collections import deque
from collections.abc import Callable, Hashable, Iterable
from contextlib import ExitStack, suppress
from functools import cache
from typing import Protocol, TypeVar

import numpy as np

from qarena.core.errors import InputError
from qarena.play.agent import Agent, finite
from qarena.store.disk.archive import Archive
from qarena.store.disk.checkpoints import Checkpoint
from qarena.store.disk.runs import RunFolder, Which
from qarena.store.errors import Damaged, DataLost, Unreachable
from qarena.store.location import Location
from qarena.store.redis.compaction import compacted_segments
from qarena.store.redis.log_reader import LogReader
from qarena.store.redis.point_reader import PointReader
from qarena.store.redis.table import MissingSegment, Table
from qarena.store.rows import Reader, Rows

T = TypeVar("T")


class TableSource(Protocol):
    def lookup(self, keys: np.ndarray) -> tuple[Rows, Hashable]:
        """Returns the rows that exist, and a generation. While the generation stays the same, no row vanishes."""

    def updater(self, reader: Reader) -> Callable[[], object]:
        """Returns a function that brings `reader` up to date. After its first call it costs only what has changed."""

    def stream(self, consume: Callable[[Iterable[Rows]], T]) -> T:
        """Passes the whole table in pieces. It may have to call `consume` afresh."""

    def close(self) -> None: ...


class RedisSource:
    def __init__(self, table: Table, columns: tuple[str, ...]) -> None:
        self._table = table
        self._points = PointReader(table, columns)

    def lookup(self, keys: np.ndarray) -> tuple[Rows, Hashable]:
        rows, state = self._points.lookup(keys)
        return rows, state.generation

    def updater(self, reader: Reader) -> Callable[[], object]:
        return LogReader(self._table, reader).catch_up

    def stream(self, consume: Callable[[Iterable[Rows]], T]) -> T:
        table, name = self._table, secrets.token_hex(8)
        view = table.view(reader=name)
        while True:
            try:
                return consume(segment.decode(data, table.values) for segment, data in compacted_segments(table, view))
            except MissingSegment as missing:
                view = table.view(reader=name)
                table.confirm_retired(missing, view)

    def close(self) -> None:
        """The connection is the location's."""


class FileSource:
    """A checkpoint or an export."""

    def __init__(self, archive: Archive, scan: bool) -> None:
        """With `scan`, a table that has diverged is refused at once, and not only where a query reads the damage."""
        self._archive = archive
        if scan and not archive.facts.get("finite"):
            with ExitStack() as unless_sound:
                unless_sound.enter_context(archive)
                deque(map(finite, archive.pieces()), maxlen=0)
                unless_sound.pop_all()

    def lookup(self, keys: np.ndarray) -> tuple[Rows, Hashable]:
        return self._archive.lookup(keys), self

    def updater(self, reader: Reader) -> Callable[[], object]:
        return cache(lambda: self._archive.load_into(reader))

    def stream(self, consume: Callable[[Iterable[Rows]], T]) -> T:
        return consume(self._archive.pieces())

    def close(self) -> None:
        self._archive.close()


def choose_source(location: Location, agent: Agent, which: Which) -> TableSource:
    task, live = agent.task, None
    if which is None and location.record:
        table = Table(location.record.server, location.record.run, task.name, task.schema)
        with suppress(DataLost, Unreachable):  # The table may be new, being restored, or gone with its run.
            live = table.state()
            if location.training():
                return RedisSource(table, agent.columns)
    checkpoint = _open_checkpoint(location, task.name, which)
    # What a run that is over left in Redis is newer only if it was killed, and has not been resumed elsewhere.
    if live and (not checkpoint or live.stats.episodes > checkpoint.stats.episodes):
        if checkpoint:
            checkpoint.close()
        return RedisSource(table, agent.columns)
    if not checkpoint:
        raise InputError(
            f"run {location.name} has no values for {task.name} yet, in Redis or in a checkpoint: "
            "wait if it is training, or else resume it"
        )
    if checkpoint.schema != task.schema:
        checkpoint.close()
        raise Damaged(f"checkpoint {checkpoint.number} of run {location.name} belongs to another recipe")
    return FileSource(checkpoint, scan=bool(location.folder and location.folder.root.local))


def best_checkpoint(folder: RunFolder, task: str) -> int | None:
    """The champion, or a newer checkpoint that has not met it yet: that stands as the best until it has lost."""
    newest, champion = max(folder.checkpoints(task).numbers(), default=None), folder.champion(task)
    ladder = (folder.read("ratings") or {}).get(task, {})
    rated = max((row["checkpoint"] or 0 for row in ladder.get("ratings", ())), default=0)
    return newest if champion is None or 0 < rated < (newest or 0) else champion


def choice_stamp(location: Location, task: str, which: Which) -> Hashable:
    """Returns a cheap value that changes whenever `choose_source` might choose otherwise."""
    if isinstance(which, int):
        return which
    if which == "best":
        return location.folder and best_checkpoint(location.folder, task)
    server = location.record and location.record.server.address
    if location.training() or not location.folder:
        return server
    return server, tuple(location.folder.checkpoints(task).numbers())


def _open_checkpoint(location: Location, task: str, which: Which) -> Checkpoint | None:
    if not location.folder:
        if which is None:
            return None
        raise InputError(f"the checkpoints of run {location.name} are in its folder: give its path, or --runs")
    checkpoints = location.folder.checkpoints(task)
    verify = checkpoints.folder.local  # Verifying a remote file would download all of it for one position.
    if which == "best":
        which = best_checkpoint(location.folder, task)
    return checkpoints.latest(verify=verify) if which is None else checkpoints.open(which, verify=verify)
