"""A worker: play for a while, sync, and again."""

import math
import os
import time
from collections.abc import Callable
from dataclasses import replace

from qarena.actors.failures import portable
from qarena.actors.messages import Assignment, Order, Report
from qarena.actors.pacing import SyncPeriod
from qarena.learning.learner import Progress, Tally
from qarena.learning.task import Task, TaskSpec
from qarena.store.connection import Server
from qarena.store.table import Table
from qarena.store.writer import Writer

_SLICE_SECONDS = 1.0
"""A round is played in slices, between which the worker looks at its order."""
_FIRST_SLICE_EPISODES = 32
_IDLE_SECONDS = 0.1
_ROUNDS_A_STAGE = 20


class Worker:
    """One thread calls `step` until it returns False. Any other may set `order` and read `report`."""

    def __init__(self, assignment: Assignment, connect: Callable[[], Server], node: str) -> None:
        self._assignment, self._connect = assignment, connect
        self._period = SyncPeriod(assignment.sync_every)
        self._slice_episodes = _FIRST_SLICE_EPISODES
        self.order = Order()
        self.report = Report(node, os.getpid())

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
            self.report = replace(self.report, left=True, error=portable(error))
        return not self.report.left

    def _prepare(self) -> None:
        assignment = self._assignment
        self._task = Task(TaskSpec.model_validate_json(assignment.spec), assignment.source)
        self._learner = self._task.learner(assignment.seeds, assignment.threads)
        table = Table(self._connect(), assignment.run, self._task.name, self._task.schema)
        self._writer = Writer(table, assignment.token, self._learner.table)
        self._writer.pull()
        # An empty sync compiles whatever syncs need, before the first reservation starts the task's clock.
        self._state = self._writer.sync(Tally())
        self.report = replace(self.report, playing=True)

    def _round(self) -> None:
        if self._is_over(Tally(), 0):
            self.report = replace(self.report, left=True)
            return
        began = time.monotonic()
        tally = (
            Tally() if self._state.congested else self._play_counted() if self._assignment.repeatable else self._play()
        )
        played = time.monotonic()
        if not tally.episodes:  # others hold the last episodes, or the coordinator is behind with folding
            time.sleep(_IDLE_SECONDS)
            self._state = self._writer.pull()
            return
        if last := self._is_over(tally, played - began):
            self._writer.leave(tally)
        else:
            self._state = self._writer.sync(tally)
        sync_seconds = time.monotonic() - played
        self._period.adapt(sync_seconds, self.order.workers)
        self.report = replace(
            self.report,
            episodes=self.report.episodes + tally.episodes,
            play_seconds=self.report.play_seconds + played - began,
            sync_seconds=self.report.sync_seconds + sync_seconds,
            settled=self._learner.settled,
            left=last,
        )

    def _play(self) -> Tally:
        tally, settled = Tally(), self._learner.settled
        allowed = self._reserve(tally)
        deadline = time.monotonic() + min(self._period.seconds, self._seconds_left())
        while allowed > 0:
            began = time.monotonic()
            seconds = max(min(_SLICE_SECONDS, deadline - began), 0)
            played = self._learner.train(allowed, seconds, self._progress(tally, self.order.checkpoints))
            now = time.monotonic()
            tally += played
            self._slice_episodes = math.ceil(min(_SLICE_SECONDS / max(now - began, 1e-6), 8) * played.episodes * 1.25)
            # Unless time is up or a thread has played its share, the learner returned because a sync cannot wait.
            urgent = now - began < seconds and played.episodes < allowed // self._assignment.threads
            if now >= deadline or urgent or self.order.leave or self._learner.settled > settled:
                break
            allowed = self._reserve(tally)
        return tally

    def _reserve(self, tally: Tally) -> int:
        """The episodes that the next slice may play. Under a limit they are few, so that workers end together."""
        if self._state.limit is None:
            return self._writer.reserve() - tally.episodes
        return self._writer.reserve(tally.episodes + self._slice_episodes) - tally.episodes

    def _play_counted(self) -> Tally:
        episodes = self._task.round_episodes
        # Checkpoints fall by the clock, so a recipe that follows them is told of stages in episodes instead.
        stage = self._state.tally.episodes // (episodes * _ROUNDS_A_STAGE)
        return self._learner.train(self._writer.reserve(episodes), math.inf, self._progress(Tally(), stage))

    def _progress(self, unsynced: Tally, checkpoints: int) -> Progress:
        order = self.order
        episodes = self._state.tally.episodes + unsynced.episodes * order.workers  # the others play on too
        return Progress(episodes, order.place, order.workers, checkpoints)

    def _seconds_left(self) -> float:
        return (self._assignment.seconds_limit or math.inf) - self._state.seconds

    def _is_over(self, unsynced: Tally, seconds: float) -> bool:
        episodes = self._state.tally.episodes + unsynced.episodes
        return self.order.leave or seconds >= self._seconds_left() or episodes >= (self._state.limit or math.inf)
