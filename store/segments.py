"""Rows as bytes. The same segments travel through Redis and lie in checkpoints and exports.

A segment is its keys, then each column, as little-endian buffers padded to 8 bytes. It has no header: its `Segment`
describes it. Keys that span less than 2^32 are stored as 32-bit offsets from the first, or, beside rounded columns, as
coded gaps.
"""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
from xxhash import xxh3_64_intdigest as checksum

from qarena.store.errors import Damaged
from qarena.store.key_gaps import decode_gaps, encode_gaps
from qarena.store.rows import Column, Rows, Schema, concatenate

SEGMENT_BYTES = 256 * 1024 - 256
"""It is a little under 256 KB, so that with Redis's header and the padding it fills an allocator's size class."""
BLOCK_ROWS = 256
"""The sparse index holds one key in this many."""
ROUNDED = np.dtype([("bfloat16", "<u2")])
"""The upper half of a float32."""

ColumnLayout = tuple[tuple[str, np.dtype[Any]], ...]
"""The name and type of each stored column."""


def value_layout(schema: Schema) -> ColumnLayout:
    return tuple((column.name, np.dtype(column.dtype)) for column in schema)


def exact_change_layout(schema: Schema) -> ColumnLayout:
    """Changes with no column rounded, which is how version 1 of the Redis keys holds all of them."""
    keeps = tuple((column.keep, np.dtype(column.dtype)) for column in schema if column.rule == "blend")
    return value_layout(schema) + keeps


def entry_layout(schema: Schema) -> ColumnLayout:
    """Changes as the log holds them."""
    rounded = tuple((column.name, ROUNDED) for column in schema if column.approximate)
    return exact_change_layout(tuple(column for column in schema if not column.approximate)) + rounded


def contribution_layout(schema: Schema) -> ColumnLayout:
    """Changes as a worker hands them in for the merge of a round."""
    blended = (column for column in schema if column.approximate and column.rule == "blend" and not column.averaged)
    return entry_layout(schema) + tuple((column.saturation, ROUNDED) for column in blended)


def describe_schema(schema: Schema) -> list[tuple[Any, ...]]:
    return [(column.name, column.dtype, column.rule, column.initial) for column in schema]


def read_schema(described: Iterable[Sequence[Any]]) -> Schema:
    return tuple(Column(*column) for column in described)


def read_column(data: bytes, dtype: np.dtype[Any], count: int = -1, offset: int = 0) -> np.ndarray:
    """Rounded columns are widened to float32. The others are read-only views of `data`."""
    column = np.frombuffer(data, dtype, count, offset)
    return np.left_shift(column.view("<u2"), 16, dtype=np.uint32).view(np.float32) if dtype == ROUNDED else column


class Segment(NamedTuple):
    rows: int
    first: int
    last: int
    size: int
    checksum: int
    sparse_index: bytes
    block_starts: bytes = b""
    """If the keys are coded gaps, this holds where each block starts among them, and then their length, as u32."""

    def key_range(self, block: int) -> tuple[int, int]:
        """The start and the size of a block's keys."""
        if self.block_starts:
            start, end = np.frombuffer(self.block_starts, "<u4", 2, 4 * block).tolist()
            return start, end - start
        width = self._key_type.itemsize
        return block * BLOCK_ROWS * width, self._block_rows(block) * width

    def block_keys(self, block: int, data: bytes) -> np.ndarray:
        """Decodes the bytes of a `key_range`."""
        return self._keys(data, int(np.frombuffer(self.sparse_index, "<u8")[block]), self._block_rows(block))

    def offsets(self, layout: ColumnLayout) -> list[int]:
        """Where each column starts."""
        coded_bytes = int.from_bytes(self.block_starts[-4:], "little")
        starts = [_padded(coded_bytes or self.rows * self._key_type.itemsize)]
        for _, dtype in layout[:-1]:
            starts.append(starts[-1] + _padded(self.rows * dtype.itemsize))
        return starts

    def without_index(self) -> "Segment":
        """The description of a segment that is only ever read whole."""
        return self._replace(sparse_index=b"", block_starts=self.block_starts[-4:])

    def verify(self, data: bytes) -> None:
        if len(data) != self.size or checksum(data) != self.checksum:
            raise Damaged("a segment fails its checksum")

    def decode(self, data: bytes, layout: ColumnLayout) -> Rows:
        """Reads `data`, which `verify` has passed."""
        places = zip(layout, self.offsets(layout), strict=True)
        columns = {name: read_column(data, dtype, self.rows, offset) for (name, dtype), offset in places}
        return Rows(self._keys(data, self.first, self.rows), columns)

    @property
    def _key_type(self) -> np.dtype[Any]:
        return np.dtype("<u4" if self.last - self.first < 2**32 else "<u8")

    def _block_rows(self, block: int) -> int:
        return min(BLOCK_ROWS, self.rows - block * BLOCK_ROWS)

    def _keys(self, data: bytes, first: int, count: int) -> np.ndarray:
        if self.block_starts:
            return decode_gaps(data, first, count)
        stored = np.frombuffer(data, self._key_type, count)
        return np.add(stored, np.uint64(self.first), dtype=np.uint64) if stored.itemsize == 4 else stored


Encoded = tuple[Segment, bytes]


def encode(pieces: Iterable[Rows], layout: ColumnLayout, most_rows: int = 2**32) -> Iterator[Encoded]:
    """Cuts pieces whose key ranges follow one another into segments, all full but the last."""
    row_bytes = sum(dtype.itemsize for _, dtype in layout)
    narrow, wide = (min(SEGMENT_BYTES // (row_bytes + key_bytes), most_rows) for key_bytes in (4, 8))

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
    keys, starts = np.ascontiguousarray(rows.keys, "<u8"), np.empty(0)
    first, last = int(keys[0]), int(keys[-1])
    if last - first >= 2**32:
        stored_keys = keys
    elif any(dtype == ROUNDED for _, dtype in layout):
        stored_keys, starts = encode_gaps(keys, BLOCK_ROWS)
    else:
        stored_keys = (keys - keys[0]).astype("<u4")
    arrays = [stored_keys, *(_stored(rows.columns[name], dtype) for name, dtype in layout)]
    data = b"".join(part for array in arrays for part in (array.view(np.uint8).data, bytes(-array.nbytes % 8)))
    index = keys[::BLOCK_ROWS].tobytes()
    return Segment(len(keys), first, last, len(data), checksum(data), index, starts.tobytes()), data


def _stored(column: np.ndarray, dtype: np.dtype[Any]) -> np.ndarray:
    if dtype != ROUNDED:
        return np.ascontiguousarray(column, dtype)
    bits = np.ascontiguousarray(column, np.float32).view(np.uint32)
    return (bits + 0x7FFF + (bits >> 16 & 1) >> 16).astype("<u2")  # To nearest, and ties to even.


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
