"""Starts a session of a run: checks everything that can be checked, takes the run, and starts its coordinator."""

import os
import secrets
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from qarena.actors.coordinator import Coordinator, claim_run
from qarena.actors.executors import SerialExecutor
from qarena.actors.hosts import Host, ThreadHost
from qarena.actors.messages import SessionConfig
from qarena.actors.placement import Demand, plan_machine
from qarena.actors.tensorboard import check_tensorboard
from qarena.cluster import coordinating
from qarena.cluster.creating import create_run
from qarena.cluster.driver import STARTED, Driver
from qarena.cluster.machine import checked_memory
from qarena.cluster.precompiler import Precompiler
from qarena.cluster.private_ray import check_address
from qarena.cluster.resuming import (
    changed_run,
    check_checkpoints,
    record_changes,
    request_id,
    rescue_tables,
    resume_lock,
)
from qarena.core.containment import is_contained, on_fault
from qarena.core.errors import InputError, QarenaError
from qarena.core.machine import usable_cores
from qarena.learning.task import Task
from qarena.runs.job import Job, TaskSettings
from qarena.runs.jobs import PlannedJob
from qarena.runs.memory_needs import MemoryNeeds
from qarena.runs.processes import Process
from qarena.runs.provenance import with_history
from qarena.runs.run_status import read_status, stored_status
from qarena.runs.status import Budget, RunStatus, TaskStatus
from qarena.store.disk.runs import RunFolder, Runs
from qarena.store.errors import NameTaken
from qarena.store.location import Location, forget_redis, is_copy, locate_folder, note_redis
from qarena.store.redis.client import RedisClient, connect, in_memory
from qarena.store.redis.passwords import with_password
from qarena.store.redis.run_record import Lease, RunRecord

_STARTING_LEASE_SECONDS = 60
_PATIENCE_SECONDS = 5


@dataclass(frozen=True)
class Placement:
    """Where a session runs. By default that is a private Ray and Redis on this machine."""

    redis: str | None = None
    ray: str | None = None
    detach: bool = False
    in_process: bool = False

    def __post_init__(self) -> None:
        if self.in_process and (self.ray or self.detach):
            raise InputError(f"--in-process runs inside this process: leave out --{'ray' if self.ray else 'detach'}")
        if self.ray and not self.redis:
            raise InputError("--ray needs --redis URL too: a Redis that every node of the cluster can reach")

    @property
    def is_private_ray(self) -> bool:
        return not (self.ray or self.in_process)

    def reach(self) -> RedisClient | None:
        """Refuses servers that could not hold a run, and returns the user's Redis, if there is one."""
        server = connect(self.redis, patience=_PATIENCE_SECONDS) if self.redis else None
        if server:
            server.refuse_eviction()
        if self.ray:
            check_address(self.ray)
        return server


@dataclass(frozen=True)
class Reservation:
    """What Ray has set aside for one run of a sweep, whose coordinator is a thread of a Ray task."""

    cores: int
    host: Host | None
    """With None, its worker is a thread of that task too."""


class Session:
    """One `train` or `resume`, from the side of the process that asked for it."""

    def __init__(self, placement: Placement, reservation: Reservation | None = None) -> None:
        self.placement, self._reservation = placement, reservation
        self._changed: dict[str, dict[str, Any]] = {}
        self._id = secrets.token_hex(8)
        self._server = placement.reach()
        self._driver: Driver | None = None
        self._precompiler = Precompiler(())
        self._memory: MemoryNeeds | None = None
        self._new = self._started = self._keeps_name = False
        self.outcome: RunStatus | None = None
        """The last status, once `news` has ended."""

    def train(self, planned: PlannedJob, runs: Runs, name: str | None) -> None:
        tasks = {game: Task(spec) for game, spec in planned.specs.items()}
        actors = self._count_actors(planned.job, tasks, TaskSettings())
        if planned.job.settings.tensorboard:
            check_tensorboard(runs.root)
        job = with_history(planned.job, tasks, dict.fromkeys(tasks, 0), {})
        self.folder, self._new = create_run(replace(planned, job=job), runs, name, self._server), True
        self._keeps_name = name is not None and name == planned.name
        statuses = {game: TaskStatus(budget=_budget(settings)) for game, settings in planned.job.tasks.items()}
        self._start(tasks, statuses, TaskSettings(), actors, [])

    def resume(
        self, folder: RunFolder, more: TaskSettings, settings: Mapping[str, Any] = {}, games: Sequence[str] = ()
    ) -> bool:
        """`more` holds the flags, and `games` name moved files. Without any budget left it only returns False."""
        self.folder = folder
        with resume_lock(folder), closing(self._last_location()) as last:
            job, before = Job.model_validate(folder.manifest.job), read_status(last, needs_redis=bool(self._server))
            if before.active:
                raise InputError(f"run {folder.name} is already running: see `qarena status`, or stop it first")
            if request_id() and before.request == request_id() and all(task.budget for task in before.tasks.values()):
                more = more.model_copy(update={"time": None, "episodes": None})  # The first attempt has added them.
            spent = before.state == "finished" and not (more.time or more.episodes)
            if spent and not (settings or games):
                return False
            run = changed_run(folder, job, settings, games)
            if spent:
                return False
            if run.job.settings.tensorboard:
                check_tensorboard(folder.root)
            actors, warnings = self._count_actors(run.job, run.tasks, more), check_checkpoints(folder, job)
            statuses = {game: _resumed(before.tasks[game], job.tasks[game], more) for game in job.tasks}
            folder.settle(as_copy=is_copy(folder, self._record.read() if self._server else None))
            self.folder = folder.guarded(folder.manifest.id)
            if last.record and not (self._server and self._server.address == last.record.server.address):
                rescue_tables(self.folder, last.record, run.tasks, before)
            self._changed = record_changes(self.folder, job, run, before)
            self._fence(before)
            self._start(run.tasks, statuses, more, actors, warnings, before.resumes + 1)
        return True

    @property
    def has_folder(self) -> bool:
        with suppress(QarenaError):
            self.folder.root.guard()
            return True
        return False

    def status(self) -> RunStatus:
        return read_status(Location(self.folder.name, self.folder, self._record))

    def request_stop(self) -> None:
        self._record.request_stop()

    def news(self) -> Iterator[RunStatus | None]:
        """Yields the live status, or None if there is none, until the session ends or a cluster has taken it over."""
        try:
            for message in self._messages:
                self._started |= message == STARTED
                self.outcome = message if isinstance(message, RunStatus) else self.outcome
                status = None if message else self._live_status()
                if status and status.state == "running":
                    self._precompiler.note_training()
                yield status
        except QarenaError:
            self._undo_start()
            raise

    def close(self) -> None:
        """Ends what is still running in a driver. Threads cannot be ended, but have been asked to stop."""
        self._precompiler.close()
        if self._driver:
            self._driver.close(self.placement.detach)
            if not (self.placement.redis or self.placement.detach):
                with suppress(QarenaError):
                    if self.has_folder and stored_status(self.folder).session == self._id:
                        forget_redis(self.folder)
        if self._server:
            self._server.close()

    @property
    def _record(self) -> RunRecord:
        assert self._server
        return RunRecord(self._server, self.folder.manifest.name)

    def _live_status(self) -> RunStatus | None:
        with suppress(QarenaError):  # The coordinator deals with outages.
            if (recorded := self._record.read()) and recorded.status:
                return status if (status := RunStatus.model_validate(recorded.status)).active else None
        return None

    def _count_actors(self, job: Job, tasks: Mapping[str, Task], flags: TaskSettings) -> int:
        if self.placement.ray or (self._reservation and self._reservation.host):
            return 0  # Ray makes a worker that does not fit wait for room.
        demands = {game: Demand.of(task, job.tasks[game], flags.workers, flags.threads) for game, task in tasks.items()}
        plan = plan_machine(demands, usable_cores(), spread=not self.placement.in_process)
        self._memory = checked_memory(demands, plan, in_process=self.placement.in_process)
        return 1 + sum(map(len, plan.values()))

    def _last_location(self) -> Location:
        """The Redis that the folder names comes first, since the last session ran there."""
        location = locate_folder(self.folder)
        if self.placement.redis and not location.record:
            return locate_folder(self.folder, self.placement.redis)
        return location

    def _fence(self, before: RunStatus) -> None:
        """The last session is known to be over, so there is no need to wait for its lease to run out."""
        recorded = self._server and self._record.read()
        if recorded and recorded.alive and recorded.status and recorded.status["session"] == before.session:
            self._record.claim(self.folder.manifest.id, before.session).release(before.to_json())

    def _start(
        self,
        tasks: Mapping[str, Task],
        statuses: dict[str, TaskStatus],
        flags: TaskSettings,
        actors: int,
        warnings: list[str],
        resumes: int = 0,
    ) -> None:
        try:
            self._precompile(tasks)
            url = self._open_store()
            pid = self._driver.pid if self._driver else os.getpid()
            status = RunStatus(
                run=self.folder.name,
                tasks=statuses,
                warnings=warnings,
                folder=str(self.folder),
                session=self._id,
                request=request_id(),
                resumes=resumes,
                owner=None if self.placement.ray and self.placement.detach else Process.of(pid),
                steerable=bool(url),
                memory=self._memory,
                updated_at=time.time(),
            )
            lease = self._claim()
            lease.beat(status.to_json())
            self.folder.write("status", status.to_json())
            note_redis(self.folder, url) if url else forget_redis(self.folder)
            self._messages = self._coordinate(self._session_config(tasks, flags, url, lease.epoch), actors)
        except BaseException:
            self._undo_start()
            raise

    def _precompile(self, tasks: Mapping[str, Task]) -> None:
        """A program that trains in its own process is given no other. The command line has one already."""
        placement, job = self.placement, Job.model_validate(self.folder.manifest.job)
        in_command = placement.in_process and is_contained() and os.name == "posix" and not self._reservation
        if (in_command or (placement.is_private_ray and not placement.detach)) and usable_cores() > 1:
            evaluated = [game for game, settings in job.tasks.items() if settings.evaluation_games != 0]
            self._precompiler = Precompiler(tasks.values(), evaluated, placement.in_process)

    def _claim(self) -> Lease:
        """A name that the user has just chosen is refused if it is taken. Any other gives way."""
        try:
            return claim_run(self._record, self.folder, self._id, _STARTING_LEASE_SECONDS)
        except NameTaken:
            if self._keeps_name:
                raise
        self.folder.take_unique_name()
        return claim_run(self._record, self.folder, self._id, _STARTING_LEASE_SECONDS)

    def _open_store(self) -> str:
        """Returns its URL, with the password. That is empty if no other process can reach it."""
        placement = self.placement
        url = with_password(placement.redis) if placement.redis else ""
        if not placement.in_process:
            self._driver = Driver(placement.ray, "resume the run", private_redis=not url, detach=placement.detach)
            url = url or self._driver.redis_url
        self._server = self._server or (connect(url, patience=_PATIENCE_SECONDS) if url else in_memory())
        return url

    def _coordinate(self, config: SessionConfig, actors: int) -> Iterator[RunStatus | str | None]:
        if self._driver:
            job = partial(coordinating.as_actor, config, bool(self.placement.detach and self.placement.ray))
            return self._driver.run(job, actors, ["qarena.actors.worker"], partial(coordinating.record_failure, config))
        on_fault(coordinating.record_failure, config)
        server = connect(config.redis) if config.redis else self._record.server
        host = (self._reservation and self._reservation.host) or ThreadHost(server)
        with closing(SerialExecutor()) as executor:
            return coordinating.on_thread(executor.submit(Coordinator(config, server, host).run))

    def _session_config(self, tasks: Mapping[str, Task], flags: TaskSettings, url: str, epoch: int) -> SessionConfig:
        reserved = self._reservation
        return SessionConfig(
            folder=str(self.folder),
            run_id=self.folder.manifest.id,
            session=self._id,
            redis=url,
            sources={game: task.source for game, task in tasks.items() if task.source},
            algorithm_sources={game: text for game, task in tasks.items() if (text := task.algorithm.load_code())},
            changed=self._changed,
            storage_environment=self.folder.root.environment(),
            more_seconds=flags.time,
            more_episodes=flags.episodes,
            workers=flags.workers,
            threads=flags.threads,
            cores=reserved.cores if reserved else None if self.placement.ray else usable_cores(),
            in_process=self.placement.in_process and not (reserved and reserved.host),
            epoch=epoch,
        )

    def _undo_start(self) -> None:
        """Undoes a start that no coordinator took up, so that the same command can be given again."""
        if self._started:
            return
        with suppress(QarenaError):
            if self.placement.redis:
                self._record.claim(self.folder.manifest.id, self._id).release(None)  # Another's run refuses this.
                if self._new:
                    self._record.remove()
        if self._new:
            with suppress(QarenaError):
                self.folder.root.delete_folder()


def _budget(settings: TaskSettings) -> Budget:
    return Budget(seconds=settings.time, episodes=settings.episodes)


def _resumed(before: TaskStatus, settings: TaskSettings, more: TaskSettings) -> TaskStatus:
    afresh = {"state": "starting", "requested_workers": None}
    if more.time or more.episodes:  # The coordinator adds these to the counters that it finds.
        return before.model_copy(update=afresh | {"budget": None, "settled": False, "shortfall": None, "progress": 0})
    settled = before.settled and before.state == "finished"
    return before.model_copy(update=afresh | {"budget": before.budget or _budget(settings), "settled": settled})
