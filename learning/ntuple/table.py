"""The rows of an n-tuple network: a flat array, in which a row's key is its place."""

import numpy as np

from qarena.core.errors import QarenaError
from qarena.core.jit.decorators import kernel
from qarena.core.jit.intrinsics import prefetch
from qarena.core.memory import reserve
from qarena.store.rows import Column, Rows, read_only

WEIGHT = Column("weight", "<f4", "blend")
SCHEMA = (WEIGHT, Column("error", "<f4", "add"), Column("abs_error", "<f4", "add"))

RECORD = 4
ERROR, ABS_ERROR, RATE_SUM = 1, 2, 3
"""A replica's row is a quad: the weight, the two sums of coherence learning, and the sum of the steps applied since the
last sync. Reading a weight then brings along all that updating it needs."""
ENTRY = np.dtype([("weight", "<f4"), ("error", "<f4"), ("abs_error", "<f4"), ("offset", "<u4")])
"""A journal entry: a changed row as it was at the last sync."""
_LOOK_AHEAD = 24


class Weights:
    """A `Reader` of the weights alone, which is all that playing needs."""

    stride = 1

    def __init__(self, rows: int) -> None:
        self.rows = rows
        self.clear()

    def clear(self) -> None:
        self.weights = reserve(self.stride * (self.rows + 1), np.float32)

    def load(self, rows: Rows) -> None:
        self.weights[:: self.stride][self._places(rows)] = rows.columns["weight"]

    def apply(self, changes: Rows) -> None:
        at = self._places(changes)
        self.weights[at] = WEIGHT.merged(self.weights[at], changes)

    def _places(self, rows: Rows) -> np.ndarray:
        if len(rows) and rows.keys.max() >= self.rows:
            raise QarenaError("the stored table has rows that its tuples do not: it belongs to another recipe")
        return read_only(rows.keys.view(np.int64))


class UndoLog:
    """The rows that one thread was the first to change. There is room for all rows, but only written pages count."""

    def __init__(self, rows: int) -> None:
        self.entries = reserve(rows + 1, ENTRY, huge_pages=False)
        self.length = np.zeros(16, np.int64)


class NTupleTable(Weights):
    """A `Replica` that threads share without locks."""

    stride = RECORD

    def __init__(self, rows: int, damping: float, threads: int) -> None:
        self.damping = damping
        self.undo_logs = [UndoLog(rows) for _ in range(threads)]
        super().__init__(rows)

    @staticmethod
    def memory_bytes(rows: int) -> int:
        return 4 * RECORD * rows

    def clear(self) -> None:
        super().clear()
        self.weights[RECORD * self.rows + RATE_SUM] = 1  # so the spare row is never taken for a newly changed one
        for undo_log in self.undo_logs:
            undo_log.length[0] = 0

    def load(self, rows: Rows) -> None:
        super().load(rows)
        at, records = self._places(rows), self.weights.reshape(-1, RECORD)
        records[at, ERROR], records[at, ABS_ERROR] = rows.columns["error"], rows.columns["abs_error"]

    def apply(self, changes: Rows) -> None:
        columns = (read_only(changes.columns[name]) for name in (WEIGHT.keep, "weight", "error", "abs_error"))
        _apply(self.weights, self._places(changes), *columns)

    def take_changes(self) -> Rows:
        entries = self._drain()
        order = _numbered(entries)
        order.sort()  # several times quicker than argsort
        columns = np.empty((5, len(order)), np.float32)  # NumPy, unlike Numba, asks for huge pages
        count = _roll_back(self.weights, entries, order, columns)
        mine, base, steps, error, abs_error = columns[:, :count]
        keep = np.exp(np.multiply(steps, np.float32(-self.damping), out=steps), out=steps)
        keep[keep < 1e-12] = 0  # spares every reader arithmetic on denormal numbers
        mine -= np.multiply(keep, base, out=base)
        changes = {"weight": mine, WEIGHT.keep: keep, "error": error, "abs_error": abs_error}
        return Rows(order[:count].view(np.uint64), changes)

    def _drain(self) -> np.ndarray:
        parts = [undo_log.entries[: undo_log.length[0]].view(np.uint32) for undo_log in self.undo_logs]
        for undo_log in self.undo_logs:
            undo_log.length[0] = 0
        return (np.concatenate(parts) if len(parts) > 1 else parts[0]).view(ENTRY)


def _numbered(entries: np.ndarray) -> np.ndarray:
    """Each entry's offset in the table, above its place in `entries`."""
    order = np.arange(len(entries), dtype="<i8")
    order.view("<u4")[1::2] = entries["offset"]
    return order


@kernel
def _roll_back(records: np.ndarray, entries: np.ndarray, order: np.ndarray, out: np.ndarray) -> int:
    """Puts changed rows back as they were. Leaves their keys in `order` and what they had become in `out`."""
    count, previous = 0, -1
    for i in range(len(order)):
        ahead = order[min(i + _LOOK_AHEAD, len(order) - 1)]
        prefetch(entries, ahead & 0xFFFFFFFF)
        prefetch(records, ahead >> 32)
        at, entry = order[i] >> 32, entries[order[i] & 0xFFFFFFFF]
        if at == previous:  # two threads reached it at the same moment
            continue
        out[0, count], out[1, count], out[2, count] = records[at], entry["weight"], records[at + RATE_SUM]
        out[3, count], out[4, count] = (
            records[at + ERROR] - entry["error"],
            records[at + ABS_ERROR] - entry["abs_error"],
        )
        records[at], records[at + RATE_SUM] = entry["weight"], 0
        records[at + ERROR], records[at + ABS_ERROR] = entry["error"], entry["abs_error"]
        order[count], previous = at // RECORD, at
        count += 1
    return count


@kernel
def _apply(
    records: np.ndarray,
    rows: np.ndarray,
    keep: np.ndarray,
    offset: np.ndarray,
    error: np.ndarray,
    abs_error: np.ndarray,
) -> None:
    for i, row in enumerate(rows):
        prefetch(records, RECORD * rows[min(i + _LOOK_AHEAD, len(rows) - 1)])
        at = RECORD * row
        records[at] = keep[i] * records[at] + offset[i]
        records[at + ERROR] += error[i]
        records[at + ABS_ERROR] += abs_error[i]
