"""Training from Python, and the handle on a run."""

import logging
import os
import time as clock
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from typing import Any, Unpack, cast

import numpy as np

from qarena.api.flags import JobFlags, Path, SessionFlags, given, read_flags
from qarena.cluster.foreground import OnProgress, follow
from qarena.cluster.launch import Session
from qarena.cluster.resuming import earlier_attempt
from qarena.core.errors import InputError, QarenaError
from qarena.export.row_names import MAX_MOVES
from qarena.play.agent import Agent
from qarena.play.player_names import parse_table
from qarena.play.referee import Evaluation
from qarena.runs.budget import raised_budgets
from qarena.runs.job import MAX_WORKERS, TaskSettings
from qarena.runs.jobs import plan_job, validated
from qarena.runs.run_log import read_log
from qarena.runs.run_settings import read_settings
from qarena.runs.run_status import read_status
from qarena.runs.status import Budget, RunStatus
from qarena.runs.table_evaluation import evaluate_table
from qarena.runs.table_reader import find_task, open_table
from qarena.runs.warm_start import WarmStart
from qarena.store.disk.runs import Runs, Which
from qarena.store.errors import Unreachable
from qarena.store.location import Location, forget_redis, locate
from qarena.store.redis.run_record import RunRecord

_POLL_SECONDS = 0.2

_log = logging.getLogger(__name__)


class Run:
    """A run, live or over. It holds no connection and no table: every call looks afresh. Get one from `open_run`."""

    def __init__(self, location: Location, redis: str | None) -> None:
        self.name = location.name
        self.folder = str(location.folder) if location.folder else None
        """The run's folder, or None if the run was found through Redis alone."""
        self._redis = redis

    def __repr__(self) -> str:
        return f"<qarena.Run {self.name}>"

    def _repr_html_(self) -> str:
        from qarena.render.pages import RunReport, notebook_html

        curves = Runs().find(self.folder).curves() if self.folder else []
        return notebook_html(RunReport(self.name, self.status(), curves))

    def status(self) -> RunStatus:
        with self._located() as location:
            return read_status(location)

    @property
    def settings(self) -> dict[str, Any]:
        """The job and the recipes in force, laid out as a job file is, with the run's versions and its history."""
        with self._located() as location:
            return read_settings(location)

    def logs(self) -> list[dict[str, Any]]:
        """The run's events and its workers' errors, oldest first."""
        with self._located() as location:
            return read_log(location)

    def extend(
        self, time: str | float | None = None, episodes: str | int | None = None, game: str | None = None
    ) -> RunStatus:
        """Raises a live run's budget by this much, for one task or for each. It returns once the run has taken it."""
        more = validated(TaskSettings, given({"time": time, "episodes": episodes}))
        if not (more.time or more.episodes):
            raise InputError("say by how much: give --time or --episodes")
        with self._located() as location:
            names = [find_task(location, game)] if game else location.tasks()
            wanted: dict[str, Budget] = {}
            while True:
                status = read_status(location)
                budgets = {name: budget for name in names if (budget := status.tasks[name].budget)}
                if wanted and all(budgets.get(name, Budget()).covers(total) for name, total in wanted.items()):
                    return status
                if not status.active:
                    raise InputError(f"run {self.name} is {status.state}: `qarena resume` takes the same flags")
                if not wanted and len(budgets) == len(names):  # A resumed run has none until its tables are loaded.
                    wanted = raised_budgets(budgets, more.time, more.episodes)
                for name, total in wanted.items():  # A restarted Redis has lost the request, so it is repeated.
                    record = self._record(location)
                    with suppress(Unreachable):
                        record.request_budget(name, total.seconds, total.episodes)
                clock.sleep(_POLL_SECONDS)

    def scale(self, workers: int, game: str | None = None) -> None:
        """Asks for this many workers for one task, or for each. With 0 a task pauses, and so does its clock."""
        if isinstance(workers, bool) or not isinstance(workers, int) or not 0 <= workers <= MAX_WORKERS:
            raise InputError(f"workers must be a whole number from 0 to {MAX_WORKERS}, not {workers!r}")
        with self._located() as location:
            status = read_status(location)
            if not status.active:
                raise InputError(f"run {self.name} is {status.state}: resume it with --workers instead")
            asked = dict.fromkeys([find_task(location, game)] if game else status.tasks, workers)
            if status.memory:
                status.memory.check({name: task.planned_workers for name, task in status.tasks.items()} | asked)
            for task in asked:
                self._record(location).request_workers(task, workers)

    def stop(self, wait: bool = True) -> RunStatus:
        """The workers sync and a checkpoint is written. A run that is already over stays as it is."""
        with self._located() as location:
            status = read_status(location)
            if status.active:
                self._record(location).request_stop()
            while wait and status.active:
                clock.sleep(_POLL_SECONDS)
                with suppress(QarenaError):  # A restarted Redis has lost the request, so it is repeated.
                    self._record(location).request_stop()
                status = read_status(location)
        return status

    def wait(self, timeout: float | None = None) -> RunStatus:
        """Waits until the run is over, or for `timeout` seconds. The status says which happened."""
        began = clock.monotonic()
        while (status := self.status()).active and (timeout is None or clock.monotonic() - began < timeout):
            clock.sleep(_POLL_SECONDS)
        return status

    def agent(self, game: str | None = None, checkpoint: Which = None) -> Agent:
        """Returns a snapshot of the newest values, of a checkpoint by number, or of the `"best"` one."""
        with self._located() as location, open_table(location, game, checkpoint) as source:
            return source.agent()

    def evaluate(
        self,
        game: str | None = None,
        games: int | None = None,
        depth: int | None = None,
        seed: int = 0,
        *,
        time: str | float | None = None,
        level: str | None = None,
        against: Path | Sequence[Path] = (),
        levels: Path | None = None,
    ) -> Evaluation:
        """`against` names opponents as `tournament` does, in place of `random` and `heuristic`.

        `levels` is a file of Sokoban levels, to play in place of the run's own.
        """
        table = parse_table(self.folder or self.name, depth=depth, time=time, level=level)
        runs = self.folder.rpartition("/")[0] if self.folder else None
        return evaluate_table(table, game, games, seed, against, runs, self._redis, levels)

    def table(
        self, game: str | None = None, checkpoint: Which = None, max_moves: int = MAX_MOVES
    ) -> dict[str, np.ndarray]:
        """The table's rows, as an array for each column. Up to `max_moves` are tried to find their positions."""
        with self._located() as location, open_table(location, game, checkpoint) as source:
            return source.table(max_moves)

    def metrics(self) -> list[dict[str, Any]]:
        """The lines of the run's metrics file."""
        if self.folder is None:
            raise InputError(f"the metrics of run {self.name} are in its folder: open the run where that is")
        return Runs().find(self.folder).metrics()

    def remove_keys(self) -> int:
        """Deletes what a run that is over left in a shared Redis, and returns the number of keys. Its folder stays."""
        with self._located() as location:
            if read_status(location).active:
                raise InputError(f"run {self.name} is still running: stop it first")
            removed = location.record.remove() if location.record else 0
            if removed and location.folder:
                forget_redis(location.folder)
            return removed

    @contextmanager
    def _located(self) -> Iterator[Location]:
        with closing(locate(self.folder or self.name, redis=self._redis)) as location:
            yield location

    def _record(self, location: Location) -> RunRecord:
        if location.record is None:
            raise InputError(
                f"the Redis of run {self.name} cannot be reached from here: give --redis URL, "
                "or, if the run is --in-process, press Ctrl-C where it runs"
            )
        return location.record


def open_run(run: Path, *, runs: Path | None = None, redis: str | None = None) -> Run:
    """`run` is a name in the runs folder, or a path. With `redis`, it needs no folder on this machine."""
    with closing(locate(run, runs, redis)) as location:
        return Run(location, redis)


def train(
    *games: Path | Sequence[str],
    from_run: Path | None = None,
    progress: OnProgress | None = None,
    **flags: Unpack[JobFlags],
) -> Run:
    """Trains `games`, or the job in a TOML file, as `qarena train` does. It returns at the end, unless `detach`.

    `set` holds further settings, as a mapping or as KEY=VALUE texts. `from_run` is `RUN`, `RUN@N` or `RUN@best`, whose
    tables the run starts from. `progress` is given the status about twice a second, and once at the end. Ctrl-C writes
    a checkpoint, and then raises `KeyboardInterrupt`.
    """
    placement, runs, settings, others = read_flags(flags, JobFlags)
    if begun := earlier_attempt(runs):
        session_flags = {key: value for key, value in flags.items() if key in SessionFlags.__annotations__}
        return resume(str(begun), progress=progress, **cast(SessionFlags, session_flags | {"set": ()}))
    games = tuple(str(game) if isinstance(game, int) else game for game in games)  # This allows train(2048).
    sources = [one for some in games for one in ([some] if isinstance(some, str | os.PathLike) else some)]
    start = None if from_run is None else WarmStart.find(from_run, runs)
    planned = plan_job(sources, settings | others, start, runs=str(runs.root))
    for note in planned.notes:
        _log.warning("%s", note)
    with closing(Session(placement)) as session:
        session.train(planned, runs, planned.name)
        follow(session, progress)
    return Run(Location(session.folder.name, session.folder, None), placement.redis)


def resume(
    run: Path, *, game: str | Sequence[str] = (), progress: OnProgress | None = None, **flags: Unpack[SessionFlags]
) -> Run:
    """Trains on: for `time` or `episodes` more, or with neither, for what is left of the run's budget.

    `set` changes settings for good, and the run's history records it. `game` names the file of a game that has
    moved, as `file.py:Class`, and `set` can do the same for an `algorithm`.
    """
    placement, runs, settings, others = read_flags(flags, SessionFlags)
    more, folder = validated(TaskSettings, others), runs.find(run)
    with closing(Session(placement)) as session:
        if session.resume(folder, more, settings, [game] if isinstance(game, str) else game):
            follow(session, progress)
        else:
            spent = f"Run {folder.name} has used up its budget" + (", so no setting is changed" if settings else "")
            _log.warning("%s: give --time or --episodes to train it further.", spent)
    return Run(Location(folder.name, folder, None), placement.redis)
