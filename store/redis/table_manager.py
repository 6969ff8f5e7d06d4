"""The coordinator's side of a table: its generations, tokens and limit, and keeping Redis small."""

import secrets
import threading
import time
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from typing import Any

from qarena.store.disk.checkpoints import Checkpoint, Checkpoints
from qarena.store.errors import Fenced, StorageFull
from qarena.store.redis import names, scripts
from qarena.store.redis.compaction import compacted_segments
from qarena.store.redis.garbage import GarbageCollector
from qarena.store.redis.table import StaleRevision, Table, TableState, View, as_fields, flatten, stats_fields
from qarena.store.redis.writer import Writer
from qarena.store.train_stats import TrainStats

_MANY_ENTRIES, _MOST_ENTRIES = 12, 128
_WORTH_COMPACTING = 0.25
"""A compaction pays once the log is this share of the snapshot's size."""
_MERGER = "coordinator"
_AUDIT_SECONDS = 5.0
_SWEEP_SECONDS = 120.0


class TableManager:
    """Acts under a lease's `epoch`: once a later epoch has taken the table over, every call raises `Fenced`.

    Start with `take_over` or `restore`. Any call raises `DataLost` when Redis has lost the table; `restore` mends it.
    The slow calls (`restore`, `maintain`, `compact`, `checkpoint`) take turns; the others never wait for them.
    """

    def __init__(self, table: Table, epoch: int, grace_seconds: float = 2.0) -> None:
        self.table = table
        self._epoch, self._generation = epoch, ""
        self._limit: int | None = None
        self._head = self._revision = 0
        self._garbage = GarbageCollector(table, self._script, grace_seconds)
        self._next_audit = self._next_sweep = 0.0
        self._busy, self._revising = threading.RLock(), threading.RLock()

    def take_over(self) -> bool:
        """Fences earlier coordinators, and says whether Redis holds the table. Workers' tokens stay good."""
        fields = self._script(scripts.TAKE_OVER, names.LAYOUT)[0]
        if "generation" not in as_fields(fields):
            return False
        state = self.table.read_state(fields)
        self._generation, self._limit, self._head = state.generation, state.limit, state.head
        self._revision = int(as_fields(fields).get("revision", 0))
        return True

    def discard(self) -> None:
        """Removes the table from Redis, so that readers and the next session turn to its checkpoints."""
        with self._busy:
            self._generation, self._head, self._revision = secrets.token_hex(8), 0, 0
            self._script(scripts.RESET)
            self._garbage.clear()

    def restore(self, checkpoint: Checkpoint | None) -> None:
        """Starts a new generation from `checkpoint`, or empty. Every earlier token is refused from here on."""
        with self._busy:
            self.discard()
            snapshot = self.table.upload(
                _snapshot_name(), checkpoint.segments() if checkpoint else (), self.table.values
            )
            stats = checkpoint.stats if checkpoint else TrainStats()
            fields = {
                "layout": names.LAYOUT,
                "snapshot": snapshot.name,
                "snapshot_bytes": snapshot.size,
                "rows": snapshot.rows,
                "episodes": stats.episodes,
                "milliseconds": round(checkpoint.seconds * 1000) if checkpoint else 0,
                **stats_fields(stats),
                **({} if self._limit is None else {"limit": self._limit}),
            }
            self._script(scripts.INSTALL, snapshot.pack(), *flatten(fields))

    def set_limit(self, episodes: int | None) -> None:
        """Sets the total that writers may reserve between them, committed episodes included. It outlasts a restore."""
        self._limit = episodes
        self._revise(scripts.LIMIT, "" if episodes is None else episodes)

    def keep_time(self) -> None:
        """Call it at least once a second during training, or a long episode would be taken for a pause."""
        self._script(scripts.KEEP_TIME)

    def issue(self, worker: str) -> str:
        """Returns a token for a new incarnation of `worker`. The one before is revoked in the same step."""
        token = _token_prefix(worker) + secrets.token_hex(6)
        self._revise(scripts.REPLACE_TOKENS, _token_prefix(worker), token)
        return token

    def revoke(self, worker: str) -> None:
        """Refuses the worker's later syncs, and frees the episodes that it had reserved."""
        self._revise(scripts.REPLACE_TOKENS, _token_prefix(worker), "")

    def revoke_all(self) -> None:
        """It also stops the clock of `seconds` until a writer next reserves."""
        self._revise(scripts.REPLACE_TOKENS, "", "")

    def merge_remaining(self) -> None:
        """Merges what workers published and left unmerged. It leaves alone a round that workers are in."""
        with self._busy:
            if self.table.has_unmerged_changes():
                writer = Writer(self.table, self.issue(_MERGER))
                with suppress(Fenced):  # `revoke_all` may end this token too. A successor shows in the next call.
                    writer.merge_available(patience=None)
                self.revoke(_MERGER)

    def maintain(self) -> TableState:
        """Compacts, trims and collects as needed, and checks for loss. Call it about once a second."""
        with self._busy:
            self._garbage.collect()
            state = self._checked(self.table.state())
            if self._compact_is_due(state):
                self.compact()
            if time.monotonic() >= self._next_audit:
                self._garbage.audit()
                self._next_audit = time.monotonic() + _AUDIT_SECONDS
            if time.monotonic() >= self._next_sweep:
                self._garbage.sweep()
                self._next_sweep = time.monotonic() + _SWEEP_SECONDS
            return self.table.state()

    def compact(self) -> None:
        """Replaces the snapshot by one at the head of the log."""
        with self._busy:
            self._compact(self._view())

    def checkpoint(self, checkpoints: Checkpoints, number: int, notes: Mapping[str, Any] | None = None) -> TableState:
        """Writes the table as it is now, and returns the state written. It works on a full Redis too."""
        with self._busy:
            view = self._view()
            # The file needs a compaction anyway. Keeping its result spares the next one.
            if (
                view.state.uncompacted_bytes >= _WORTH_COMPACTING * view.state.snapshot_bytes
                and not self._garbage.holds_snapshot
            ):
                try:
                    view = self._compact(view)
                except StorageFull:
                    self._garbage.sweep()
            segments = compacted_segments(self.table, view)
            rows = checkpoints.write(
                number,
                self.table.schema,
                segments,
                view.state.stats,
                view.state.seconds,
                notes or {},
                before_commit=lambda: self._script(scripts.WRITERS),  # A replaced coordinator must not write.
            )
            self._script(scripts.COUNT_ROWS, rows)
            return replace(view.state, rows=rows)

    def _compact(self, view: View) -> View:
        """Returns the same table as `view`, without entries."""
        if not (view.snapshot and view.entries):
            return view
        self._garbage.delete_retired()  # Otherwise there would be three snapshots.
        new = self.table.upload(_snapshot_name(), compacted_segments(self.table, view), self.table.values)
        taken_in = sum(entry.size for entry in view.entries)
        self._revise(scripts.COMPACT, view.state.head, taken_in, new.pack(), new.name, new.size, new.rows)
        self._garbage.retire_snapshot(view.snapshot, view.state.compacted)
        return View(view.state, new, ())

    def _compact_is_due(self, state: TableState) -> bool:
        if state.uncompacted_bytes >= state.log_cap:
            return True
        entries = state.head - state.compacted
        if not entries or self._garbage.holds_snapshot:
            return False
        # A compaction costs as much as the snapshot is large, and a point read as much as the entries are many.
        worth = 0 if entries >= _MOST_ENTRIES else _WORTH_COMPACTING if entries >= _MANY_ENTRIES else 2
        return state.uncompacted_bytes >= worth * state.snapshot_bytes

    def _view(self) -> View:
        view = self.table.read_view(self._revise(scripts.WHOLE_VIEW))
        self._checked(view.state)
        return view

    def _checked(self, state: TableState) -> TableState:
        # A server that came back from an old dump has the right generation and a shorter log.
        if state.generation != self._generation or state.head < self._head:
            self._script(scripts.WRITERS)  # This raises if the cause is a successor.
            raise self.table.lost()
        self._head = state.head
        return state

    def _script(self, source: str, *args: Any) -> list[Any]:
        return self.table.script(source, self._epoch, self._generation, *args, self._revision)

    def _revise(self, source: str, *args: Any) -> list[Any]:
        """Runs a script that raises the revision. If Redis then forgets it, later calls raise `DataLost`."""
        with self._revising:
            while True:
                try:
                    revision, *reply = self._script(source, *args)
                except StaleRevision as stale:  # The reply to an earlier try was lost.
                    self._revision = stale.revision
                else:
                    self._revision = int(revision)
                    return reply


def _snapshot_name() -> str:
    return f"snapshot:{secrets.token_hex(8)}"


def _token_prefix(worker: str) -> str:
    return f"{names.escape(worker)}@"
