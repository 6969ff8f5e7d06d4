"""The rows of an n-tuple network: a flat array, in which a row's key is its index."""

import weakref
from collections.abc import Sequence

import numpy as np

from qarena.core.errors import QarenaError
from qarena.core.jit.decorators import kernel
from qarena.core.jit.intrinsics import prefetch
from qarena.core.memory import reserve
from qarena.store.rows import Rows, read_only
from qarena.tables.overshoot import OvershootMonitor
from qarena.tables.record import ABS_ERROR, ERROR, LOOK_AHEAD, MARK, RATE_SUM, RECORD, SCHEMA, UNDO_ENTRY, WEIGHT
from qarena.tables.weight_changes import WeightChanges

_HOT_SHARE = 0.1
"""So many of the rows that a cycle of rounds has changed are hot in the next."""
_LEAST_COLD_DAMPING = 6.0
"""Even the rarest row is read together with a few others in position after position."""
_SAMPLED_RATES = 4000


class Weights:
    """A `Reader` of the weights alone, which is all that playing needs."""

    stride = 1

    def __init__(self, rows: int) -> None:
        self.rows = rows
        self.clear()

    def clear(self) -> None:
        self.weights = reserve(self.stride * (self.rows + 1), np.float32)

    def load(self, rows: Rows) -> None:
        self.weights[self._places(rows)] = rows.columns["weight"]

    def apply(self, changes: Rows) -> None:
        at = self._places(changes)
        self.weights[at] = WEIGHT.applied(self.weights[at], changes)

    def _places(self, rows: Rows) -> np.ndarray:
        if len(rows) and rows.keys.max() >= self.rows:
            raise QarenaError("the stored table has rows that its tuples do not: it belongs to another recipe")
        return read_only(rows.keys.view(np.int64))


class UndoLog:
    """The rows that one thread was the first to change. There is room for all rows, but only written pages count."""

    def __init__(self, rows: int) -> None:
        self.entries = reserve(rows + 1, UNDO_ENTRY, huge_pages=False)
        self.length = np.zeros(16, np.int64)
        self.crowds = reserve(rows + 1, np.uint16, huge_pages=False)
        """For each entry, how many rows were logged by the same update, or 0 if the learner does not say."""


class NTupleTable(Weights):
    """A `Replica` with `HotRows`, which threads share without locks, as in Hogwild."""

    stride = RECORD

    def __init__(self, rows: int, damping: float, threads: int, damps_crowds: bool = False) -> None:
        self._damps_crowds, self.damping = damps_crowds, damping
        """A weight's keep is exp(-damping x the sum of its learning rates)."""
        self.overshoot = OvershootMonitor()
        self._cut_cold_rows = False
        """Whether the last cut was a full one, with hot rows among its own."""
        self._cold_shares = np.empty(0, np.float32)
        """The share of the damping that each of that cut's cold rows got."""
        self.undo_logs = [UndoLog(rows) for _ in range(threads)]
        self._spare_buffers: list[np.ndarray] = []
        """Change sets reuse each other's memory, because the page faults of new memory would triple a cut's time."""
        self._foreign: list[tuple[np.ndarray, np.ndarray]] = []
        self._hot = np.empty(0, UNDO_ENTRY)
        """An undo log of the hot rows, in their order. They stay marked as changed, so no thread logs them."""
        self._hot_rates = np.empty(0, np.float32)
        """The learning rates that cuts of the hot rows have taken from each."""
        super().__init__(rows)

    @staticmethod
    def memory_bytes(rows: int) -> int:
        return 4 * RECORD * rows

    def clear(self) -> None:
        super().clear()
        self.weights[RECORD * self.rows + RATE_SUM] = 1  # The spare row must never be taken for a newly changed one.
        self._hot = self._hot[:0]
        for undo_log in self.undo_logs:
            undo_log.length[0] = 0

    def load(self, rows: Rows) -> None:
        _load(self.weights, self._places(rows), *_columns(rows))

    def apply(self, changes: Rows) -> None:
        if WEIGHT.keep in changes.columns:  # Only the log entries of version 1 have it.
            self.weights[RECORD * self._places(changes)] *= changes.columns[WEIGHT.keep]
        self._add(changes, 1)

    def cut(self) -> WeightChanges:
        logs = [(self._hot, np.zeros(len(self._hot), np.uint16))]
        logs += [(undo_log.entries[: undo_log.length[0]], undo_log.crowds) for undo_log in self.undo_logs]
        room = sum(len(entries) for entries, _ in logs)
        buffer = self._spare_buffers.pop() if self._spare_buffers else None
        if buffer is None or buffer.shape[1] < room:
            buffer = reserve(2 * (2 * room + 1) * RECORD, np.float32).reshape(2, -1, RECORD)
        before, sums, count = buffer[0].ravel().view(UNDO_ENTRY), buffer[1], 0
        crowds = np.empty(room, np.uint16)
        for entries, logged_crowds in logs:
            count += _cut(self.weights, entries, logged_crowds, before[count:], sums[count:], crowds[count:])
        for undo_log in self.undo_logs:
            undo_log.length[0] = 0
        self._cut_cold_rows = len(self._hot) > 0
        if self._cut_cold_rows:
            self._cold_shares = self._shares_of_damping(crowds[len(self._hot) : count])
            sums[len(self._hot) : count, RATE_SUM] *= self._cold_shares
        self._hot, self._hot_rates = self._hot[:0], self._hot_rates[: len(self._hot)]
        changes, self._foreign = WeightChanges(before[:count], sums[:count], self._foreign, self.damping), []
        weakref.finalize(changes, self._spare_buffers.append, buffer)
        return changes

    def _shares_of_damping(self, crowds: np.ndarray) -> np.ndarray:
        """Cold rows that were first changed together are mostly read together, in a rare kind of position.

        Every worker that meets one corrects its error with all of them. The sum of those corrections would overshoot by
        up to the crowd's size over the damping, and could make a ruinous move look best.
        """
        damping = max(self.damping, _LEAST_COLD_DAMPING)
        least = max(self.overshoot.cold_share, _LEAST_COLD_DAMPING / damping)
        return np.maximum(crowds * np.float32(self._damps_crowds / damping), np.float32(least))

    def watch_hot_rows(self, changes: WeightChanges) -> None:
        rates = changes.sums[:, RATE_SUM].copy()
        if self._cut_cold_rows:
            rates[len(self._hot_rates) :] /= self._cold_shares
        rates[: len(self._hot_rates)] += self._hot_rates  # A cut begins with the rows that were hot.
        least = np.quantile(rates[:: len(rates) // _SAMPLED_RATES + 1], 1 - _HOT_SHARE) if len(rates) else 0
        offsets = np.sort(changes.before["offset"][rates > least])
        self._hot, self._hot_rates = np.zeros(len(offsets), UNDO_ENTRY), np.zeros(len(offsets), np.float32)
        self._hot["offset"] = offsets
        _log(self.weights, self._hot)

    def cut_hot_rows(self) -> WeightChanges:
        before, sums = np.empty_like(self._hot), np.empty((len(self._hot), RECORD), np.float32)
        crowds = np.zeros(len(self._hot), np.uint16)
        _cut(self.weights, self._hot, crowds, before, sums, crowds)
        _log(self.weights, self._hot)
        self._hot_rates, self._cut_cold_rows = self._hot_rates + sums[:, RATE_SUM], False
        changed = np.flatnonzero(sums[:, RATE_SUM] > MARK)
        return WeightChanges(before.take(changed), sums.take(changed, axis=0), [], self.damping)

    def undo(self, changes: WeightChanges) -> None:
        _undo(self.weights, changes.before)

    def redo(self, changes: WeightChanges) -> None:
        _redo(self.weights, *changes.sorted_fields(), self.undo_logs[0].entries)
        self.undo_logs[0].length[0] = len(changes.before)

    def apply_beside_play(self, merged: Sequence[Rows], own: Sequence[Rows]) -> bool:
        """It races with play as the threads race with each other: now and then one update of one row is lost."""
        self.overshoot.observe(merged, own, self._cut_cold_rows)
        rest = list(own)
        for piece in merged:  # The two go range by range, so that play never sees a change twice for long.
            self._foreign.append(self._add(piece, 1))
            for at, rows in enumerate(rest):
                count = int(rows.keys.searchsorted(piece.keys[-1], "right"))
                self._foreign.append(self._add(rows[:count], -1))
                rest[at] = rows[count:]
        return True

    def _add(self, changes: Rows, sign: float) -> tuple[np.ndarray, np.ndarray]:
        """Returns the rows that are in a thread's undo log, and what has been added to them."""
        rows, amounts = np.empty(len(changes) + 1, np.int64), np.empty((RATE_SUM, len(changes) + 1), np.float32)
        count = _add(self.weights, self._hot, self._places(changes), *_columns(changes), float(sign), rows, amounts)
        return rows[:count].copy(), amounts[:, :count].copy()


def _columns(rows: Rows) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    weight, error, abs_error = (read_only(rows.columns[column.name]) for column in SCHEMA)
    return weight, error, abs_error


@kernel
def _cut(
    records: np.ndarray,
    undo_log: np.ndarray,
    logged_crowds: np.ndarray,
    before: np.ndarray,
    sums: np.ndarray,
    crowds: np.ndarray,
) -> int:
    """Fills `before`, `sums` and `crowds`, marks the rows as unchanged, and returns how many there are."""
    count = 0
    for i in range(len(undo_log)):
        prefetch(records, undo_log[min(i + LOOK_AHEAD, len(undo_log) - 1)]["offset"])
        at, entry = np.int64(undo_log[i]["offset"]), undo_log[i]
        if records[at + RATE_SUM] == 0:  # Two threads that reach a row at the same moment may both have logged it.
            continue
        before[count], sums[count, 0], crowds[count] = entry, records[at] - entry["weight"], logged_crowds[i]
        sums[count, ERROR] = records[at + ERROR] - entry["error"]
        sums[count, ABS_ERROR] = records[at + ABS_ERROR] - entry["abs_error"]
        sums[count, RATE_SUM], records[at + RATE_SUM] = records[at + RATE_SUM], 0
        count += 1
    return count


@kernel
def _undo(records: np.ndarray, before: np.ndarray) -> None:
    for i, entry in enumerate(before):
        prefetch(records, before[min(i + LOOK_AHEAD, len(before) - 1)]["offset"])
        at = np.int64(entry["offset"])
        records[at], records[at + ERROR], records[at + ABS_ERROR] = entry["weight"], entry["error"], entry["abs_error"]


@kernel
def _redo(records: np.ndarray, rows: np.ndarray, fields: np.ndarray, undo_log: np.ndarray) -> None:
    for i, row in enumerate(rows):
        prefetch(records, RECORD * rows[min(i + LOOK_AHEAD, len(rows) - 1)])
        at, entry = RECORD * row, undo_log[i]
        entry["offset"], entry["weight"] = at, records[at]
        entry["error"], entry["abs_error"] = records[at + ERROR], records[at + ABS_ERROR]
        for field in range(RECORD):
            records[at + field] += fields[field, i]


@kernel
def _load(records: np.ndarray, rows: np.ndarray, weight: np.ndarray, error: np.ndarray, abs_error: np.ndarray) -> None:
    for i, row in enumerate(rows):
        prefetch(records, RECORD * rows[min(i + LOOK_AHEAD, len(rows) - 1)])
        at = RECORD * row
        records[at], records[at + ERROR], records[at + ABS_ERROR] = weight[i], error[i], abs_error[i]


@kernel
def _log(records: np.ndarray, entries: np.ndarray) -> None:
    """Notes the rows that `entries` name as they are now, and marks them as changed."""
    for i, entry in enumerate(entries):
        prefetch(records, entries[min(i + LOOK_AHEAD, len(entries) - 1)]["offset"])
        at = np.int64(entry["offset"])
        entry["weight"], entry["error"], entry["abs_error"] = records[at], records[at + ERROR], records[at + ABS_ERROR]
        records[at + RATE_SUM] = MARK


@kernel
def _add(
    records: np.ndarray,
    hot: np.ndarray,
    rows: np.ndarray,
    weight: np.ndarray,
    error: np.ndarray,
    abs_error: np.ndarray,
    sign: float,
    logged_rows: np.ndarray,
    logged_amounts: np.ndarray,
) -> int:
    place, beyond, count = 0, len(hot), 0
    while len(rows) and place < beyond:
        middle = (place + beyond) // 2
        place, beyond = (middle + 1, beyond) if hot[middle]["offset"] < RECORD * rows[0] else (place, middle)
    for i, row in enumerate(rows):
        prefetch(records, RECORD * rows[min(i + LOOK_AHEAD, len(rows) - 1)])
        at, by = RECORD * row, np.float32(sign)
        amounts = by * weight[i], by * error[i], by * abs_error[i]
        for field in range(RATE_SUM):
            records[at + field] += amounts[field]
            logged_amounts[field, count] = amounts[field]
        while place < len(hot) and hot[place]["offset"] < at:
            place += 1
        if place < len(hot) and hot[place]["offset"] == at:
            hot[place]["weight"] += amounts[0]
            hot[place]["error"] += amounts[ERROR]
            hot[place]["abs_error"] += amounts[ABS_ERROR]
        else:
            logged_rows[count] = row
            count += records[at + RATE_SUM] != 0
    return count
