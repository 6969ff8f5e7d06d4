"""Applies log entries to a snapshot, a key range at a time, so that memory does not grow with the table."""

from collections.abc import Iterator, Sequence

import numpy as np

from qarena.learning.rows import Rows, Schema, concatenate, empty_rows, merge
from qarena.store.segments import Encoded, encode
from qarena.store.table import Table, View

_BUFFERED_SEGMENTS = 64


def folded_segments(table: Table, view: View) -> Iterator[Encoded]:
    """The whole table at the head of `view`, which starts with a snapshot."""
    assert view.snapshot
    if not view.entries:
        return table.download(view.snapshot)
    ahead = min(max(_BUFFERED_SEGMENTS // len(view.batches), 1), 8)
    entries = [table.pieces(entry, table.changes, ahead) for entry in view.entries]
    return encode(fold(table.schema, table.pieces(view.snapshot, table.values, ahead), entries), table.values)


def fold(schema: Schema, snapshot: Iterator[Rows], entries: Sequence[Iterator[Rows]]) -> Iterator[Rows]:
    base, *streams = cursors = [_Cursor(pieces) for pieces in (snapshot, *entries)]
    while reaches := [cursor.reach() for cursor in cursors if cursor.pending()]:
        bound = min(reaches)
        rows = base.take(bound) or empty_rows(schema)
        for stream in streams:
            if changes := stream.take(bound):
                rows = merge(schema, rows, changes)
        yield rows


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

    def take(self, bound: np.uint64) -> Rows | None:
        """Removes the rows with keys up to `bound`."""
        taken = []
        while self._held and self._held[0].keys[0] <= bound:
            piece = self._held.pop(0)
            count = int(piece.keys.searchsorted(bound, "right"))
            taken.append(piece[:count])
            if count < len(piece):
                self._held.insert(0, piece[count:])
        return concatenate(taken) if len(taken) > 1 else taken[0] if taken else None
