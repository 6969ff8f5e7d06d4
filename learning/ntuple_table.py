"""The rows of an n-tuple network: flat arrays, in which a row's key is its place."""

from collections.abc import Iterator

import numpy as np

from qarena.core.errors import QarenaError
from qarena.core.intrinsics import prefetch
from qarena.core.jit import kernel
from qarena.core.memory import reserve
from qarena.learning.rows import Column, Rows, read_only

WEIGHT = Column("weight", "<f4", "blend")
SCHEMA = (WEIGHT, Column("error", "<f4", "add"), Column("abs_error", "<f4", "add"))

ERROR, ABS_ERROR, STEPS, BASE = range(4)
"""A row's four numbers beside its weight: the two sums of coherence learning, then the sum of the steps applied since
the last sync and the weight as it was at that sync."""
ENTRY = np.dtype([("row", "<u4"), ("error", "<f4"), ("abs_error", "<f4")])
"""A journal entry: a changed row's sums as they were at the last sync."""
_LOOK_AHEAD = 24


class Weights:
    """A `Reader` of the weights alone, which is all that playing needs."""

    def __init__(self, rows: int) -> None:
        self.rows = rows
        self.clear()

    def clear(self) -> None:
        self.weights = reserve(self.rows + 1, np.float32)

    def load(self, rows: Rows) -> None:
        self.weights[self._places(rows)] = rows.columns["weight"]

    def apply(self, changes: Rows) -> None:
        at = self._places(changes)
        self.weights[at] = WEIGHT.merged(self.weights[at], changes)

    def _places(self, rows: Rows) -> np.ndarray:
        if len(rows) and rows.keys.max() >= self.rows:
            raise QarenaError("the stored table has rows that its tuples do not: it belongs to another recipe")
        return read_only(rows.keys.view(np.int64))


class Journal:
    """The rows that one thread was the first to change. There is room for all rows, but only written pages count."""

    def __init__(self, rows: int) -> None:
        self.entries = reserve(rows + 1, ENTRY, huge_pages=False)
        self.length = np.zeros(16, np.int64)


class NTupleTable(Weights):
    """A `Replica` that threads share without locks."""

    def __init__(self, rows: int, damping: float, threads: int) -> None:
        self._damping = damping
        self.journals = [Journal(rows) for _ in range(threads)]
        super().__init__(rows)

    @staticmethod
    def memory_bytes(rows: int) -> int:
        return 20 * rows

    def clear(self) -> None:
        super().clear()
        self.sums = reserve(4 * (self.rows + 1), np.float32)
        for journal in self.journals:
            journal.length[0] = 0

    def load(self, rows: Rows) -> None:
        super().load(rows)
        at, sums = self._places(rows), self.sums.reshape(-1, 4)
        sums[at, ERROR], sums[at, ABS_ERROR] = rows.columns["error"], rows.columns["abs_error"]

    def apply(self, changes: Rows) -> None:
        columns = (read_only(changes.columns[name]) for name in (WEIGHT.keep, "weight", "error", "abs_error"))
        _apply(self.weights, self.sums, self._places(changes), *columns)

    def take_changes(self) -> Rows:
        entries = np.concatenate(list(self._drain()))
        order = np.arange(len(entries), dtype=np.uint64)
        order |= entries["row"].astype(np.uint64) << 32
        order.sort()  # several times quicker than argsort
        keys, (mine, base, steps, error, abs_error) = _roll_back(self.weights, self.sums, entries, order)
        keep = np.exp(np.multiply(steps, np.float32(-self._damping), out=steps), out=steps)
        keep[keep < 1e-12] = 0  # spares every reader arithmetic on denormal numbers
        mine -= np.multiply(keep, base, out=base)
        columns = {"weight": mine, WEIGHT.keep: keep, "error": error, "abs_error": abs_error}
        return Rows(keys, {name: column[: len(keys)] for name, column in columns.items()})

    def _drain(self) -> Iterator[np.ndarray]:
        for journal in self.journals:
            yield journal.entries[: journal.length[0]]
            journal.length[0] = 0


@kernel
def _roll_back(
    weights: np.ndarray, sums: np.ndarray, entries: np.ndarray, order: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Puts changed rows back as they were. `order` holds each entry's row above its place in `entries`."""
    places = order.view(np.int64)
    out, count, previous = np.empty((5, len(order)), np.float32), 0, -1
    for i in range(len(order)):
        ahead = places[min(i + _LOOK_AHEAD, len(order) - 1)]
        prefetch(entries, ahead & 0xFFFFFFFF)
        prefetch(weights, ahead >> 32)
        prefetch(sums, 4 * (ahead >> 32))
        row, entry = places[i] >> 32, entries[places[i] & 0xFFFFFFFF]
        if row == previous:  # two threads reached it at the same moment
            continue
        at = 4 * row
        out[0, count], out[1, count], out[2, count] = weights[row], sums[at + BASE], sums[at + STEPS]
        out[3, count], out[4, count] = sums[at + ERROR] - entry["error"], sums[at + ABS_ERROR] - entry["abs_error"]
        weights[row] = sums[at + BASE]
        sums[at + ERROR], sums[at + ABS_ERROR], sums[at + STEPS] = entry["error"], entry["abs_error"], 0
        places[count] = previous = row
        count += 1
    return order[:count], out


@kernel
def _apply(
    weights: np.ndarray,
    sums: np.ndarray,
    rows: np.ndarray,
    keep: np.ndarray,
    offset: np.ndarray,
    error: np.ndarray,
    abs_error: np.ndarray,
) -> None:
    for i, row in enumerate(rows):
        ahead = rows[min(i + _LOOK_AHEAD, len(rows) - 1)]
        prefetch(weights, ahead)
        prefetch(sums, 4 * ahead)
        weights[row] = keep[i] * weights[row] + offset[i]
        sums[4 * row + ERROR] += error[i]
        sums[4 * row + ABS_ERROR] += abs_error[i]
