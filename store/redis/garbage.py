"""Deletes the segments that no reader needs, and notices the absence of those that one does.

Correctness does not rest on the clock: a segment is deleted only when no view can list it again. The grace period
just spares readers a second try.
"""

import time
from collections.abc import Callable
from typing import Any, NamedTuple

from qarena.store.redis import scripts
from qarena.store.redis.table import Batch, Table, as_fields

_READER_SILENCE_MS = 30_000


class _Retired(NamedTuple):
    batch: Batch
    due: float
    snapshot_position: int | None = None


class GarbageCollector:
    """It belongs to a `TableManager`, whose `script` carries the epoch."""

    def __init__(self, table: Table, script: Callable[..., list[Any]], grace_seconds: float) -> None:
        self._table, self._script, self._grace = table, script, grace_seconds
        self._retired: list[_Retired] = []

    @property
    def holds_snapshot(self) -> bool:
        return any(retired.snapshot_position is not None for retired in self._retired)

    def retire_snapshot(self, snapshot: Batch, position: int) -> None:
        self._retired.append(_Retired(snapshot, time.monotonic() + self._grace, position))
        self.collect()

    def collect(self) -> None:
        """Trims the log to the slowest live reader, and deletes what has had its grace."""
        readers = [line.split() for line in self._script(scripts.READERS, _READER_SILENCE_MS)[0]]
        self._trim([int(position) for position, _, _ in readers])
        loading = {int(position) for position, activity, _ in readers if activity == b"loading"}
        now = time.monotonic()
        self._delete([old for old in self._retired if old.due <= now and old.snapshot_position not in loading])

    def delete_retired(self) -> None:
        self._delete(self._retired)

    def clear(self) -> None:
        """Deletes every segment, after a reset."""
        keys = self._table.server.scan(f"{self._table.prefix}*")
        self._script(scripts.WRITERS)  # If there is no successor yet, none of its segments is among the keys.
        self._table.server.delete(keys)
        self._retired = []

    def sweep(self) -> None:
        """Deletes what dead workers and coordinators left behind.

        The order matters. Keys are listed first. Then come the writers and the rounds, so that an upload that can
        still be published or merged is spared. The log comes last, and by then has everything else.
        """
        keys = self._table.server.scan(f"{self._table.prefix}*")
        writers, merged, opened, sealed = self._script(scripts.WRITERS)
        spared = {f"{token}:{int(sequence) + 1}" for token, sequence in as_fields(writers).items()}
        spared |= {Batch.unpack(manifest, ()).name for manifest in opened + sealed}
        spared |= {batch.name for batch in (*self._listed(), *(retired.batch for retired in self._retired))}
        batches = {key: key.removeprefix(self._table.prefix).rpartition(":")[0] for key in keys}
        merging = f"round:{int(merged) + 1}:"
        self._table.server.delete(
            key for key, name in batches.items() if name not in spared and not name.startswith(merging)
        )

    def audit(self) -> None:
        """Raises `DataLost` if a segment of the table is gone."""
        batches = self._table.view().batches
        sizes = iter(self._table.server.pipeline([("STRLEN", key) for one in batches for key in self._table.keys(one)]))
        for batch in batches:
            if any(segment.size != next(sizes) for segment in batch.segments):
                self._script(scripts.WRITERS)  # This raises if a successor has retired it.
                raise self._table.missing(batch)

    def _listed(self) -> tuple[Batch, ...]:
        view = self._table.view()
        return view.batches + self._table.view(view.state.generation, view.state.trimmed).entries

    def _trim(self, reader_positions: list[int]) -> None:
        state = self._table.state()
        # A reader behind the log's start reloads anyway.
        wanted = min([state.compacted, *(position for position in reader_positions if position >= state.trimmed)])
        if state.trimmed == state.compacted:
            return
        entries = self._table.view(state.generation, state.trimmed).entries
        count = wanted - state.trimmed
        size = sum(entry.size for entry in entries[count:])
        while size > state.log_cap and state.trimmed + count < state.compacted:
            size -= entries[count].size
            count += 1
        if count:
            self._script(scripts.TRIM, state.trimmed + count)
            self._retired += [_Retired(entry, time.monotonic() + self._grace) for entry in entries[:count]]

    def _delete(self, doomed: list[_Retired]) -> None:
        self._table.server.delete(key for retired in doomed for key in self._table.keys(retired.batch))
        gone = {retired.batch.name for retired in doomed}
        self._retired = [retired for retired in self._retired if retired.batch.name not in gone]
