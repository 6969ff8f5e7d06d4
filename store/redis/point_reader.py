"""Reads a few rows of a live table, all at one log position, without loading the table."""

import threading
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from qarena.store.redis.table import Batch, MissingSegment, Table, TableState, View
from qarena.store.rows import Rows, Schema, initial_rows
from qarena.store.segments import BLOCK_ROWS, Segment, read_column, select

Range = tuple[str, int, int]
"""A range is a Redis key, a start and a size."""

_KEPT_RANGES = 512
"""Each source keeps this many byte ranges, because those near the start of a game are asked for again and again."""


class _Block(NamedTuple):
    """The rows of a segment between two keys of its sparse index."""

    key: str
    segment: Segment
    number: int

    def key_range(self) -> Range:
        return self.key, *self.segment.key_range(self.number)


class _Source:
    """A snapshot or an entry. Neither ever changes, so what has been read of one is kept while it is listed."""

    def __init__(self, table: Table, batch: Batch) -> None:
        self.batch, self.layout = batch, batch.layout
        self.whole = next(table.pieces(batch)) if len(batch.segments) == 1 else None
        self.fetched: dict[Range, bytes] = {}
        self._keys = table.keys(batch)
        self._index = np.frombuffer(b"".join(segment.sparse_index for segment in batch.segments), "<u8")
        self._first_blocks = np.cumsum([0, *(len(segment.sparse_index) // 8 for segment in batch.segments)])

    def blocks(self, keys: np.ndarray) -> list[_Block]:
        """Returns the blocks that may hold one of `keys`, and are not in memory."""
        if self.whole:
            return []
        numbers = sorted(set((self._index.searchsorted(keys, "right") - 1).tolist()) - {-1})
        segments = (self._first_blocks.searchsorted(numbers, "right") - 1).tolist()
        return [
            _Block(self._keys[at], self.batch.segments[at], number - int(self._first_blocks[at]))
            for number, at in zip(numbers, segments, strict=True)
        ]


class PointReader:
    """Keep one for many queries: it holds the indexes. It writes nothing, and is safe to share among threads."""

    def __init__(self, table: Table, columns: Sequence[str] | None = None) -> None:
        self._table = table
        self._schema: Schema = tuple(column for column in table.schema if columns is None or column.name in columns)
        self._stored = {name for column in self._schema for name in (column.name, column.keep)}
        self._view: View | None = None
        self._sources: dict[str, _Source] = {}
        self._lock = threading.Lock()

    def lookup(self, keys: np.ndarray) -> tuple[Rows, TableState]:
        """Returns the rows that exist among sorted, distinct `keys`, and the state in which they were read."""
        with self._lock:
            view = self._look()
            while True:
                try:
                    return self._read(view, keys), view.state
                except MissingSegment as missing:
                    view = self._look()
                    self._table.confirm_retired(missing, view)

    def _look(self) -> View:
        """Returns a view from the snapshot on, for which Redis sends only the manifests that are new."""
        if old := self._view:
            new = self._table.view(old.state.generation, old.state.head, held=old.snapshot)
            if not new.snapshot and new.state.compacted == old.state.compacted:
                self._view = View(new.state, old.snapshot, old.entries + new.entries)
                return self._view
        self._view = self._table.view()
        return self._view

    def _read(self, view: View, keys: np.ndarray) -> Rows:
        self._sources = {
            batch.name: self._sources.get(batch.name) or _Source(self._table, batch) for batch in view.batches
        }
        rows, exists = initial_rows(self._schema, keys), np.zeros(len(keys), bool)
        for source, found in self._find(list(self._sources.values()), keys):
            at = keys.searchsorted(found.keys)
            exists[at] = True
            is_snapshot = source.batch.name == view.batches[0].name
            for column in self._schema:
                values = rows.columns[column.name]
                values[at] = found.columns[column.name] if is_snapshot else column.applied(values[at], found)
        return rows[exists]

    def _find(self, sources: list[_Source], keys: np.ndarray) -> Iterator[tuple[_Source, Rows]]:
        """Returns each source's rows for `keys`, in two round trips: one for blocks of keys, one for cells."""
        blocks = [source.blocks(keys) for source in sources]
        key_bytes = self._fetch(sources, [[block.key_range() for block in some] for some in blocks])
        hits = [_hits(some, data, keys) for some, data in zip(blocks, key_bytes, strict=True)]
        cells = self._fetch(sources, [self._cells(source, some) for source, some in zip(sources, hits, strict=True)])
        for source, some, data in zip(sources, hits, cells, strict=True):
            if source.whole:
                yield source, select(source.whole, keys)
            elif some:
                wanted = [(name, dtype) for name, dtype in source.layout if name in self._stored]
                columns = {
                    name: read_column(b"".join(data[place :: len(wanted)]), dtype)
                    for place, (name, dtype) in enumerate(wanted)
                }
                yield source, Rows(np.array([key for key, _, _ in some], np.uint64), columns)

    def _cells(self, source: _Source, hits: list[tuple[int, _Block, int]]) -> list[Range]:
        return [
            (block.key, offset + row * dtype.itemsize, dtype.itemsize)
            for _, block, row in hits
            for (name, dtype), offset in zip(source.layout, block.segment.offsets(source.layout), strict=True)
            if name in self._stored
        ]

    def _fetch(self, sources: list[_Source], ranges: list[list[Range]]) -> list[list[bytes]]:
        asked = list(zip(sources, ranges, strict=True))
        new = [(source, one) for source, some in asked for one in some if one not in source.fetched]
        for (source, one), data in zip(new, self._table.server.read_ranges([one for _, one in new]), strict=True):
            if len(data) != one[2]:  # A missing key reads as an empty string.
                raise self._table.missing(source.batch)
            source.fetched[one] = data
        found = [[source.fetched[one] for one in some] for source, some in asked]
        for source in sources:
            if len(source.fetched) > _KEPT_RANGES:
                source.fetched.clear()
        return found


def _hits(blocks: list[_Block], key_bytes: list[bytes], keys: np.ndarray) -> list[tuple[int, _Block, int]]:
    """Returns each of `keys` that is in one of the blocks, with that block and its row in the segment."""
    if not blocks:
        return []
    stored = [block.segment.block_keys(block.number, data) for block, data in zip(blocks, key_bytes, strict=True)]
    starts = np.cumsum([0, *map(len, stored)])
    joined = np.concatenate(stored)
    at = np.minimum(joined.searchsorted(keys), len(joined) - 1)
    at = at[joined[at] == keys]
    which = starts.searchsorted(at, "right") - 1
    return [
        (key, blocks[number], blocks[number].number * BLOCK_ROWS + row)
        for key, number, row in zip(joined[at].tolist(), which.tolist(), (at - starts[which]).tolist(), strict=True)
    ]
