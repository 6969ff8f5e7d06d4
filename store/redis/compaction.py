"""Reads a table in Redis as one stream of segments, with its log applied to its snapshot."""

from collections.abc import Iterator

from qarena.store.merging import compact
from qarena.store.redis.table import Table, View
from qarena.store.segments import Encoded, encode

_BUFFERED_SEGMENTS = 64


def compacted_segments(table: Table, view: View) -> Iterator[Encoded]:
    """Returns the whole table at the head of `view`, which starts with a snapshot."""
    assert view.snapshot
    if not view.entries:
        return table.download(view.snapshot)
    ahead = min(max(_BUFFERED_SEGMENTS // len(view.batches), 1), 8)
    snapshot, *entries = (table.pieces(batch, ahead) for batch in view.batches)
    return encode(compact(table.schema, snapshot, entries), table.values)
