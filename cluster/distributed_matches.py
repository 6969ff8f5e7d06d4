"""Plays a tournament's bouts: in this process while that is quick, and otherwise as Ray tasks.

As in training, Ray lives in a driver process with a session of its own, which runs `main`. It reads
its orders from a pipe, writes back the outcomes in the order of the bouts, and ends when the pipe closes.
"""

import logging
import os
import pickle
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from itertools import islice
from pathlib import Path
from typing import Any, BinaryIO

from numba.core.event import install_timer

from qarena.actors.failures import as_qarena_error
from qarena.actors.job import MAX_WORKERS
from qarena.arena.players import Player
from qarena.arena.referee import Referee
from qarena.arena.schedule import MatchBatch, Outcome, TournamentFormat, play_batch
from qarena.cluster.machine import available_memory, usable_cores
from qarena.cluster.private_ray import check_address, join_ray, start_ray
from qarena.cluster.process_reaper import swept_session
from qarena.core.errors import InputError, QarenaError
from qarena.inference.player_loader import Lineup, PackedPlayers

TRIAL_SECONDS = 2.0
"""Of play in this process, from which the rest is foreseen."""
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
class _Orders:
    kit: PackedPlayers
    form: TournamentFormat
    saving: bool


def play_batches(
    lineup: Lineup,
    form: TournamentFormat,
    referee: Referee,
    batches: Sequence[MatchBatch],
    spread: MatchPlacement,
    saving: bool,
) -> Generator[Outcome, None, None]:
    """An outcome for each bout, in order."""
    if spread.on_ray and lineup.attended:
        raise InputError("a human plays in this terminal: leave out --ray and --workers")
    if not spread.on_ray:
        here = (play_batch(form, referee, lineup.players, batch, saving) for batch in batches)
        workers = min(usable_cores(), available_memory() // (lineup.memory_bytes() + _WORKER_BYTES))
        may_spread = workers > 1 and not (spread.in_process or spread.workers or lineup.attended)
        done, seconds = _trial(here) if may_spread else ([], 0.0)
        if seconds * (len(batches) - len(done)) <= WORTH_RAY_SECONDS * max(len(done), 1):
            yield from done
            yield from here
            return
        # The trial's games are played again, since a run that is still training will have changed.
        _log.warning("This would take long on one core: starting Ray, with %d workers.", workers)
        spread = MatchPlacement(workers)
    yield from _on_ray(_Orders(lineup.pack(), form, saving), batches, spread)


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


def _on_ray(orders: _Orders, batches: Sequence[MatchBatch], spread: MatchPlacement) -> Iterator[Outcome]:
    with tempfile.TemporaryFile() as log:
        command, pipe = [sys.executable, "-P", "-c", f"import {__name__}; {__name__}.main()"], subprocess.PIPE
        driver = subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=log, start_new_session=True)
        assert driver.stdin and driver.stdout
        try:
            with suppress(BrokenPipeError):  # reading will say why
                driver.stdin.write(pickle.dumps((orders, batches, spread)))
                driver.stdin.flush()
            while (message := pickle.load(driver.stdout)) is not None:
                if isinstance(message, QarenaError):
                    raise message
                if isinstance(message, str):
                    _log.warning(message)
                else:
                    yield message
        except (EOFError, pickle.UnpicklingError):
            log.seek(max(log.seek(0, os.SEEK_END) - 500, 0))
            said = log.read().decode(errors="replace").strip()
            raise QarenaError(f"the tournament's Ray driver ended early: try --in-process. {said}".strip()) from None
        finally:
            with suppress(BrokenPipeError):
                driver.stdin.close()
            driver.stdout.close()
            driver.wait()


def _drive(inbox: BinaryIO, send: Callable[[object], None], scratch: Path) -> None:
    orders, batches, spread = pickle.load(inbox)
    threading.Thread(target=lambda: (inbox.read(), os._exit(1)), daemon=True).start()  # the janitor does the rest
    if spread.ray:
        join_ray(spread.ray)
    else:
        start_ray(scratch, cpus=spread.workers)
    import ray

    # Tasks, not actors: they take whatever CPUs a cluster has or gains, and are played again if a node is lost.
    task, shared = ray.remote(num_cpus=1)(_play_there), ray.put(orders)
    waiting, running, finished, sent = iter(enumerate(batches)), dict[Any, int](), dict[int, object](), 0
    while sent < len(batches):
        at_once = spread.workers or 2 * int(ray.cluster_resources().get("CPU", 0)) + 1
        for number, batch in islice(waiting, max(at_once - len(running), 0)):
            running[task.remote([shared], batch)] = number
        ready, _ = ray.wait(list(running), timeout=_PATIENCE_SECONDS)
        if not ready and not sent and not finished and spread.ray and not ray.available_resources().get("CPU"):
            send("No game has ended yet, and the cluster has no free CPU: the tournament takes those that come free.")
        for call in ready:
            finished[running.pop(call)] = ray.get(call)
        while sent in finished:
            send(finished.pop(sent))
            sent += 1


def _play_there(shared: list[Any], batch: MatchBatch) -> Outcome | QarenaError:
    """In a list, the orders stay a reference, which only a worker's first task fetches."""
    try:
        form, referee, players, saving = _seated(shared[0])
        return play_batch(form, referee, players, batch, saving)
    except Exception as error:
        return as_qarena_error(error)


@cache
def _seated(reference: Any) -> tuple[TournamentFormat, Referee, list[Player], bool]:
    import ray

    orders: _Orders = ray.get(reference)
    with tempfile.TemporaryDirectory(prefix="qarena-") as folder:
        rules, players = orders.kit.unpack(Path(folder))
    return orders.form, Referee(rules, orders.form.seed, orders.form.opening), players, orders.saving


def main() -> None:
    # Ray prints on the standard streams, so the launcher's pipes move out of their way.
    inbox, outbox = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)

    def send(message: object) -> None:
        with suppress(BrokenPipeError):
            outbox.write(pickle.dumps(message))
            outbox.flush()

    ending = None
    with swept_session() as scratch:
        try:
            _drive(inbox, send, scratch)
        except Exception as error:
            ending = as_qarena_error(error)
    send(ending)
    os._exit(0)  # Ray's exit handlers would wait for the processes that were just swept away
