"""Rows as bytes. The same segments travel through Redis and lie in checkpoints and exports.

A segment is its keys, then each column, as little-endian buffers padded to 8 bytes. It has no header: its `Segment`
describes it. Keys that span less than 2^32 are stored as 32-bit offsets from the first.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import astuple
from typing import Any, NamedTuple

import numpy as np
from xxhash import xxh3_64_intdigest as checksum

from qarena.store.errors import Damaged
from qarena.store.rows import Column, Rows, Schema, concatenate

SEGMENT_BYTES = 256 * 1024 - 256
"""A little under 256 KB, so that with Redis's header and the padding it fills an allocator's size class."""
BLOCK_ROWS = 256
"""The sparse index holds one key in this many."""

ColumnLayout = tuple[tuple[str, np.dtype[Any]], ...]
"""The name and type of each stored column."""


def value_layout(schema: Schema) -> ColumnLayout:
    return tuple((column.name, np.dtype(column.dtype)) for column in schema)


def change_layout(schema: Schema) -> ColumnLayout:
    keeps = tuple((column.keep, np.dtype(column.dtype)) for column in schema if column.rule == "blend")
    return value_layout(schema) + keeps


def describe_schema(schema: Schema) -> list[tuple[Any, ...]]:
    return [astuple(column) for column in schema]


def read_schema(described: Iterable[Sequence[Any]]) -> Schema:
    return tuple(Column(*column) for column in described)


class Segment(NamedTuple):
    rows: int
    first: int
    last: int
    size: int
    checksum: int
    sparse_index: bytes

    @property
    def key_type(self) -> np.dtype[Any]:
        return np.dtype("<u4" if self.last - self.first < 2**32 else "<u8")

    def keys(self, stored: np.ndarray) -> np.ndarray:
        return np.add(stored, np.uint64(self.first), dtype=np.uint64) if stored.itemsize == 4 else stored

    def offsets(self, layout: ColumnLayout) -> list[int]:
        """Where each column starts."""
        starts = [_padded(self.rows * self.key_type.itemsize)]
        for _, dtype in layout[:-1]:
            starts.append(starts[-1] + _padded(self.rows * dtype.itemsize))
        return starts

    def verify(self, data: bytes) -> None:
        if len(data) != self.size or checksum(data) != self.checksum:
            raise Damaged("a segment fails its checksum")

    def decode(self, data: bytes, layout: ColumnLayout) -> Rows:
        """The columns are read-only views of `data`, which `verify` has passed."""
        columns = {
            name: np.frombuffer(data, dtype, self.rows, offset)
            for (name, dtype), offset in zip(layout, self.offsets(layout), strict=True)
        }
        return Rows(self.keys(np.frombuffer(data, self.key_type, self.rows)), columns)


Encoded = tuple[Segment, bytes]


def encode(pieces: Iterable[Rows], layout: ColumnLayout) -> Iterator[Encoded]:
    """Cuts pieces whose key ranges follow one another into segments, all full but the last."""
    row_bytes = sum(dtype.itemsize for _, dtype in layout)
    narrow, wide = SEGMENT_BYTES // (row_bytes + 4), SEGMENT_BYTES // (row_bytes + 8)

    def cut(rows: Rows) -> int:
        count = min(narrow, len(rows))
        return count if rows.keys[count - 1] - rows.keys[0] < 2**32 else min(wide, count)

    rest: Rows | None = None
    for piece in pieces:
        rest = concatenate([rest, piece]) if rest else piece
        while len(rest) >= narrow:
            count = cut(rest)
            yield _pack(rest[:count], layout)
            rest = rest[count:]
    while rest:
        count = cut(rest)
        yield _pack(rest[:count], layout)
        rest = rest[count:]


def _pack(rows: Rows, layout: ColumnLayout) -> Encoded:
    keys = rows.keys.astype("<u8", copy=False)
    first, last = int(keys[0]), int(keys[-1])
    arrays = [(keys - keys[0]).astype("<u4") if last - first < 2**32 else np.ascontiguousarray(keys)]
    arrays += [np.ascontiguousarray(rows.columns[name], dtype) for name, dtype in layout]
    data = b"".join(part for array in arrays for part in (array.data, bytes(-array.nbytes % 8)))
    return Segment(len(keys), first, last, len(data), checksum(data), keys[::BLOCK_ROWS].tobytes()), data


def _padded(size: int) -> int:
    return size + -size % 8


def covering(segments: Sequence[Segment], keys: np.ndarray) -> list[int]:
    """Which of the segments may hold one of the sorted `keys`."""
    firsts = np.array([segment.first for segment in segments], np.uint64)
    lasts = np.array([segment.last for segment in segments], np.uint64)
    return np.flatnonzero(keys.searchsorted(firsts) < keys.searchsorted(lasts, "right")).tolist()


def select(rows: Rows, keys: np.ndarray) -> Rows:
    """Those of the sorted `keys` that `rows`, which is not empty, holds."""
    at = np.minimum(rows.keys.searchsorted(keys), len(rows) - 1)
    return rows[at[rows.keys[at] == keys]]
