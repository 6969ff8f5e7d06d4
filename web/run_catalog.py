"""The runs that a server may show: those in its folder, by name alone, and those on its Redis."""

import logging
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from functools import lru_cache
from typing import Any

from qarena.actors.status import RunStatus
from qarena.cluster.run_status import read_status, stored_status
from qarena.core.errors import InputError, QarenaError, unknown
from qarena.games.registry import canonical_name
from qarena.inference.stored_tasks import parse_spec
from qarena.inference.table_reader import TableReader, open_table
from qarena.render.pages import RunReport, Settings
from qarena.run import Run
from qarena.store.disk.runs import RunFolder, Runs, split_reference
from qarena.store.location import Location, locate_folder
from qarena.store.redis.client import connect
from qarena.store.redis.run_record import runs_on

_log = logging.getLogger(__name__)


class NotFound(InputError):
    """There is no such run, or no such game in it."""


class RunCatalog:
    def __init__(self, runs: str | None, redis: str | None = None) -> None:
        self.runs, self._redis = Runs(runs), redis
        self._warn_once = lru_cache(_log.warning)

    def names(self) -> list[str]:
        names = set(self.runs.names())
        if self._redis:
            with closing(connect(self._redis)) as server:
                names.update(runs_on(server))
        return sorted(names)

    def locate(self, name: str) -> Location:
        """Unlike the command line, it never reads `name` as a path."""
        if folder := self._folder(name):
            return locate_folder(folder, self._redis)
        if name not in (names := self.names()):
            raise NotFound(str(unknown("run", name, names)))
        return Location(name, None, None, self._redis).again()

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
            return Run(location, self._redis)

    def status(self, name: str) -> RunStatus:
        with self._reading(name) as location:
            return read_status(location)

    def statuses(self) -> list[RunStatus]:
        """Returns them by name. A run that cannot be read is left out, so that it does not hide the others."""
        found = []
        for name in self.names():
            try:
                found.append(self.status(name))
            except QarenaError as error:
                self._warn_once(str(error))
        return found

    def report(self, name: str) -> RunReport:
        with self._reading(name) as location:
            return read_report(location)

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
    if name not in games:
        raise NotFound(f"run {run} has no game {typed!r}: it has {', '.join(games)}")
    return name


def read_report(location: Location) -> RunReport:
    """Reads what the pages show of a run, without running any game's code."""
    status, folder = read_status(location), location.folder
    settings = {game: _settings(location, game) for game in status.tasks}
    return RunReport(location.name, status, folder.curves() if folder else [], settings)


def _settings(location: Location, game: str) -> Settings:
    """Returns the settings under the names that `--set` takes."""
    spec = parse_spec(location.task_spec(game), f"run {location.name}")
    recipe = spec.recipe.model_dump(mode="json", by_alias=False)
    job: dict[str, Any] = (location.folder and location.folder.manifest.job) or {}
    settings = {
        "preset": spec.preset,
        "levels": len(spec.levels) or None,
        **{f"game.{name}": value for name, value in spec.options.items()},
        **{f"rewards.{name}": value for name, value in (recipe.pop("rewards", None) or {}).items()},
        **recipe,
        **job.get("tasks", {}).get(game, {}),
        **job.get("settings", {}),
    }
    return {name: value for name, value in settings.items() if value is not None}
