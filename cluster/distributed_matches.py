"""Plays a tournament's batches of games: in this process while that is quick, and otherwise as Ray tasks."""

import logging
import tempfile
import time
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import closing, nullcontext
from dataclasses import dataclass
from functools import cache, partial
from itertools import islice
from pathlib import Path
from typing import Any

from numba.core.event import install_timer

from qarena.actors.failures import as_qarena_error
from qarena.cluster.driver import Driver
from qarena.cluster.private_ray import check_address
from qarena.core.errors import InputError, QarenaError, RulesFault
from qarena.core.machine import usable_cores
from qarena.play.player_names import PathLike
from qarena.play.players import Player
from qarena.play.referee import Referee
from qarena.play.saved_games import header_line
from qarena.play.schedule import MatchBatch, Outcome, TournamentFormat, play_batch, schedule
from qarena.play.standings import Tournament, tabulate
from qarena.play.supervision import watched
from qarena.runs.job import MAX_WORKERS
from qarena.runs.memory_needs import usable_memory
from qarena.runs.player_loader import LoadedPlayers, PackedPlayers
from qarena.store.disk.storage_path import StoragePath

_OnProgress = Callable[[int, int], None]

TRIAL_SECONDS = 2.0
"""Games are played in this process for this long, to estimate how long the rest would take."""
WORTH_RAY_SECONDS = 45.0

_WORKER_BYTES = 400 * 2**20
_PATIENCE_SECONDS = 10.0

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class MatchPlacement:
    """Where games are played. With nothing set, that depends on how long they would take."""

    workers: int | None = None
    ray: str | None = None
    in_process: bool = False

    def __post_init__(self) -> None:
        if self.workers is not None and (type(self.workers) is not int or not 1 <= self.workers <= MAX_WORKERS):
            raise InputError(f"workers must be a whole number from 1 to {MAX_WORKERS}, not {self.workers!r}")
        if self.in_process and (self.ray or (self.workers or 1) > 1):
            raise InputError("--in-process plays one game at a time: leave it out, or else --ray and --workers")
        if self.ray:
            check_address(self.ray)

    @property
    def on_ray(self) -> bool:
        return bool(self.ray) or (self.workers or 1) > 1


@dataclass(frozen=True)
class _MatchConfig:
    players: PackedPlayers
    format: TournamentFormat
    saving: bool


def play_tournament(
    loaded: LoadedPlayers,
    format: TournamentFormat,
    placement: MatchPlacement,
    save: PathLike | None,
    progress: _OnProgress | None,
) -> Tournament:
    referee = Referee(loaded.rules, format.seed, format.opening)
    batches = schedule(format, referee, loaded.players, loaded.has_human)
    total, report = sum(len(batch.numbers) for batch in batches), progress or (lambda done, total: None)

    def played() -> Iterator[tuple[MatchBatch, Outcome]]:
        done = 0
        report(done, total)
        for batch, outcome in zip(batches, outcomes, strict=True):
            if file:
                file.write("".join(outcome.lines).encode())
            done += len(batch.numbers)
            report(done, total)
            yield batch, outcome

    with (
        StoragePath.at(save).writing() if save else nullcontext() as file,
        closing(_play_batches(loaded, format, referee, batches, placement, saving=bool(save))) as outcomes,
    ):
        if file:
            file.write(header_line(loaded.rules, loaded.options).encode())
        return tabulate(format, referee, [player.name for player in loaded.players], played())


def _play_batches(
    loaded: LoadedPlayers,
    format: TournamentFormat,
    referee: Referee,
    batches: Sequence[MatchBatch],
    placement: MatchPlacement,
    saving: bool,
) -> Generator[Outcome, None, None]:
    """Yields an outcome for each batch, in order."""
    if placement.on_ray and loaded.has_human:
        raise InputError("a human plays in this terminal: leave out --ray and --workers")
    if not placement.on_ray:
        here = (play_batch(format, referee, loaded.players, batch, saving) for batch in batches)
        workers = min(usable_cores(), usable_memory() // 2 // (loaded.memory_bytes() + _WORKER_BYTES))
        may_use_ray = workers > 1 and not (placement.in_process or placement.workers or loaded.has_human)
        done, seconds = _trial(here) if may_use_ray else ([], 0.0)
        if seconds * (len(batches) - len(done)) <= WORTH_RAY_SECONDS * max(len(done), 1):
            yield from done
            yield from here
            return
        # The trial's games are played again, since a run that is still training will have changed.
        _log.warning("This would take long on one core: starting Ray, with %d workers.", workers)
        placement = MatchPlacement(workers)
    yield from _on_ray(_MatchConfig(loaded.pack(), format, saving), batches, placement)


def _trial(outcomes: Iterator[Outcome]) -> tuple[list[Outcome], float]:
    """The first few outcomes, and the seconds that they took apart from compiling."""
    done, compiling, began = [], [0.0], time.monotonic()
    while (seconds := time.monotonic() - began - sum(compiling)) < TRIAL_SECONDS:
        with install_timer("numba:compiler_lock", compiling.append):
            outcome = next(outcomes, None)
        if outcome is None:
            break
        done.append(outcome)
    return done, seconds


def _on_ray(config: _MatchConfig, batches: Sequence[MatchBatch], placement: MatchPlacement) -> Iterator[Outcome]:
    with closing(Driver(placement.ray, "try --in-process")) as driver:
        for message in filter(None, driver.run(partial(_play_all, config, batches, placement), placement.workers or 1)):
            if isinstance(message, str):
                _log.warning(message)
            else:
                yield message


def _play_all(config: _MatchConfig, batches: Sequence[MatchBatch], placement: MatchPlacement) -> Iterator[object]:
    """A driver's job. It yields the outcomes in the order of the batches, and any warning as text."""
    import ray

    # Unlike actors, tasks use whatever CPUs a cluster has or gains, and Ray runs them again if a node is lost.
    task, shared = ray.remote(num_cpus=1)(_play_remotely), ray.put(config)
    waiting, running, finished, sent = iter(enumerate(batches)), dict[Any, int](), dict[int, object](), 0
    while sent < len(batches):
        at_once = placement.workers or 2 * int(ray.cluster_resources().get("CPU", 0)) + 1
        for number, batch in islice(waiting, max(at_once - len(running), 0)):
            running[task.remote([shared], batch)] = number
        ready, _ = ray.wait(list(running), timeout=_PATIENCE_SECONDS)
        if not ready and not sent and not finished and placement.ray and not ray.available_resources().get("CPU"):
            yield "No game has ended yet, and the cluster has no free CPU: the tournament waits for one."
        for call in ready:
            try:
                finished[running.pop(call)] = ray.get(call)
            except ray.exceptions.WorkerCrashedError:
                yield RulesFault("the rules or a player crashed a worker, each time that Ray tried the same games")
                return
        while sent in finished:
            yield finished.pop(sent)
            sent += 1


def _play_remotely(shared: list[Any], batch: MatchBatch) -> Outcome | QarenaError:
    """Ray does not resolve a reference inside a list, so only a worker's first task fetches the tables."""
    try:
        format, referee, players, saving = _load_players(shared[0])
        return watched(referee.rules, play_batch, format, referee, players, batch, saving)
    except Exception as error:
        return as_qarena_error(error)


@cache
def _load_players(reference: Any) -> tuple[TournamentFormat, Referee, list[Player], bool]:
    import ray

    config: _MatchConfig = ray.get(reference)
    with tempfile.TemporaryDirectory(prefix="qarena-") as folder:
        rules, players = config.players.unpack(Path(folder))
    return config.format, Referee(rules, config.format.seed, config.format.opening), players, config.saving
