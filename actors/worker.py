"""A worker: play for a while, sync, and again."""

import math
import os
import time
from collections.abc import Callable
from dataclasses import replace

from qarena.actors.failures import as_qarena_error
from qarena.actors.messages import WorkerCommand, WorkerConfig, WorkerReport
from qarena.actors.pacing import SyncPeriod
from qarena.learning.algorithm import Progress
from qarena.learning.task import Task, TaskSpec
from qarena.store.redis.client import RedisClient
from qarena.store.redis.table import Table
from qarena.store.redis.writer import Writer
from qarena.store.train_stats import TrainStats

_SLICE_SECONDS = 1.0
"""A round is played in slices, between which the worker looks at its order."""
_FIRST_SLICE_EPISODES = 32
_IDLE_SECONDS = 0.1
_ROUNDS_A_STAGE = 20


class Worker:
    """One thread calls `step` until it returns False. Any other may set `command` and read `report`."""

    def __init__(self, config: WorkerConfig, connect: Callable[[], RedisClient], node: str) -> None:
        self._config, self._connect = config, connect
        self._period = SyncPeriod(config.sync_every)
        self._slice_episodes = _FIRST_SLICE_EPISODES
        self.command = WorkerCommand()
        self.report = WorkerReport(node, os.getpid())

    def run(self) -> None:
        while self.step():
            pass

    def step(self) -> bool:
        """Gets ready, or plays one round. An error ends the worker, and goes into its report."""
        try:
            if self.report.playing:
                self._round()
            else:
                self._prepare()
        except Exception as error:
            self.report = replace(self.report, left=True, error=as_qarena_error(error))
        return not self.report.left

    def _prepare(self) -> None:
        config = self._config
        self._task = Task(TaskSpec.model_validate_json(config.spec), config.source)
        self._learner = self._task.algorithm.learner(config.seeds, config.threads)
        table = Table(self._connect(), config.run, self._task.name, self._task.schema)
        self._writer = Writer(table, config.token, self._learner.table)
        self._writer.pull()
        # An empty sync compiles whatever syncs need, before the first reservation starts the task's clock.
        self._state = self._writer.sync(TrainStats())
        self.report = replace(self.report, playing=True)

    def _round(self) -> None:
        if self._is_over(TrainStats(), 0):
            self.report = replace(self.report, left=True)
            return
        began = time.monotonic()
        stats = (
            TrainStats() if self._state.congested else self._play_counted() if self._config.repeatable else self._play()
        )
        played = time.monotonic()
        if not stats.episodes:  # others hold the last episodes, or the coordinator is behind with folding
            time.sleep(_IDLE_SECONDS)
            self._state = self._writer.pull()
            return
        if last := self._is_over(stats, played - began):
            self._writer.leave(stats)
        else:
            self._state = self._writer.sync(stats)
        sync_seconds = time.monotonic() - played
        self._period.adapt(sync_seconds, self.command.workers)
        self.report = replace(
            self.report,
            episodes=self.report.episodes + stats.episodes,
            play_seconds=self.report.play_seconds + played - began,
            sync_seconds=self.report.sync_seconds + sync_seconds,
            settled=self._learner.settled,
            left=last,
        )

    def _play(self) -> TrainStats:
        stats, settled = TrainStats(), self._learner.settled
        allowed = self._reserve(stats)
        deadline = time.monotonic() + min(self._period.seconds, self._seconds_left())
        while allowed > 0:
            began = time.monotonic()
            seconds = max(min(_SLICE_SECONDS, deadline - began), 0)
            played = self._learner.train(allowed, seconds, self._progress(stats, self.command.checkpoints))
            now = time.monotonic()
            stats += played
            self._slice_episodes = math.ceil(min(_SLICE_SECONDS / max(now - began, 1e-6), 8) * played.episodes * 1.25)
            # Unless time is up or a thread has played its share, the learner returned because a sync cannot wait.
            urgent = now - began < seconds and played.episodes < allowed // self._config.threads
            if now >= deadline or urgent or self.command.leave or self._learner.settled > settled:
                break
            allowed = self._reserve(stats)
        return stats

    def _reserve(self, stats: TrainStats) -> int:
        """The episodes that the next slice may play. Under a limit they are few, so that workers end together."""
        if self._state.limit is None:
            return self._writer.reserve() - stats.episodes
        return self._writer.reserve(stats.episodes + self._slice_episodes) - stats.episodes

    def _play_counted(self) -> TrainStats:
        episodes = self._task.algorithm.round_episodes
        # Checkpoints fall by the clock, so a recipe that follows them is told of stages in episodes instead.
        stage = self._state.stats.episodes // (episodes * _ROUNDS_A_STAGE)
        return self._learner.train(self._writer.reserve(episodes), math.inf, self._progress(TrainStats(), stage))

    def _progress(self, unsynced: TrainStats, checkpoints: int) -> Progress:
        command = self.command
        episodes = self._state.stats.episodes + unsynced.episodes * command.workers  # the others play on too
        return Progress(episodes, command.rank, command.workers, checkpoints)

    def _seconds_left(self) -> float:
        return (self._config.seconds_limit or math.inf) - self._state.seconds

    def _is_over(self, unsynced: TrainStats, seconds: float) -> bool:
        episodes = self._state.stats.episodes + unsynced.episodes
        return self.command.leave or seconds >= self._seconds_left() or episodes >= (self._state.limit or math.inf)
