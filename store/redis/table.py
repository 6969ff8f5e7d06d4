"""One task's table in Redis: a snapshot, the log of changes since, and the counters."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import islice, starmap
from typing import Any

import msgpack
import numpy as np

from qarena.core.errors import QarenaError
from qarena.store.errors import Damaged, DataLost, Fenced, NewerFormat
from qarena.store.redis import names, scripts
from qarena.store.redis.client import RedisClient
from qarena.store.rows import Rows, Schema
from qarena.store.segments import ROUNDED, ColumnLayout, Encoded, Segment, encode, exact_change_layout, value_layout
from qarena.store.train_stats import TrainStats

_SEGMENTS_A_TRIP, _SEGMENTS_AT_ONCE = 16, 128
_COUNT = "count:"
_LEAST_LOG_BYTES = 32 * 2**20


class MissingSegment(DataLost):
    """Either the coordinator has retired it, and a new view will not list it, or it is lost."""

    def __init__(self, message: str, batch: str = "") -> None:
        super().__init__(message)
        self.batch = batch


class StaleRevision(Exception):
    """The script did nothing, because the table's revision is beyond the one that it was sent with."""

    def __init__(self, revision: int) -> None:
        self.revision = revision


@dataclass(frozen=True)
class Batch:
    """The segments of a snapshot, a log entry or a worker's contribution to a round, in key order."""

    name: str
    segments: tuple[Segment, ...]
    layout: ColumnLayout

    @cached_property
    def size(self) -> int:
        return sum(segment.size for segment in self.segments)

    @property
    def rows(self) -> int:
        return sum(segment.rows for segment in self.segments)

    def pack(self) -> bytes:
        columns = [(name, "bfloat16" if dtype == ROUNDED else dtype.str) for name, dtype in self.layout]
        return msgpack.packb((self.name, self.segments, columns))

    @classmethod
    def unpack(cls, data: bytes, implied: ColumnLayout) -> "Batch":
        """A manifest of version 1 does not list its columns, and has the `implied` ones."""
        name, segments, *listed = msgpack.unpackb(data)
        layout = implied
        if listed:
            layout = tuple((column, ROUNDED if kind == "bfloat16" else np.dtype(kind)) for column, kind in listed[0])
        return cls(name, tuple(starmap(Segment, segments)), layout)


@dataclass(frozen=True)
class TableState:
    generation: str
    """It is random, and new after each restore."""
    head: int
    """The log position counts the entries that this generation has had."""
    compacted: int
    """This is the position of the snapshot."""
    trimmed: int
    """Entries up to here have been dropped."""
    merged_rounds: int
    stats: TrainStats
    """These are the counters of exactly the changes that are in the log."""
    seconds: float
    """This is the training time from the first reservation to the last commit, summed over resumes."""
    rows: int
    """These are the table's rows as of the last compaction or checkpoint."""
    limit: int | None
    """This is the most episodes that may be committed in all."""
    snapshot_bytes: int
    uncompacted_bytes: int

    @property
    def log_cap(self) -> int:
        """Returns the bytes of log at which a compaction can wait no longer, and beyond which none is kept for slow
        readers."""
        return max(2 * self.snapshot_bytes, _LEAST_LOG_BYTES)

    @property
    def congested(self) -> bool:
        """Returns whether compaction has fallen so far behind that workers should pause."""
        return self.uncompacted_bytes > 2 * self.log_cap


@dataclass(frozen=True)
class View:
    """What takes a reader to `state.head`: a snapshot if it must start afresh, then entries."""

    state: TableState
    snapshot: Batch | None
    entries: tuple[Batch, ...]

    @property
    def batches(self) -> tuple[Batch, ...]:
        return (self.snapshot, *self.entries) if self.snapshot else self.entries


class Table:
    """Making one touches nothing. `TableManager`, `Writer`, `LogReader` and `PointReader` work through it."""

    def __init__(self, server: RedisClient, run: str, task: str, schema: Schema) -> None:
        self.server, self.run, self.task, self.schema = server, run, task, schema
        self.values, self._exact_changes = value_layout(schema), exact_change_layout(schema)
        self.prefix = names.segment_prefix(run, task)
        self._keys = [names.table_key(run, task, part) for part in scripts.KEY_NAMES]

    def state(self) -> TableState:
        """Raises `DataLost` if Redis has no such table."""
        return self.read_state(self.script(scripts.STATE)[0])

    def has_unmerged_changes(self) -> bool:
        return bool(self.script(scripts.UNMERGED)[0])

    def view(self, generation: str = "", position: int = -1, *, reader: str = "", held: Batch | None = None) -> View:
        """Takes one atomic look. The log waits for a named `reader`; a snapshot that is `held` is not sent again."""
        reply = self.script(scripts.VIEW, generation, position, held.name if held else "", reader)
        return self.read_view(reply, held)

    def read_view(self, reply: Sequence[Any], held: Batch | None = None) -> View:
        fields, activity, manifest, entries = reply
        state = self.read_state(fields)
        snapshot = None if activity == b"following" else Batch.unpack(manifest, self.values) if manifest else held
        return View(state, snapshot, tuple(Batch.unpack(entry, self._exact_changes) for entry in entries))

    def script(self, source: str, *args: Any) -> list[Any]:
        outcome, *reply = self.server.script(source, self._keys, *args)
        if outcome == b"stale":
            raise StaleRevision(int(reply[0]))
        if outcome == b"fenced":
            raise Fenced(f"another process has taken this one's place in {self}")
        if outcome == b"lost":
            raise self.lost()
        if outcome == b"overdrawn":
            raise QarenaError(f"a worker of {self} played more episodes than it had reserved, or Redis lost that")
        return reply

    def read_state(self, reply: Sequence[bytes]) -> TableState:
        fields = as_fields(reply)
        if "generation" not in fields:
            raise self.lost()
        if int(fields["layout"]) > names.LAYOUT:
            raise NewerFormat(f"{self} in Redis", int(fields["layout"]), names.LAYOUT)
        counts = {name.removeprefix(_COUNT): int(value) for name, value in fields.items() if name.startswith(_COUNT)}
        plain = ("head", "trimmed", "rows", "snapshot_bytes")
        return TableState(
            generation=fields["generation"],
            stats=TrainStats(int(fields["episodes"]), int(fields["moves"]), Counter(counts)),
            seconds=int(fields["milliseconds"]) / 1000,
            limit=int(fields["limit"]) if "limit" in fields else None,
            merged_rounds=int(fields.get("merged", 0)),
            compacted=int(fields.get("folded", 0)),
            uncompacted_bytes=int(fields.get("unfolded_bytes", 0)),
            **{name: int(fields.get(name, 0)) for name in plain},
        )

    def key(self, batch: str, index: int) -> str:
        return f"{self.prefix}{batch}:{index}"

    def keys(self, batch: Batch) -> list[str]:
        return [self.key(batch.name, index) for index in range(len(batch.segments))]

    def upload_rows(self, name: str, pieces: Iterable[Rows], layout: ColumnLayout, most_rows: int = 2**32) -> Batch:
        return self.upload(name, encode(pieces, layout, most_rows), layout)

    def upload(self, name: str, encoded: Iterable[Encoded], layout: ColumnLayout) -> Batch:
        """Readers see nothing of it until the batch is published."""
        segments: list[Segment] = []
        numbered = enumerate(encoded)
        while trip := list(islice(numbered, _SEGMENTS_A_TRIP)):
            self.server.write({self.key(name, index): data for index, (_, data) in trip})
            segments += [segment for _, (segment, _) in trip]
        return Batch(name, tuple(segments), layout)

    def download(self, batch: Batch, ahead: int = _SEGMENTS_A_TRIP) -> Iterator[Encoded]:
        wanted = [(batch, index) for index in range(len(batch.segments))]
        for start in range(0, len(wanted), ahead):
            yield from self._fetch(wanted[start : start + ahead])

    def pieces(self, batch: Batch, ahead: int = _SEGMENTS_A_TRIP) -> Iterator[Rows]:
        return (segment.decode(data, batch.layout) for segment, data in self.download(batch, ahead))

    def segments_of_all(self, wanted: Sequence[tuple[Batch, range]]) -> Iterator[Encoded]:
        """Reads those segments of several batches together, since a round trip for each would hold up a round."""
        places = [(batch, index) for batch, indices in wanted for index in indices]
        for start in range(0, len(places), _SEGMENTS_AT_ONCE):
            yield from self._fetch(places[start : start + _SEGMENTS_AT_ONCE])

    def pieces_of_each(self, wanted: Sequence[tuple[Batch, range]]) -> list[list[Rows]]:
        found = self.segments_of_all(wanted)
        return [[one.decode(data, batch.layout) for one, data in islice(found, len(some))] for batch, some in wanted]

    def _fetch(self, places: Sequence[tuple[Batch, int]]) -> Iterator[Encoded]:
        replies = self.server.read([self.key(batch.name, index) for batch, index in places])
        for (batch, index), data in zip(places, replies, strict=True):
            try:
                batch.segments[index].verify(data := data or b"")
            except Damaged:
                raise self.missing(batch) from None
            yield batch.segments[index], data

    def confirm_retired(self, missing: MissingSegment, view: View) -> None:
        """Raises if `view`, taken after a segment went missing, still lists it."""
        if any(batch.name == missing.batch for batch in view.batches):
            raise missing

    def missing(self, batch: Batch) -> MissingSegment:
        return MissingSegment(f"Redis at {self.server.address} has lost or damaged a segment of {self}", batch.name)

    def lost(self) -> DataLost:
        return DataLost(f"Redis at {self.server.address} does not hold {self}, or has lost part of it")

    def __str__(self) -> str:
        return f"the {self.task} table of run {self.run}"


def as_fields(reply: Sequence[bytes]) -> dict[str, str]:
    return {name.decode(): value.decode() for name, value in zip(reply[::2], reply[1::2], strict=True)}


def stats_fields(stats: TrainStats) -> dict[str, int]:
    """Returns the state's fields for the counters besides `episodes`."""
    return {"moves": int(stats.moves), **{_COUNT + name: int(count) for name, count in stats.counts.items()}}


def flatten(fields: Mapping[str, Any]) -> list[Any]:
    return [item for pair in fields.items() for item in pair]
