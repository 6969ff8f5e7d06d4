"""Keeps a worker's replica equal to the store's table plus the worker's own changes that are not yet merged.

A sync has three steps, and only the first and the last touch the replica. The worker plays on during `exchange`:

    cut        collects the worker's changes, which stay in the replica for now
    exchange   publishes them, helps to merge the round, and downloads the merged change
    rebase     undoes the worker's changes, applies the merged change, and redoes those that it does not include
"""

import threading
from dataclasses import dataclass

import numpy as np

from qarena.store.redis.log_reader import Download, LogReader
from qarena.store.redis.table import Table, TableState
from qarena.store.redis.writer import Receipt, Writer
from qarena.store.rounding import Rounder
from qarena.store.rows import ChangeSet, Replica, Rows
from qarena.store.segments import encode, entry_layout
from qarena.store.train_stats import TrainStats

_FIRST_POLL_SECONDS, _LONGEST_POLL_SECONDS = 0.005, 0.1


@dataclass
class Contribution:
    changes: ChangeSet
    stats: TrainStats
    for_round: int | None
    """This is the round that it is meant for, or None if the writer is alone."""
    receipt: Receipt | None = None


class ReplicaSync:
    def __init__(self, table: Table, token: str, replica: Replica) -> None:
        self.writer, self.log_reader = Writer(table, token), LogReader(table, replica, token)
        self._schema, self._replica = table.schema, replica
        self._stopped = threading.Event()
        self._unmerged: list[Contribution] = []

    def compile(self) -> None:
        """Runs every kernel that a sync uses, before the task's clock starts. The replica must be loaded afterwards."""
        self._replica.undo(changes := self._replica.cut())
        self._replica.redo(changes)
        columns = {name: np.zeros(1, column.dtype) for name, column in changes.rows().columns.items()}
        one_row, layout = Rows(np.zeros(1, np.uint64), columns), entry_layout(self._schema)
        for segment, data in encode([Rounder(self._schema).rounded(one_row)], layout):
            self._replica.apply(segment.decode(data, layout))

    @property
    def unmerged_episodes(self) -> int:
        return sum(contribution.stats.episodes for contribution in self._unmerged)

    def cut(self, stats: TrainStats, for_round: int | None) -> Contribution:
        self._unmerged.append(Contribution(self._replica.cut(), stats, for_round))
        return self._unmerged[-1]

    def publish(self, contribution: Contribution, leaving: bool = False) -> None:
        rows = contribution.changes.rows()
        contribution.receipt = self.writer.publish(rows, contribution.stats, contribution.for_round, leaving)

    def exchange(self, contribution: Contribution, patience: float, rank: int = 0) -> Download | None:
        """Waits until the round that the contribution was meant for is merged, even if it came too late for that.

        After `stop_waiting` it returns None as soon as it has published.
        """
        self.publish(contribution)
        pause = _FIRST_POLL_SECONDS
        while contribution.for_round and self.writer.merge_available(patience, rank) < contribution.for_round:
            if self._stopped.wait(pause):
                break
            pause = min(1.5 * pause, _LONGEST_POLL_SECONDS)
        return None if self._stopped.is_set() else self.download()

    def stop_waiting(self) -> None:
        self._stopped.set()

    def download(self) -> Download:
        return self.log_reader.download(own=self._direct_entries())

    def rebase(self, download: Download) -> TableState:
        view, own = download.view, self._direct_entries()
        in_rounds = any(contribution.for_round for contribution in self._unmerged)
        if not (view.snapshot or in_rounds) and all(entry.name in own for entry in view.entries):
            self._unmerged = []  # The log has gained nothing but what the replica already holds.
            return self.log_reader.skip(view)

        recent = self._replica.cut()
        for changes in [recent, *(contribution.changes for contribution in reversed(self._unmerged))]:
            self._replica.undo(changes)
        state = self.log_reader.apply(download)
        self._replica.note_round()
        self._unmerged = [one for one in self._unmerged if one.receipt and one.receipt.round > state.merged_rounds]
        for contribution in self._unmerged:
            self._replica.redo(contribution.changes)
            contribution.changes = self._replica.cut()
        self._replica.redo(recent)
        return state

    def _direct_entries(self) -> set[str]:
        return {one.receipt.name for one in self._unmerged if one.receipt and one.for_round is None}
