"""The runs that a server may show: those in its folder, by name alone, and those on its Redis."""

import logging
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager, suppress
from functools import lru_cache

from qarena.api.run import Run
from qarena.core.errors import InputError, QarenaError, unknown
from qarena.games.libraries.names import LibraryName
from qarena.games.registry import canonical_name
from qarena.render.comparison import RunReport, Settings
from qarena.runs.run_settings import flat_settings, read_settings, spec_settings
from qarena.runs.run_status import read_status, stored_status
from qarena.runs.status import RunStatus
from qarena.runs.sweep_results import SweepResults, SweepState, read_sweep, sweep_state
from qarena.runs.table_reader import TableReader, open_table
from qarena.store.disk.metrics_log import MetricsLog
from qarena.store.disk.runs import RunFolder, Runs, split_reference
from qarena.store.disk.sweeps import SweepFolder, sweep_names
from qarena.store.location import Location, locate_folder
from qarena.store.redis.client import connect
from qarena.store.redis.run_record import runs_on

_log = logging.getLogger(__name__)


class NotFound(InputError):
    """There is no such run, or no such game in it."""


class RunCatalog:
    def __init__(self, runs: str | None, redis: str | None = None) -> None:
        self.runs, self.redis = Runs(runs), redis
        self._warn_once = lru_cache(_log.warning)

    def names(self) -> list[str]:
        names = set(self.runs.names())
        if self.redis:
            with closing(connect(self.redis)) as server:
                names.update(runs_on(server))
        return sorted(names)

    def locate(self, name: str) -> Location:
        """Unlike the command line, it never reads `name` as a path."""
        if folder := self._folder(name):
            return locate_folder(folder, self.redis)
        if name not in (names := self.names()):
            raise NotFound(str(unknown("run", name, names)))
        return Location(name, None, None, self.redis).again()

    def run_id(self, name: str) -> str | None:
        """The id changes when the run is deleted, and when another takes its name."""
        folder = self._folder(name)
        return folder.manifest.id if folder else None

    def table(self, reference: str, game: str) -> TableReader:
        """`reference` is `RUN`, `RUN@N` or `RUN@best`."""
        name, which = split_reference(reference)
        with ExitStack() as unless_opened:
            location = unless_opened.enter_context(closing(self.locate(name)))
            reader = open_table(location, game_named(game, name, location.tasks()), which)
            unless_opened.pop_all()
        return reader

    def final_status(self, name: str) -> RunStatus | None:
        """The last status of a run that ended in good order. While that stays the same, so do its tables."""
        folder = self._folder(name)
        status = folder and stored_status(folder)
        return status if status and status.state in ("finished", "stopped") else None

    def run(self, name: str) -> Run:
        with closing(self.locate(name)) as location:
            return Run(location, self.redis)

    def status(self, name: str) -> RunStatus:
        with self._reading(name) as location:
            return read_status(location)

    def statuses(self, complain: Callable[[str], object] | None = None) -> list[RunStatus]:
        """Returns them by name. A run that cannot be read is complained of, and does not hide the others."""
        found = []
        for name in self.names():
            try:
                found.append(self.status(name))
            except QarenaError as error:
                (complain or self._warn_once)(str(error))
        return found

    def report(self, name: str) -> RunReport:
        with self._reading(name) as location:
            return read_report(location)

    def metrics_log(self, name: str) -> MetricsLog:
        with closing(self.locate(name)) as location:
            if location.folder is None:
                raise InputError(f"the metrics of run {name} are in its folder: serve the run where that is")
            return location.folder.metrics_log

    def sweep(self, name: str) -> SweepResults:
        if name not in (names := sweep_names(self.runs)):
            raise NotFound(str(unknown("sweep", name, names)))
        return read_sweep(SweepFolder(self.runs.root / name))

    def sweeps(self, complain: Callable[[str], object]) -> dict[str, tuple[SweepState, list[str]]]:
        """How each sweep that can be read stands, and its runs, begun or not."""
        found = {}
        for name in sweep_names(self.runs):
            try:
                folder = SweepFolder(self.runs.root / name)
                found[name] = sweep_state(folder), [run.name for run in folder.manifest().runs]
            except QarenaError as error:
                complain(str(error))
        return found

    def _folder(self, name: str) -> RunFolder | None:
        try:
            folder = self.runs.folder(name)
        except InputError as error:
            raise NotFound(str(error)) from None
        return folder if folder.exists() else None

    @contextmanager
    def _reading(self, name: str) -> Iterator[Location]:
        """A run that has ended is read from its folder alone, to avoid waiting for a Redis that may be gone."""
        folder = self._folder(name)
        ended = folder and not stored_status(folder).active
        with closing(Location(name, folder, None) if ended else self.locate(name)) as location:
            yield location


def game_named(typed: str, run: str, games: Sequence[str]) -> str:
    """Returns one of the run's `games`. It never reads the name as a file to load."""
    name = canonical_name(typed).lower()
    if ":" in name:  # A library's game may be named as it is for training, like gym:Taxi-v4.
        with suppress(InputError):
            name = LibraryName.parse(typed).task_name()
    if name not in games:
        raise NotFound(f"run {run} has no game {typed!r}: it has {', '.join(games)}")
    return name


def read_report(location: Location) -> RunReport:
    """Reads what the pages show of a run, without running any game's code."""
    status, folder = read_status(location), location.folder
    settings = _settings(location, list(status.tasks))
    return RunReport(
        location.name, status, folder.curves() if folder else [], settings, str(folder) if folder else None
    )


def _settings(location: Location, games: Sequence[str]) -> dict[str, Settings]:
    """Returns each game's settings, with those of the whole run, under the names that `--set` takes."""
    try:
        settings = read_settings(location)
    except InputError:  # The run has no job, but its tasks have their recipes.
        return {game: spec_settings(location.task_spec(game)) for game in games}
    return {game: flat_settings(settings | {"games": settings["games"][game]}) for game in games}
