"""A worker plays, and at the end of each round hands its changes to a background thread.

That thread has them merged with the other workers' changes. The worker plays on until the result arrives.
"""

import math
import os
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import Future, wait
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from typing import NamedTuple

from qarena.actors.executors import SerialExecutor
from qarena.actors.failures import as_qarena_error, traceback_of
from qarena.actors.messages import WorkerCommand, WorkerConfig, WorkerReport, WorkerTimes
from qarena.actors.pacing import SyncCost, SyncPeriod
from qarena.core import activity
from qarena.core.clock import Clock, awake_time
from qarena.core.units import MAX_COUNT
from qarena.core.watchdog import Watchdog
from qarena.learning.algorithm import Progress
from qarena.learning.task import Task, TaskSpec
from qarena.play.supervision import earlier_crash
from qarena.store.redis.client import RedisClient
from qarena.store.redis.log_reader import Download
from qarena.store.redis.replica_sync import Contribution, ReplicaSync
from qarena.store.redis.table import Table
from qarena.store.redis.writer import Grant
from qarena.store.train_stats import TrainStats

_SLICE_SECONDS = 1.0
"""A round is played in slices, between which the worker looks at its command and at the store."""
_SLICES_WHILE_MERGING, _SHORTEST_SLICE_SECONDS = 20, 0.01
"""While a merged change is on its way, a slice is this part of the period, so that the change is soon applied."""
_GRANT_SECONDS = 0.25
"""Play waits for the round trip of a new grant, but an old one may not tell that the round has been cut short."""
_FIRST_SLICE_EPISODES = 32
_IDLE_SECONDS, _MILESTONE_POLL_SECONDS = 0.1, 0.02
_PATIENCE_SHARE, _LEAST_PATIENCE_SECONDS = 0.25, 0.25
"""A round waits this share of the time between full syncs for a late worker."""
_ROUNDS_A_STAGE = 20
_FEWEST_CORES = 0.02


class _Exchanged(NamedTuple):
    download: Download
    grant: Grant
    granted_at: float
    processor_seconds: float
    full: bool


class Worker:
    """One thread calls `step` until it returns False. Any other may set `command` and read `report`."""

    def __init__(
        self, config: WorkerConfig, connect: Callable[[], RedisClient], node: str, clock: Clock = awake_time
    ) -> None:
        self._config, self._connect, self._clock = config, connect, clock
        self._executor = SerialExecutor()
        self._exchange: Future[_Exchanged | None] | None = None
        self._unsynced = TrainStats()
        """This is what it has played since its last cut."""
        self._cut_episodes = 0
        self._slice_episodes = _FIRST_SLICE_EPISODES
        self._cut_seconds = self._processor_at_cut = 0.0
        self._cost = SyncCost()
        """That of the rounds since the last full sync."""
        self._thread: threading.Thread | None = None
        self.command = WorkerCommand()
        self.report = WorkerReport(node, os.getpid())

    def run(self) -> None:
        while self.step():
            pass

    def latest_report(self) -> WorkerReport:
        doing = activity.current(self._thread) if self._thread and not self.report.ready else ""
        return replace(self.report, doing=doing)

    def checked_report(self) -> WorkerReport:
        """Returns the report, with an error if the game's rules have hung on the worker's threads."""
        if self.report.playing and (fault := self._watchdog.fault()):
            self.report = replace(self.report, left=True, error=fault)
        return self.latest_report()

    def step(self) -> bool:
        """Gets ready, or plays one slice. An error ends the worker, and goes into its report."""
        try:
            if not self.report.ready:
                self._prepare()
            elif not self.report.playing:
                self._begin()
            elif self._config.repeatable:
                self._play_counted_round()
            else:
                self._play_slice()
        except Exception as error:
            self.report = replace(self.report, left=True, traceback=traceback_of(error), error=as_qarena_error(error))
        if self.report.left:
            self._executor.close()
        return not self.report.left

    def _prepare(self) -> None:
        config, self._thread = self._config, threading.current_thread()
        self._task = Task(TaskSpec.model_validate_json(config.spec), config.source)
        self._watchdog = Watchdog(self._task.name, config.stall_seconds)
        if crash := earlier_crash(self._task.rules, config.crash_log):
            raise crash
        if config.algorithm_source:
            self._task.algorithm.load_code(config.algorithm_source)
        self._learner = self._task.algorithm.learner(config.seeds, config.threads)
        self._table = Table(self._connect(), config.run, self._task.name, self._task.schema)
        self._sync = ReplicaSync(self._table, config.token, self._learner.table)
        self._sync.compile()
        with activity.doing("loading the table"):
            self._state = self._sync.log_reader.catch_up()
        self.report = replace(self.report, ready=True)

    def _begin(self) -> None:
        if self.command.hold or self.command.leave:
            self.report = replace(self.report, left=self.command.leave)
            time.sleep(_MILESTONE_POLL_SECONDS)
            return
        algorithm, fixed = self._task.algorithm, self._config.sync_every
        self._period = SyncPeriod(fixed, not algorithm.preallocated, self.command.workers, algorithm.rounds_a_worker)
        self._sync.writer.period = self._period.seconds
        self._reserve(0)
        self._round, self._cut_at = self._grant.open_round, self._clock()
        self.report = replace(self.report, playing=True)

    def _play_slice(self) -> None:
        if self._exchange and self._exchange.done():
            self._rebase()
        if not self._exchange:
            self._wait_at_milestone()
        if self._is_over():
            self._leave()
        elif self._exchange:
            # While a round is stuck, playing on would put ever more at risk.
            stuck = self._clock() - self._cut_at > 2 * max(self._period.between_full_syncs, _SLICE_SECONDS)
            seconds = self._period.seconds / (2 if self._grant.alone else _SLICES_WHILE_MERGING)
            if stuck or not self._train(max(seconds, _SHORTEST_SLICE_SECONDS)):
                with self._timed("wait_seconds"):
                    wait([self._exchange], _IDLE_SECONDS)
        elif not ((goes_on := self._train(math.inf)) and self._seconds_left_in_round() > 0) and not self._is_over():
            if not (self._unsynced.episodes or self._sync.held.episodes):
                with self._timed("wait_seconds"):  # Others hold the last episodes, or the coordinator is behind.
                    time.sleep(_IDLE_SECONDS)
            contribution = self._cut(may_hold=goes_on and not self._config.sync_every)
            self._exchange = self._executor.submit(partial(self._exchange_changes, contribution))

    def _wait_at_milestone(self) -> None:
        """Waits while the coordinator evaluates or saves the table at an exact count. The task's clock stops too."""
        if not self._at_milestone():
            return
        while self._at_milestone() and not self.command.leave:
            time.sleep(_MILESTONE_POLL_SECONDS)
            self._state = replace(self._state, limit=self._table.state().limit)
        self._reserve(0)
        self._cut_at = self._clock()

    def _at_milestone(self) -> bool:
        limit = self._state.limit or math.inf
        return limit <= self._state.stats.episodes < (self.command.episodes or math.inf)

    def _train(self, most_seconds: float) -> bool:
        """Plays one slice. Returns False if there is nothing to play, or if a sync should not wait."""
        played, settled = self._cut_episodes + self._unsynced.episodes, self._learner.settled
        wanted = self._portion() if self._state.limit else MAX_COUNT - played
        if self._grant.episodes - played <= wanted / 2 or self._clock() - self._granted_at > _GRANT_SECONDS:
            self._reserve(played + wanted)
        allowed = self._grant.episodes - played
        if self._state.congested or allowed <= 0:  # It is negative if a failover has lost a reservation.
            return False
        seconds = min(most_seconds, _SLICE_SECONDS, self._seconds_left())
        seconds = max(seconds if self._exchange else min(seconds, self._seconds_left_in_round()), 0)
        began = self._clock()
        with self._timed("play_seconds"):
            stats = self._learner.train(allowed, seconds, self._progress(self.command.checkpoints))
        took = self._clock() - began
        self._unsynced += stats
        self._slice_episodes = math.ceil(min(_SLICE_SECONDS / max(took, 1e-6), 8) * stats.episodes * 1.25)
        # Unless time is up or a thread has played its share, the learner returned because its changes are many.
        urgent = took < seconds and stats.episodes < allowed // self._config.threads
        return not urgent and self._learner.settled <= settled

    def _portion(self) -> int:
        """Under a limit a worker reserves few episodes at a time, so that all reach the limit together."""
        left = (self._state.limit or 0) - self._state.stats.episodes
        return min(self._slice_episodes, math.ceil(left / max(self._grant.writers, 1))) if left > 0 else 0

    def _play_counted_round(self) -> None:
        """Repeatable workers take turns on one thread, and the last of them to publish merges the round."""
        with self._timed("sync_seconds"):
            self._state = self._sync.rebase(self._sync.download())
        self.report = replace(self.report, episodes=self._cut_episodes, settled=self._learner.settled)
        self._wait_at_milestone()  # It keeps its turn, so the result does not depend on how long that takes.
        if self._is_over():
            self._leave()
            return
        episodes = self._task.algorithm.round_episodes
        allowed = self._reserve(self._cut_episodes + episodes) - self._cut_episodes
        self._round = self._grant.open_round
        while self._state.congested and not self.command.leave:  # It keeps its turn, so the result stays the same.
            time.sleep(_IDLE_SECONDS)
            self._state = self._table.state()
        # Checkpoints fall by the clock, so a recipe that follows them is told of stages in episodes instead.
        stage = self._state.stats.episodes // (episodes * _ROUNDS_A_STAGE)
        with self._timed("play_seconds"):
            self._unsynced = self._learner.train(allowed, math.inf, self._progress(stage))
        contribution = self._cut()
        with self._timed("sync_seconds"):
            self._sync.publish(contribution)
            self._sync.writer.merge_available(patience=None)

    def _reserve(self, episodes: int) -> int:
        with self._timed("sync_seconds"):
            self._grant, self._granted_at = self._sync.writer.reserve(episodes), self._clock()
        return self._grant.episodes

    def _cut(self, may_hold: bool = False) -> Contribution:
        began, stats, self._unsynced = self._clock(), self._unsynced, TrainStats()
        with self._timed("sync_seconds"):
            direct = self._grant.alone and not self._sync.awaits_round
            contribution = self._sync.cut(stats, None if direct else self._round, may_hold)
        self.report = replace(self.report, period=began - self._cut_at)
        self._cut_episodes += stats.episodes
        self._cut_at, self._cut_seconds, self._processor_at_cut = began, self._clock() - began, time.process_time()
        return contribution

    def _exchange_changes(self, contribution: Contribution) -> _Exchanged | None:
        """Runs in the background. The new grant tells when the next round ends."""
        began = time.thread_time()
        if not (download := self._sync.exchange(contribution, self._patience, self.command.rank)):
            return None
        grant = self._sync.writer.reserve(0 if download.view.state.limit else MAX_COUNT)
        return _Exchanged(download, grant, self._clock(), time.thread_time() - began, contribution.full)

    def _rebase(self) -> None:
        assert self._exchange
        exchanged, self._exchange = self._exchange.result(), None
        assert exchanged
        began, exchange_seconds = self._clock(), exchanged.processor_seconds
        with self._timed("sync_seconds"):
            self._state = self._sync.rebase(exchanged.download)
        self._round = self._state.merged_rounds + 1
        self._grant, self._granted_at = exchanged.grant, exchanged.granted_at
        staleness, paused = began - self._cut_at, self._cut_seconds + self._clock() - began
        # On a loaded machine a worker gets less than its cores, and each second of them is a longer time of play.
        cores = min((time.process_time() - self._processor_at_cut) / max(staleness, 1e-3), self._config.threads)
        self._cost = self._cost.plus(paused + exchange_seconds / max(cores, _FEWEST_CORES), staleness)
        if exchanged.full:
            self._period.adapt(self._cost, self._grant.writers, self._grant.trained_seconds)
            self._sync.writer.period, self._cost = self._period.seconds, SyncCost()
        self.report = replace(
            self.report,
            episodes=self._cut_episodes - self._sync.held.episodes,
            times=self.report.times + WorkerTimes(exchange_seconds=exchange_seconds),
            staleness=staleness,
            settled=self._learner.settled,
        )

    def _leave(self) -> None:
        """Publishes what is left, and helps with the merge if it is the last. It downloads nothing."""
        if self._exchange:
            self._sync.stop_waiting()
            with self._timed("wait_seconds"):
                self._exchange.result()
        self._sync.publish(self._cut(), leaving=True)
        self._sync.writer.merge_available(patience=None, preferred=self.command.rank)
        self.report = replace(self.report, episodes=self._cut_episodes, settled=self._learner.settled, left=True)

    @contextmanager
    def _timed(self, field: str) -> Iterator[None]:
        began = self._clock()
        yield
        self.report = replace(self.report, times=self.report.times + WorkerTimes(**{field: self._clock() - began}))

    @property
    def _patience(self) -> float:
        return max(_PATIENCE_SHARE * self._period.between_full_syncs, _LEAST_PATIENCE_SECONDS)

    def _progress(self, checkpoints: int) -> Progress:
        command, replicas = self.command, max(self._grant.writers, 1)
        own = self._sync.unmerged_episodes + self._unsynced.episodes
        episodes = self._state.stats.episodes + own * replicas  # The others have played about as many.
        return Progress(episodes, command.rank, command.workers, checkpoints, replicas, self._state.merged_rounds)

    def _seconds_left_in_round(self) -> float:
        missed = self._grant.open_round > self._round
        return 0 if missed else self._grant.seconds_left - (self._clock() - self._granted_at)

    def _seconds_left(self) -> float:
        playing_for = self._clock() - self._granted_at if self._grant.episodes else 0
        return (self.command.seconds or math.inf) - self._grant.trained_seconds - playing_for

    def _is_over(self) -> bool:
        episodes = self._state.stats.episodes + self._sync.unmerged_episodes + self._unsynced.episodes
        return self.command.leave or self._seconds_left() <= 0 or episodes >= (self.command.episodes or math.inf)
