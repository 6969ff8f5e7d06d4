"""Applies log entries to a snapshot, a key range at a time, so that memory does not grow with the table."""

from collections.abc import Iterator, Sequence

import numpy as np

from qarena.store.redis.table import Table, View
from qarena.store.rows import Rows, Schema, initial_rows
from qarena.store.segments import Encoded, encode

_BUFFERED_SEGMENTS = 64
_DENSE = 16


def compacted_segments(table: Table, view: View) -> Iterator[Encoded]:
    """The whole table at the head of `view`, which starts with a snapshot."""
    assert view.snapshot
    if not view.entries:
        return table.download(view.snapshot)
    ahead = min(max(_BUFFERED_SEGMENTS // len(view.batches), 1), 8)
    entries = [table.pieces(entry, table.changes, ahead) for entry in view.entries]
    return encode(compact(table.schema, table.pieces(view.snapshot, table.values, ahead), entries), table.values)


def compact(schema: Schema, snapshot: Iterator[Rows], entries: Sequence[Iterator[Rows]]) -> Iterator[Rows]:
    base, *streams = cursors = [_Cursor(pieces) for pieces in (snapshot, *entries)]
    while reaches := [cursor.reach() for cursor in cursors if cursor.pending()]:
        bound = min(reaches)
        changes = [piece for stream in streams for piece in stream.take(bound)]
        yield _combine(schema, base.take(bound), changes)


def _combine(schema: Schema, old: list[Rows], changes: list[Rows]) -> Rows:
    """One union for all the entries, so that each costs its own rows and not the whole range's."""
    keys, places = _union([piece.keys for piece in old + changes])
    rows = initial_rows(schema, keys)
    for column in schema:
        values = rows.columns[column.name]
        for piece, at in zip(old, places, strict=False):
            values[at] = piece.columns[column.name]
        for piece, at in zip(changes, places[len(old) :], strict=True):
            values[at] = column.merged(values.take(at), piece)
    return rows


def _union(parts: list[np.ndarray]) -> tuple[np.ndarray, list[np.ndarray]]:
    """The distinct keys in order, and where each part's keys stand among them."""
    joined = np.concatenate(parts)
    first, last = min(part[0] for part in parts), max(part[-1] for part in parts)
    if last - first < _DENSE * len(joined):  # as n-tuple indices are: marking them beats sorting them
        offsets = (joined - first).view(np.int64)
        marked = np.zeros(int(last - first) + 1, bool)
        marked[offsets] = True
        present = np.flatnonzero(marked)
        ranks = np.empty(len(marked), np.intp)
        ranks[present] = np.arange(len(present))
        keys, places = present.view(np.uint64) + first, ranks.take(offsets)
    else:
        keys, places = np.unique(joined, return_inverse=True)
    return keys, np.split(places, np.cumsum([len(part) for part in parts[:-1]], dtype=int))


class _Cursor:
    """Looks a piece ahead, so that each range takes at least one whole piece from some stream."""

    def __init__(self, pieces: Iterator[Rows]) -> None:
        self._pieces = pieces
        self._held: list[Rows] = []

    def pending(self) -> bool:
        while len(self._held) < 2 and (piece := next(self._pieces, None)):
            self._held.append(piece)
        return bool(self._held)

    def reach(self) -> np.uint64:
        return self._held[-1].keys[-1]

    def take(self, bound: np.uint64) -> list[Rows]:
        """Removes the rows with keys up to `bound`."""
        taken = []
        while self._held and self._held[0].keys[0] <= bound:
            piece = self._held.pop(0)
            count = int(piece.keys.searchsorted(bound, "right"))
            taken.append(piece[:count])
            if count < len(piece):
                self._held.insert(0, piece[count:])
        return taken
