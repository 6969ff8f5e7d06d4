"""Keeps a worker's replica equal to the store's table plus the worker's own changes that are not yet merged.

A sync has three steps, and the worker plays on during the second:

    cut        collects the worker's changes, which stay in the replica for now
    exchange   publishes them, helps to merge the round, and downloads the merged change
    rebase     undoes the worker's changes, applies the merged change, and redoes those that it does not include

A replica that can take the merged change beside play does so in `exchange`, and then its rebase costs nothing.

A replica with `HotRows` sends all its changes only in every `CYCLE`th round, and in the rounds between only those to
its hot rows. Episodes are counted with the full cut, so that the table never lacks what a counted episode has taught.
"""

import threading
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from qarena.store.redis.log_reader import Download, LogReader
from qarena.store.redis.table import Table, TableState
from qarena.store.redis.writer import Receipt, Writer
from qarena.store.rounding import Rounder
from qarena.store.rows import ChangeSet, HotRows, Replica, Rows
from qarena.store.segments import encode, entry_layout
from qarena.store.train_stats import TrainStats

CYCLE = 8
_FIRST_POLL_SECONDS, _LONGEST_POLL_SECONDS = 0.002, 0.1


@dataclass
class Contribution:
    changes: ChangeSet
    stats: TrainStats
    for_round: int | None
    """This is the round that it is meant for, or None if the writer is alone."""
    full: bool = True
    """Whether it leaves no change behind."""
    rows: Rows | None = None
    receipt: Receipt | None = None
    """This and `rows` are set when it is published."""

    def is_in(self, state: TableState) -> bool:
        return self.receipt is not None and self.receipt.round <= state.merged_rounds


class ReplicaSync:
    def __init__(self, table: Table, token: str, replica: Replica) -> None:
        self.writer, self.log_reader = Writer(table, token), LogReader(table, replica, token)
        self._schema, self._replica = table.schema, replica
        self._stopped = threading.Event()
        self._unmerged: list[Contribution] = []
        self._hot = replica if isinstance(replica, HotRows) else None
        self._cycle: int | None = None
        """That of the last full cut, if hot rows are being watched."""
        self.held = TrainStats()
        """What has been played since that cut, up to the last one."""
        self._applied = False
        """Whether the replica already holds the latest download."""

    def compile(self) -> None:
        """Runs every kernel that a sync uses, before the task's clock starts. The replica must be loaded afterwards."""
        self._replica.undo(changes := self._replica.cut())
        self._replica.redo(changes)
        columns = {name: np.zeros(1, column.dtype) for name, column in changes.rows().columns.items()}
        one_row, layout = Rows(np.zeros(1, np.uint64), columns), entry_layout(self._schema)
        for segment, data in encode([Rounder(self._schema).rounded(one_row)], layout):
            self._replica.apply(decoded := segment.decode(data, layout))
            self._replica.apply_beside_play([decoded], [])

    @property
    def unmerged_episodes(self) -> int:
        return self.held.episodes + sum(contribution.stats.episodes for contribution in self._unmerged)

    @property
    def awaits_round(self) -> bool:
        """Whether a contribution may still be in a round. A later one must not overtake it, straight into the log."""
        return any(contribution.for_round for contribution in self._unmerged)

    def cut(self, stats: TrainStats, for_round: int | None, may_hold: bool = False) -> Contribution:
        """With `may_hold`, another cut is sure to follow, so this one may leave changes behind."""
        self.held += stats
        cycle = for_round // CYCLE if self._hot and may_hold and for_round else None
        hot = None if cycle is None else self._hot
        if hot and cycle == self._cycle:
            contribution = Contribution(hot.cut_hot_rows(), TrainStats(), for_round, full=False)
        else:
            contribution = Contribution(self._replica.cut(), self.held, for_round)
            self.held, self._cycle = TrainStats(), cycle
            if hot:
                hot.watch_hot_rows(contribution.changes)
        self._unmerged.append(contribution)
        return contribution

    def publish(self, contribution: Contribution, leaving: bool = False) -> None:
        rows = contribution.rows = contribution.changes.rows()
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
            pause = min(1.25 * pause, _LONGEST_POLL_SECONDS)
        return None if self._stopped.is_set() else self.download()

    def stop_waiting(self) -> None:
        self._stopped.set()

    def download(self) -> Download:
        """Fetches the new entries, and applies them at once if the replica can take them beside play."""
        own_entries = {one.receipt.name for one in self._unmerged if one.receipt and one.for_round is None}
        view, entries = download = self.log_reader.download(own_entries)
        names = [entry.name for entry in view.entries if entry.name not in own_entries]
        own = [one.rows for one in self._unmerged if one.rows and one.for_round and one.is_in(view.state)]
        merged = [rows for name in names for rows in entries.get(name, ())]
        complete = not view.snapshot and all(name in entries for name in names)
        # Undoing a contribution would also undo a later one that had overtaken it, so that takes a full rebase.
        overtaken = (False, True) in pairwise(one.is_in(view.state) for one in self._unmerged)
        self._applied = complete and not overtaken and (not merged or self._replica.apply_beside_play(merged, own))
        return Download(view, {}) if self._applied else download

    def rebase(self, download: Download) -> TableState:
        if self._applied:
            self._unmerged = [one for one in self._unmerged if not one.is_in(download.view.state)]
            return self.log_reader.skip(download.view)

        recent, self._cycle = self._replica.cut(), None
        for changes in [recent, *(contribution.changes for contribution in reversed(self._unmerged))]:
            self._replica.undo(changes)
        state = self.log_reader.apply(download)
        self._unmerged = [one for one in self._unmerged if not one.is_in(state)]
        for contribution in self._unmerged:
            self._replica.redo(contribution.changes)
            contribution.changes = self._replica.cut()
        self._replica.redo(recent)
        return state
