"""Reads one table of a run, live or finished. It needs no Ray, and never changes a table."""

import os
import threading
import time
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import replace
from typing import Self, TypeVar

import numpy as np

from qarena.core.errors import InputError, unknown
from qarena.games import registry
from qarena.inference.exports import write_csv, write_export
from qarena.inference.stored_tasks import game_name, parse_spec, task_with_game
from qarena.inference.table_sources import Live, Origin, choice_stamp, choose_origin
from qarena.learning.agent import Agent, Answer
from qarena.learning.search.searcher import check_depth
from qarena.learning.task import Task
from qarena.store.disk.runs import Which, split_reference
from qarena.store.disk.storage_path import StoragePath
from qarena.store.errors import DataLost, Unreachable
from qarena.store.location import Location, locate
from qarena.store.rows import Rows

T = TypeVar("T")

_MOST_POINT_POSITIONS = 200
"""For more, loading the table is about as quick as picking their rows out of it."""
_MOST_POINT_ROWS = 100_000
_RECHECK_SECONDS = 1.0


class TableSource:
    """It can be kept for long: when the run ends, is resumed or names a new champion, it reads from there.

    Threads may share one, and take turns. Closing it closes its location.
    """

    def __init__(self, location: Location, task: Task, which: Which) -> None:
        self.task = task
        self._location, self._which = location, which
        self._lock = threading.RLock()
        self._scratch = Agent(task)
        """Holds just the rows that point queries have read."""
        self._lineage: Hashable = None
        self._scratch_rows = 0
        self._log_reader: Agent | None = None
        self._fill: Callable[[], object] | None = None
        self._stamp = choice_stamp(location, task.name, which)
        self._origin = choose_origin(location, self._scratch, which)
        self._recheck_at = time.monotonic() + _RECHECK_SECONDS

    @property
    def live(self) -> bool:
        """Whether the last read was from Redis, not from a checkpoint."""
        return isinstance(self._origin, Live)

    def query(self, positions: Sequence[str], depth: int = 1) -> list[Answer]:
        """The newest values, all at one moment. A few positions at depth 1 read only their own rows."""
        check_depth(depth)
        with self._lock:
            if depth == 1 and len(positions) <= _MOST_POINT_POSITIONS:
                agent = self._agent_with(self._scratch.keys_for(positions))
            else:
                for position in positions:  # a mistake should not wait for the table
                    self.task.rules.parse(position)
                agent = self.follow()
            return [agent.query(position, depth) for position in positions]

    def agent(self) -> Agent:
        """A snapshot of the whole table, which never changes."""
        agent = Agent(self.task)
        self._read(lambda origin: origin.filler(agent.table)())
        return agent

    def follow(self) -> Agent:
        """One agent, brought up to date by each call at the cost of what has changed.

        A call, or a `query` that needs the whole table, writes to its table: no other thread may be using it then.
        """
        with self._lock:
            agent = self._log_reader = self._log_reader or Agent(self.task)

            def catch_up(origin: Origin) -> None:
                self._fill = self._fill or origin.filler(agent.table)
                self._fill()

            self._read(catch_up)
            return agent

    def export(self, path: str | os.PathLike[str]) -> int:
        """Writes a file for `load_agent`, or CSV if the name ends in `.csv`. Returns the number of rows."""
        as_csv = os.fspath(path).lower().endswith(".csv")
        if as_csv and not self.task.algorithm.row_per_position:
            raise InputError(f"only exact tables export as CSV, and {self.task.name}'s is n-tuple: use FILE.qarena")
        place, write = StoragePath.at(path), write_csv if as_csv else write_export

        def save(pieces: Iterable[Rows]) -> int:
            with place.writing() as file:
                return write(file, self._scratch, pieces)

        return self._read(lambda origin: origin.stream(save))

    def close(self) -> None:
        self._origin.close()
        self._location.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _agent_with(self, keys: np.ndarray) -> Agent:
        rows, lineage = self._read(lambda origin: origin.lookup(keys))
        if self._scratch_rows and (lineage != self._lineage or self._scratch_rows > _MOST_POINT_ROWS):
            self._scratch.table.clear()
            self._scratch_rows = 0
        self._scratch.table.load(rows)
        self._lineage, self._scratch_rows = lineage, self._scratch_rows + len(rows)
        return self._scratch

    def _read(self, action: Callable[[Origin], T]) -> T:
        with self._lock:
            if time.monotonic() >= self._recheck_at:
                self._recheck()
            try:
                return action(self._origin)
            except (Unreachable, DataLost) as error:
                if not self._location.folder:
                    raise
                self._location.warn_of_fallback(error)
            # The run has ended or is being restored. Either way its last checkpoint is what counts now.
            self._move(replace(self._location, record=None), stamp=object())
            return action(self._origin)

    def _recheck(self) -> None:
        if not isinstance(self._which, int) and not (self.live and self._location.training()):
            location = self._location.again()
            stamp = choice_stamp(location, self.task.name, self._which)
            # A training run's table may have been missing, for a moment, when the origin was chosen.
            if stamp != self._stamp or (self._which is None and location.training()):
                self._move(location, stamp)
            else:
                location.close()
        self._recheck_at = time.monotonic() + _RECHECK_SECONDS

    def _move(self, location: Location, stamp: Hashable) -> None:
        origin = choose_origin(location, self._scratch, self._which)
        self.close()
        self._location, self._origin, self._stamp, self._fill = location, origin, stamp, None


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


def open_table(location: Location, game: str | None, which: Which = None) -> TableSource:
    """`game` may be `file.py:Class`, for a game of one's own that has moved or whose run is known only to Redis."""
    if isinstance(which, bool) or not (which is None or which == "best" or isinstance(which, int)):
        raise InputError(f'a checkpoint is a number or "best", not {which!r}')
    name, owner = find_task(location, game), f"run {location.name}"
    spec = parse_spec(location.task_spec(name), owner)
    named = str(game) if _is_reference(str(game)) else None
    # The user's own folder may say which file to run. A server that others write to may not.
    task = Task(spec) if location.folder and not named else task_with_game(spec, named, owner)
    return TableSource(location, task, which)


def open_reference(
    reference: str, game: str | None, runs: str | os.PathLike[str] | None = None, redis: str | None = None
) -> TableSource:
    """`reference` is `RUN`, `RUN@N` or `RUN@best`."""
    run, which = split_reference(reference)
    return open_table(locate(run, runs, redis), game, which)


def _is_reference(game: str) -> bool:
    return ":" in game or game.endswith(".py")
