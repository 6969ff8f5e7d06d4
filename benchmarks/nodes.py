"""Simulated nodes: they take turns on one core and one table, and sync through the real store code and a real Redis.

In its turn a node finishes its round, publishes it, and plays on for as long as a real node would while the round is
being merged. Its changes then leave the table until its next turn. No clock is involved, so a seed gives one result.
"""

import math
from dataclasses import dataclass, field

from qarena.learning.algorithm import Progress
from qarena.learning.task import Task
from qarena.play.agent import Agent
from qarena.store.redis.client import RedisClient
from qarena.store.redis.log_reader import LogReader
from qarena.store.redis.table import Table
from qarena.store.redis.table_manager import TableManager
from qarena.store.redis.writer import Writer
from qarena.store.rows import ChangeSet
from qarena.store.train_stats import TrainStats

STALENESS = 0.25
"""The share of a round that a node plays before the round before it arrives."""


@dataclass
class _Node:
    writer: Writer
    recent: ChangeSet | None = None
    """What it learned while the last round was being merged."""
    recent_stats: TrainStats = field(default_factory=TrainStats)


@dataclass(frozen=True)
class Traffic:
    """The means over all nodes in one round."""

    rows_sent: float
    bytes_sent: float
    bytes_read: float
    """A node reads the contributions of its key range, and then the merged change."""
    rows_merged: int


class Nodes:
    def __init__(self, client: RedisClient, task: Task, count: int, seed: int) -> None:
        self._task, self._learner = task, task.algorithm.learner([seed, count], 1)
        self._table = Table(client, "nodes", task.name, task.schema)
        self._manager = TableManager(self._table, epoch=1, grace_seconds=0)
        self._manager.restore(None)
        self._reader = LogReader(self._table, self._learner.table)
        self._state = self._reader.catch_up()
        writers = [Writer(self._table, self._manager.issue(f"node-{number}")) for number in range(count)]
        self._nodes = [_Node(writer) for writer in writers]
        for writer in writers:
            writer.reserve(0)
        self._moves_an_episode = math.inf

    @property
    def moves_each(self) -> float:
        """Only the moves whose changes are in the store count."""
        return self._state.stats.moves / len(self._nodes)

    def agent(self) -> Agent:
        agent = Agent(self._task)
        LogReader(self._table, agent.table).catch_up()
        return agent

    def play_round(self, moves: float, next_moves: float) -> Traffic:
        """Plays and merges a round. `next_moves` is the length of the next one, or 0 if there is none."""
        replica, alone, rows = self._learner.table, len(self._nodes) == 1, 0
        for_round = None if alone else self._state.merged_rounds + 1
        for rank, node in enumerate(self._nodes):
            node.writer.bytes_sent = node.writer.bytes_merged = 0
            if node.recent:
                replica.redo(node.recent)
            stats = self._play(rank, node.recent_stats, moves, 0)
            changes = replica.cut()
            node.writer.publish(sent := changes.rows(), stats, for_round)
            rows += len(sent)
            if not alone:
                node.recent_stats = self._play(rank, TrainStats(), STALENESS * next_moves, stats.episodes)
                node.recent = replica.cut()
                replica.undo(node.recent)
            if not alone and rank < len(self._nodes) - 1:  # The last node's changes stay, for the round to replace.
                replica.undo(changes)
        for rank, node in enumerate(self._nodes):
            node.writer.merge_part(patience=None, preferred=rank)
        download = self._reader.download()
        if alone or replica.apply_beside_play([piece for some in download.entries.values() for piece in some], [sent]):
            self._state = self._reader.skip(download.view)
        else:
            replica.undo(changes)
            self._state = self._reader.apply(download)
        self._manager.maintain()
        count, entries = len(self._nodes), download.view.entries
        sent, merged = (
            sum(getattr(node.writer, name) for node in self._nodes) for name in ("bytes_sent", "bytes_merged")
        )
        read = merged / count + sum(entry.size for entry in entries)
        return Traffic(rows / count, sent / count, read, sum(entry.rows for entry in entries))

    def _play(self, rank: int, stats: TrainStats, moves: float, unmerged_episodes: int) -> TrainStats:
        count = len(self._nodes)
        while stats.moves < moves:
            episodes = self._state.stats.episodes + (unmerged_episodes + stats.episodes) * count
            batch = max(2, int(min(moves - stats.moves, 1e6) / self._moves_an_episode / 2))
            played = self._learner.train(batch, math.inf, Progress(episodes, rank, count, replicas=count))
            stats, self._moves_an_episode = stats + played, played.moves / played.episodes
        return stats
