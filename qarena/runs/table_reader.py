"""Reads one table: a run's, live or finished, or an export's. It needs no Ray, and never changes a value."""

import os
import threading
import time as clock
from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import chain, islice
from typing import Self, TypeVar

from qarena.core.errors import InputError, unknown
from qarena.export.export_formats import export_table
from qarena.export.exports import open_export, write_export
from qarena.export.row_names import MAX_MOVES
from qarena.export.table_columns import Columns, table_columns
from qarena.games import registry
from qarena.learning.stored_tasks import game_name, open_task, parse_spec
from qarena.learning.task import Task
from qarena.play.agent import Agent, finite
from qarena.play.answers import Answer
from qarena.play.levels import Calibration
from qarena.runs.stored_levels import checkpoint_number, read_calibration, write_calibration
from qarena.runs.table_sources import FileSource, RedisSource, TableSource, choice_stamp, choose_source
from qarena.search.limits import Limits
from qarena.store.disk.runs import Which, split_reference
from qarena.store.disk.storage_path import StoragePath
from qarena.store.errors import DataLost, Unreachable
from qarena.store.location import Location, locate
from qarena.store.rows import Rows

T = TypeVar("T")

_MOST_POINT_POSITIONS = 200
"""For more positions than this, loading the table is about as quick as picking their rows out of it."""
_MOST_POINT_ROWS = 100_000
_RECHECK_SECONDS = 1.0


class TableReader(ABC):
    """Threads may share one, and take turns. Make one with `open_table`."""

    def __init__(self, empty: Agent, source: TableSource) -> None:
        self.task, self._source = empty.task, source
        self._lock = threading.RLock()
        self._point_agent = empty
        """This agent holds only the rows that point queries have read."""
        self._generation: Hashable = None
        self._point_rows = 0
        self._followed: Agent | None = None
        self._update: Callable[[], object] | None = None

    @abstractmethod
    def calibration(self) -> Calibration | None:
        """The table's levels of difficulty."""

    @abstractmethod
    def calibrate(self, find: Callable[[Agent], Calibration]) -> Calibration:
        """Stores with the table the levels that `find` gives for it."""

    @property
    def live(self) -> bool:
        """Whether the last read was from Redis, not from a checkpoint."""
        return isinstance(self._source, RedisSource)

    def query(
        self, positions: Sequence[str], depth: int | None = None, time: float | str | None = None
    ) -> list[Answer]:
        return list(self.answers(positions, depth, time))

    def answers(
        self, positions: Iterable[str], depth: int | None = None, time: float | str | None = None
    ) -> Iterator[Answer]:
        """Yields the newest values, all from one moment. A few positions at depth 1 read only their own rows."""
        Limits.of(depth, time)
        positions = iter(positions)
        first = list(islice(positions, _MOST_POINT_POSITIONS + 1))
        with self._lock:
            if time is None and depth in (None, 1) and len(first) <= _MOST_POINT_POSITIONS:
                agent = self._agent_for(first)
            else:
                for position in first:  # Bad input is refused before the table is loaded.
                    self.task.rules.parse(position)
                agent = self.follow()
            for position in chain(first, positions):
                yield agent.query(position, depth, time)

    def act(self, position: str, level: str, seed: int | None = None) -> str:
        """A move at one of the table's levels. It reads only the position's own rows."""
        with self._lock:
            agent = self._agent_for([position])
            agent.calibration = self.calibration()
            return agent.act(position, level=level, seed=seed)

    def agent(self) -> Agent:
        """Returns a snapshot of the whole table, which never changes."""
        agent = self._empty_agent()
        self._read(lambda source: source.updater(agent.table)())
        return agent

    def follow(self) -> Agent:
        """Returns the same agent each time, brought up to date at the cost of what has changed.

        A call, or a `query` that needs the whole table, writes to its table: no other thread may be using it then.
        """
        with self._lock:
            agent = self._followed = self._followed or Agent(self.task)
            agent.calibration = self.calibration()

            def catch_up(source: TableSource) -> None:
                self._update = self._update or source.updater(agent.table)
                self._update()

            self._read(catch_up)
            return agent

    def table(self, max_moves: int = MAX_MOVES) -> Columns:
        return self._streamed(lambda agent, pieces: table_columns(agent, pieces, max_moves))

    def export(self, path: str | os.PathLike[str], bits: int = 32, max_moves: int | None = None) -> int:
        """Writes the format that the suffix names, or else a file for `load_agent`. Returns the number of rows."""
        return self._streamed(lambda agent, pieces: export_table(path, agent, pieces, bits, max_moves))

    def close(self) -> None:
        self._source.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _empty_agent(self) -> Agent:
        agent = Agent(self.task)
        agent.calibration = self.calibration()
        return agent

    def _streamed(self, consume: Callable[[Agent, Iterable[Rows]], T]) -> T:
        """Passes an empty agent, and the whole table in pieces."""
        return self._read(
            lambda source: source.stream(lambda pieces: consume(self._empty_agent(), map(finite, pieces)))
        )

    def _agent_for(self, positions: Sequence[str]) -> Agent:
        if self._point_agent.value_table.read_whole:
            return self.follow()
        keys = self._point_agent.keys_for(positions)
        rows, generation = self._read(lambda source: source.lookup(keys))
        if self._point_rows and (generation != self._generation or self._point_rows > _MOST_POINT_ROWS):
            self._point_agent.table.clear()
            self._point_rows = 0
        self._point_agent.table.load(rows)
        self._generation, self._point_rows = generation, self._point_rows + len(rows)
        return self._point_agent

    def _read(self, action: Callable[[TableSource], T]) -> T:
        with self._lock:
            return action(self._source)


class ExportReader(TableReader):
    def __init__(self, path: str, game: str | None) -> None:
        empty, archive = open_export(path, game)
        super().__init__(empty, FileSource(archive, scan=True))
        self._path, self._calibration = path, empty.calibration

    def calibration(self) -> Calibration | None:
        return self._calibration

    def calibrate(self, find: Callable[[Agent], Calibration]) -> Calibration:
        agent = self.agent()
        self.close()  # Some systems do not replace a file that is open.
        agent.calibration = find(agent)
        with StoragePath.at(self._path).writing() as file:
            write_export(file, agent, [agent.value_table.rows()])
        return agent.calibration


class RunReader(TableReader):
    """Reads the newest values. It switches its source when the run ends, is resumed or names a new champion."""

    def __init__(self, location: Location, task: Task, which: Which) -> None:
        self._location, self._which = location, which
        self._stamp, empty = choice_stamp(location, task.name, which), Agent(task)
        super().__init__(empty, choose_source(location, empty, which))
        self._recheck_at = clock.monotonic() + _RECHECK_SECONDS

    def calibration(self) -> Calibration | None:
        return read_calibration(self._location.folder, self.task.name, self._which)

    def calibrate(self, find: Callable[[Agent], Calibration]) -> Calibration:
        if not (folder := self._location.folder):
            raise InputError(f"the levels of run {self._location.name} go into its folder: give its path, or --runs")
        agent, checkpoint = self.agent(), checkpoint_number(folder, self.task.name, self._which)
        calibration = find(agent).model_copy(update={"checkpoint": checkpoint})
        write_calibration(folder, self.task.name, calibration)
        return calibration

    def close(self) -> None:
        super().close()
        self._location.close()

    def _read(self, action: Callable[[TableSource], T]) -> T:
        with self._lock:
            if clock.monotonic() >= self._recheck_at:
                self._recheck()
            try:
                return action(self._source)
            except (Unreachable, DataLost) as error:
                if not self._location.folder:
                    raise
                self._location.warn_of_fallback(error)
            # The run has ended or is being restored. Either way its last checkpoint is what counts now.
            self._switch_source(replace(self._location, record=None), stamp=object())
            return action(self._source)

    def _recheck(self) -> None:
        if not isinstance(self._which, int) and not (self.live and self._location.training()):
            location = self._location.again()
            stamp = choice_stamp(location, self.task.name, self._which)
            # A training run's table may have been missing, for a moment, when the source was chosen.
            if stamp != self._stamp or (self._which is None and location.training()):
                self._switch_source(location, stamp)
            else:
                location.close()
        self._recheck_at = clock.monotonic() + _RECHECK_SECONDS

    def _switch_source(self, location: Location, stamp: Hashable) -> None:
        source = choose_source(location, self._point_agent, self._which)
        self.close()
        self._location, self._source, self._stamp, self._update = location, source, stamp, None


def find_task(location: Location, game: str | None) -> str:
    """The name of the run's task for `game`, in any spelling. None will do for a run of one task."""
    tasks = location.tasks()
    if game is None:
        if len(tasks) != 1:
            raise InputError(f"name one of the games of run {location.name}: {', '.join(tasks)}")
        return tasks[0]
    game = str(game)  # A name that is all digits may come as a number.
    name = game_name(registry.resolve(game)) if _is_reference(game) else registry.canonical_name(game).lower()
    if name in tasks:
        return name
    if name in registry.BUILT_IN:
        raise InputError(f"run {location.name} did not train {name}: it has {', '.join(tasks)}")
    raise unknown("game", name, tasks)


def is_export(reference: str | os.PathLike[str]) -> bool:
    return os.path.isfile(os.path.expanduser(reference))  # noqa: PTH111, PTH113  # Path's raise on some names


def open_table(
    where: str | os.PathLike[str] | Location,
    game: str | None = None,
    which: Which = None,
    *,
    runs: str | os.PathLike[str] | None = None,
    redis: str | None = None,
) -> TableReader:
    """Opens `RUN`, `RUN@N`, `RUN@best` or an exported file, or else `which` table of a location, which it then owns.

    `game` may be `file.py:Class`, for a game of one's own that has moved, or that this user has never named.
    """
    if isinstance(where, Location):
        location = where
    elif is_export(where):
        return ExportReader(os.fspath(where), game)
    else:
        run, which = split_reference(os.fspath(where))
        location = locate(run, runs, redis)
    if isinstance(which, bool) or not (which is None or which == "best" or isinstance(which, int)):
        raise InputError(f'a checkpoint is a number or "best", not {which!r}')
    name, owner = find_task(location, game), f"run {location.name}"
    spec = parse_spec(location.task_spec(name), owner)
    named = str(game) if _is_reference(str(game)) else None
    return RunReader(location, open_task(spec, owner, named), which)


def _is_reference(game: str) -> bool:
    return ":" in game or game.endswith(".py")
