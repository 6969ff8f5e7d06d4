"""Puts the product into a simulated world, and plays one schedule."""

import math
import tempfile
from dataclasses import replace
from functools import partial
from random import Random
from types import SimpleNamespace

import pytest

from qarena.games.tictactoe.game import TicTacToe
from qarena.learning.exact.recipe import ExactRecipe
from qarena.learning.task import TaskSpec
from qarena.runs.job import Job, RunSettings, TaskSettings
from qarena.store.disk.runs import Runs
from qarena.store.redis.replica_sync import ReplicaSync
from qarena.store.redis.table import Table
from tests.simulation import faults, monitors
from tests.simulation.disk import Disk
from tests.simulation.learner import SCHEMA
from tests.simulation.network import Network
from tests.simulation.oracle import BrokenPromise, Oracle, require
from tests.simulation.runtime import Event, Runtime
from tests.simulation.schedule import Schedule
from tests.simulation.scheduler import Scheduler
from tests.simulation.user import User

_TASK = "counting"
_SPEC = TaskSpec(name=_TASK, game="tictactoe", rules_version=1, preset="exact", recipe=ExactRecipe())


class World:
    def __init__(self, seed, server, **changes):
        """`changes` replace fields of the seed's schedule."""
        self.seed, self.server, self.random = seed, server, Random(seed)
        self.schedule = replace(Schedule.draw(self.random), **changes)
        self.scheduler = Scheduler(self.random)
        self.runtime, self.oracle = Runtime(self.scheduler), Oracle(self)
        self.network = Network(self.scheduler, server, self.runtime.time_of_day, self.schedule, self.oracle)
        self.disk = Disk(self.scheduler, self.oracle.check_checkpoints)
        self.table = Table(None, "run", _TASK, SCHEMA)
        self.job = _job(self.schedule)
        self.ending_seconds = 250
        """A run must end within this time of its last fault."""
        self.slow_seconds = (2, 15)
        self.struck = []
        """The kinds of the faults so far."""
        self._faults_ended = math.inf
        self.replica = self.complaint = None

    @property
    def calm_since(self):
        """The time since which a coordinator has been at work with no fault in its way."""
        return max(self._faults_ended, self.network.last_delivery, self.user.working_since)

    @property
    def checkpoints(self):
        return self.folder.checkpoints(_TASK)

    def event(self):
        return Event(self.scheduler)

    def play(self):
        """Sets `complaint` if a promise is broken."""
        self.server.reset()
        with tempfile.TemporaryDirectory() as runs, pytest.MonkeyPatch.context() as patch:
            self.folder = Runs(runs).folder(self.table.run)
            self._install(patch)
            try:
                self.scheduler.run(self._main)
            except BrokenPromise as broken:
                self.complaint = str(broken).replace(runs, "RUNS")
            finally:
                self.scheduler.close()
        return self

    def _main(self):
        scheduler = self.scheduler
        self.folder.create(self.job.model_dump(mode="json"), {_TASK: _SPEC.model_dump_json()})
        self.run_id = self.folder.manifest.id
        self.user = User(self)
        scheduler.spawn(self._disturb)
        scheduler.spawn(partial(monitors.follow_log, self))
        scheduler.spawn(partial(monitors.watch_storage, self))
        scheduler.spawn(partial(monitors.watch_checkpoints, self))
        status = self.user.train()
        while scheduler.now <= max(self._faults_ended, self.network.last_delivery):
            scheduler.sleep(1)
        self.oracle.check_end(status)

    def _disturb(self):
        faults.inject(self, self.schedule.faults)
        self._faults_ended = self.scheduler.now
        self.scheduler.sleep(self.ending_seconds)
        require(self.user.done, "the run does not end")

    def _install(self, patch):
        self.runtime.install(patch)
        self.disk.install(patch)
        algorithm = SimpleNamespace(
            learner=lambda seeds, threads: self.oracle.new_learner(),
            round_episodes=50,
            rounds_a_worker=5,
            **dict.fromkeys(("threaded", "preallocated", "divisible"), False),
        )
        rules = SimpleNamespace(game=TicTacToe(), facts=SimpleNamespace(name=_TASK))
        task = SimpleNamespace(name=_TASK, source=None, schema=SCHEMA, rules=rules, algorithm=algorithm)
        for name, value in {
            "actors.worker.Task": lambda *_: task,
            "actors.task_controller.Task": lambda *_: task,
            "actors.worker.ReplicaSync": self._replica_sync,
            "actors.worker.as_qarena_error": self.oracle.check_error,
            "actors.coordinator.as_qarena_error": self.oracle.check_error,
            "store.segments.SEGMENT_BYTES": self.schedule.segment_bytes,
            "store.redis.table._LEAST_LOG_BYTES": self.schedule.least_log_bytes,
            "store.redis.table_manager._SWEEP_SECONDS": monitors.SWEEP_SECONDS,
            "store.redis.garbage._READER_SILENCE_MS": monitors.READER_SILENCE_SECONDS * 1000,
        }.items():
            patch.setattr(f"qarena.{name}", value)

    def _replica_sync(self, table, token, replica):
        self.oracle.note_token(token, replica)
        return ReplicaSync(table, token, replica)


def _job(schedule):
    run = RunSettings(
        seed=0,
        checkpoint_every=schedule.checkpoint_every,
        keep_checkpoints=schedule.keep_checkpoints,
        tournament_share=0,
    )
    budget = {"time": schedule.seconds} if schedule.seconds else {"episodes": schedule.episodes}
    period = {"sync_every": schedule.sync_every} if schedule.sync_every else {}
    task = TaskSettings(workers=schedule.workers, evaluation_games=0, **budget, **period)
    return Job(settings=run, tasks={_TASK: task})
