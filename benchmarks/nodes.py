"""Simulated nodes: they take turns on one core, and sync through the real store code and a real Redis.

Each has a learner and a table of its own. It plays on while a round is being merged, for as long as a real node would.
"""

import math
import time
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from statistics import fmean
from typing import Any, NamedTuple

from qarena.actors.pacing import SyncCost, SyncPeriod
from qarena.learning.algorithm import Learner, Progress
from qarena.learning.task import Task
from qarena.play.agent import Agent
from qarena.store.redis.client import RedisClient
from qarena.store.redis.log_reader import LogReader
from qarena.store.redis.replica_sync import ReplicaSync
from qarena.store.redis.table import Table
from qarena.store.redis.table_manager import TableManager
from qarena.store.train_stats import TrainStats

_LATENCY_SECONDS = 9 * 0.0005
"""A round takes nine round trips one after another, here within one data centre."""
_ROUNDS_FOR_SPEED = 16
"""A network's moves get slower as it widens, so a round's moves follow the speed in the latest rounds."""


@dataclass
class _Node:
    learner: Learner
    sync: ReplicaSync
    played: TrainStats = field(default_factory=TrainStats)
    at_cut: TrainStats = field(default_factory=TrainStats)


class Round(NamedTuple):
    full: bool
    sync_seconds: float
    """The processor time of a node's sync, on average."""
    stale_seconds: float
    """From the cut to the merged change, if every node had a core of its own."""


class Nodes:
    def __init__(self, client: RedisClient, task: Task, count: int, seed: int) -> None:
        self._task, self._table = task, Table(client, "nodes", task.name, task.schema)
        self._manager = TableManager(self._table, epoch=1, grace_seconds=0)
        self._manager.restore(None)
        self._nodes = []
        for rank in range(count):
            learner = task.algorithm.learner([seed, count, rank], 1)
            sync = ReplicaSync(self._table, self._manager.issue(f"node-{rank}"), learner.table)
            sync.compile()
            self._state = sync.log_reader.catch_up()
            sync.writer.reserve(0)
            self._nodes.append(_Node(learner, sync))
        for node in self._nodes:
            node.sync.writer.reserve(0)  # Now it learns how many others there are.
        self._due = self.play_seconds = self.sync_seconds = 0.0
        """The last two are processor time, for each node."""

    @property
    def moves_each(self) -> float:
        """Only the moves whose changes are all in the store count."""
        return self._state.stats.moves / len(self._nodes)

    @property
    def charged_moves(self) -> float:
        """What a node could have played in the processor time of its play and its syncs."""
        return self._due * (1 + self.sync_seconds / self.play_seconds) if self.play_seconds else 0

    def traffic(self) -> dict[str, float]:
        """A node's bytes so far, on average. It reads the contributions that it merges, and every merged change."""
        syncs = [node.sync for node in self._nodes]
        return {
            "rounds": self._state.merged_rounds,
            "bytes sent": fmean(sync.writer.bytes_sent for sync in syncs),
            "bytes read": fmean(sync.writer.bytes_merged + sync.log_reader.bytes_received for sync in syncs),
        }

    def agent(self) -> Agent:
        agent = Agent(self._task)
        LogReader(self._table, agent.table).catch_up()
        return agent

    def train(self, charged_moves: float) -> None:
        """Plays rounds that are paced as real workers' are, with processor time for the clock."""
        algorithm = self._task.algorithm
        period = SyncPeriod(None, not algorithm.preallocated, len(self._nodes), algorithm.rounds_a_worker)
        cost, last, speed, played_ahead = SyncCost(), Round(True, 0, 0), 10_000.0, 0.0
        stale_moves, recent = {True: 0.0, False: 0.0}, deque([(self._due, self.play_seconds)], _ROUNDS_FOR_SPEED)
        while (left := charged_moves - self.charged_moves) > 0:
            moves = max(speed * max(period.seconds - last.sync_seconds, last.stale_seconds, 1e-3), played_ahead)
            if ending := moves * 1.5 > left:
                moves = left
            last = self.play_round(moves, None if ending else stale_moves.__getitem__)
            recent.append((self._due, self.play_seconds))
            speed = (self._due - recent[0][0]) / (self.play_seconds - recent[0][1])
            played_ahead, stale_moves[last.full] = stale_moves[last.full], speed * last.stale_seconds
            cost = cost.plus(last.sync_seconds, last.stale_seconds + last.sync_seconds)
            if last.full:
                period.adapt(cost, len(self._nodes), self.play_seconds + self.sync_seconds)
                cost = SyncCost()

    def play_round(self, moves: float, stale_moves: Callable[[bool], float] | None) -> Round:
        """`stale_moves` says how much of the next round is played before this one arrives, given whether this one is
        full. With None there is no next round."""
        count, self._due = len(self._nodes), self._due + moves
        self._play(self._due)
        number = None if count == 1 else self._state.merged_rounds + 1
        cuts: list[Any] = []

        def publish(node: _Node) -> None:
            cuts.append(node.sync.cut(node.played - node.at_cut, number, may_hold=stale_moves is not None))
            node.sync.publish(cuts[-1])
            node.at_cut = node.played

        def rebase(node: _Node) -> None:
            self._state = node.sync.rebase(node.sync.download())

        publishing = [_timed(partial(publish, node)) for node in self._nodes]
        merging = [_timed(partial(node.sync.writer.merge_part, None, rank)) for rank, node in enumerate(self._nodes)]
        if stale_moves and count > 1:
            self._play(self._due + stale_moves(cuts[0].full))
        rebasing = [_timed(partial(rebase, node)) for node in self._nodes]
        self._manager.maintain()
        seconds = sum(map(fmean, (publishing, merging, rebasing)))
        self.sync_seconds += seconds
        return Round(cuts[0].full, seconds, fmean(publishing) + max(merging) + fmean(rebasing) / 2 + _LATENCY_SECONDS)

    def _play(self, until: float) -> None:
        count, began = len(self._nodes), time.process_time()
        for rank, node in enumerate(self._nodes):
            while (played := node.played).moves < until:
                unmerged = node.sync.unmerged_episodes + played.episodes - node.at_cut.episodes
                progress = Progress(
                    self._state.stats.episodes + unmerged * count, rank, count, 0, count, self._state.merged_rounds
                )
                wanted = min(until - played.moves, played.moves) * played.episodes / max(played.moves, 1)
                node.played += node.learner.train(max(math.ceil(wanted), 1), math.inf, progress)
        self.play_seconds += (time.process_time() - began) / count


def _timed(work: Callable[[], object]) -> float:
    began = time.process_time()
    work()
    return time.process_time() - began
