"""Merges sorted streams of rows, one key range at a time, so that memory does not grow with the table.

`merge_round` combines changes that workers made side by side. With k_i the keep of worker i, a blended value moves by

    sum(change_i) * (1 - product(k_i)) / sum(1 - k_i)

A row that each worker hardly touched has every k_i near 1, so the changes add up. A row that each worker has learned
anew has every k_i near 0, so the changes are averaged, which divides their variance by the number of workers.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from qarena.store.rows import Column, Rows, Schema, initial_rows
from qarena.store.segments import ROUNDED, Encoded, contribution_layout, read_column

_DENSE = 64
"""Keys that are at most this far apart on average are united by marking them in an array, which beats sorting."""


def merge_round(schema: Schema, contributions: Sequence[Iterator[Rows]]) -> Iterator[Rows]:
    """The one change that stands for a round's changes."""
    for by_stream in _by_key_range(contributions):
        pieces = [piece for some in by_stream for piece in some]
        keys, places = _union(pieces)
        merged: dict[str, np.ndarray] = {}
        for column in schema:
            rule = _averaged if column.averaged else _blended if column.rule == "blend" else _reduced
            merged |= rule(column, len(keys), pieces, places)
        yield Rows(keys, merged)


def add_up_alike(schema: Schema, encoded: Iterable[Encoded]) -> Iterator[Rows]:
    """Adds up the segments that have the same keys, so that only one of each kind is decoded and merged.

    All columns must be averaged. Workers mostly change the same rows of such a table, and its rounds are so short that
    a few calls for each worker's segment would set their pace.
    """
    layout = contribution_layout(schema)
    alike: dict[tuple[int, int, bytes], list[Encoded]] = defaultdict(list)
    for segment, data in encoded:
        alike[segment.first, segment.rows, data[: segment.offsets(layout)[0]]].append((segment, data))
    for (segment, data), *others in alike.values():
        starts, keys = segment.offsets(layout), segment.decode(data, layout).keys
        total = read_column(data, ROUNDED, offset=starts[0])
        for _, other in others:
            total += read_column(other, ROUNDED, offset=starts[0])
        columns = {column.summed: np.full(len(keys), 1 + len(others), column.dtype) for column in schema}
        for column, start in zip(schema, starts, strict=True):
            columns[column.name] = total[(start - starts[0]) // ROUNDED.itemsize :][: len(keys)]
        yield Rows(keys, columns)


def compact(schema: Schema, snapshot: Iterator[Rows], entries: Sequence[Iterator[Rows]]) -> Iterator[Rows]:
    """The snapshot after the entries, which are applied one after another."""
    for old, *by_entry in _by_key_range([snapshot, *entries]):
        changes = [piece for some in by_entry for piece in some]
        keys, places = _union(old + changes)
        rows = initial_rows(schema, keys)
        for column in schema:
            values = rows.columns[column.name]
            for piece, at in zip(old, places, strict=False):
                values[at] = piece.columns[column.name]
            for piece, at in zip(changes, places[len(old) :], strict=True):
                values[at] = column.applied(values.take(at), piece)
        yield rows


def _blended(column: Column, count: int, pieces: list[Rows], places: list[np.ndarray]) -> dict[str, np.ndarray]:
    total, saturation, keep = np.zeros(count), np.zeros(count), np.ones(count)
    for piece, at in zip(pieces, places, strict=True):
        own = piece.columns[column.saturation if column.approximate else column.keep].astype(np.float64)
        own = own if column.approximate else 1 - own
        np.add.at(total, at, piece.columns[column.name].astype(np.float64))
        np.add.at(saturation, at, own)
        np.multiply.at(keep, at, 1 - own)
    # A saturation below rounding error would make the quotient noise, and its limit is 1.
    share = np.divide(1 - keep, saturation, out=np.ones(count), where=saturation > 1e-9)
    merged = {column.name: total * share} | ({} if column.approximate else {column.keep: keep})
    return {name: values.astype(column.dtype) for name, values in merged.items()}


def _averaged(column: Column, count: int, pieces: list[Rows], places: list[np.ndarray]) -> dict[str, np.ndarray]:
    total, workers = np.zeros((2, count), column.dtype)
    for piece, at in zip(pieces, places, strict=True):
        total[at] += piece.columns[column.name]
        workers[at] += piece.columns.get(column.summed, 1)
    return {column.name: total / workers}


def _reduced(column: Column, count: int, pieces: list[Rows], places: list[np.ndarray]) -> dict[str, np.ndarray]:
    values = np.zeros(count, column.dtype)
    if column.rule != "add":  # Any one of a row's bounds will do to start from.
        for piece, at in zip(pieces, places, strict=True):
            values[at] = piece.columns[column.name]
    for piece, at in zip(pieces, places, strict=True):
        values[at] = column.applied(values.take(at), piece)
    return {column.name: values}


def _union(pieces: list[Rows]) -> tuple[np.ndarray, list[np.ndarray]]:
    """The distinct keys in order, and where each piece's keys stand among them."""
    if all(np.array_equal(piece.keys, pieces[0].keys) for piece in pieces[1:]):
        return pieces[0].keys, [np.arange(len(pieces[0]))] * len(pieces)
    joined = np.concatenate([piece.keys for piece in pieces])
    first, last = min(piece.keys[0] for piece in pieces), max(piece.keys[-1] for piece in pieces)
    if last - first < _DENSE * len(joined):
        offsets = (joined - first).view(np.int64)
        marked = np.zeros(int(last - first) + 1, bool)
        marked[offsets] = True
        present = np.flatnonzero(marked)
        ranks = np.empty(len(marked), np.int32)
        ranks[present] = np.arange(len(present))
        keys, places = present.view(np.uint64) + first, ranks.take(offsets).astype(np.intp)
    else:
        keys, places = np.unique(joined, return_inverse=True)
    return keys, np.split(places, np.cumsum([len(piece) for piece in pieces[:-1]], dtype=int))


def _by_key_range(streams: Sequence[Iterator[Rows]]) -> Iterator[list[list[Rows]]]:
    """For one key range after another, the pieces that each stream has in it."""
    cursors = [_Cursor(pieces) for pieces in streams]
    while reaches := [cursor.reach() for cursor in cursors if cursor.pending()]:
        bound = min(reaches)
        yield [cursor.take(bound) for cursor in cursors]


class _Cursor:
    """It looks a piece ahead, so that each range takes at least one whole piece from some stream."""

    def __init__(self, pieces: Iterator[Rows]) -> None:
        self._pieces = filter(None, pieces)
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
