"""An exact table: a growing hash table with one row per key, for any schema."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from qarena.core.jit.decorators import compiled, kernel
from qarena.core.jit.intrinsics import prefetch
from qarena.core.memory import reserve
from qarena.store.rows import Column, Rows, Schema, read_only

EMPTY, STORED, CHANGED = 0, 1, 2
_LOOK_AHEAD = 16


@compiled
class Slots(NamedTuple):
    """The table as kernels see it. Keys must be well mixed, since their low bits choose the slot."""

    records: np.ndarray
    """They number a power of two, and are found by linear probing. An empty one holds the initial values."""
    undo_log: np.ndarray
    """Each changed record as it was before its first change."""
    sizes: np.ndarray
    """How many records are in use, and how many are in the undo log."""

    def find(self, key: int) -> int:
        """The slot that holds `key`, or the empty one that would."""
        mask = len(self.records) - 1
        slot: Any = np.int64(key) & mask
        while self.records[slot]["mark"] != EMPTY and self.records[slot]["key"] != np.uint64(key):
            slot = slot + 1 & mask
        return slot

    def prefetch(self, key: int) -> None:
        prefetch(self.records, np.int64(key) & len(self.records) - 1)

    def claim(self, slot: int, key: int) -> None:
        if self.records[slot]["mark"] == EMPTY:
            self.records[slot]["key"] = key
            self.records[slot]["mark"] = STORED
            self.sizes[0] += 1

    def open(self, slot: int, key: int) -> None:
        """Call this before a record is changed."""
        self.claim(slot, key)
        if self.records[slot]["mark"] == STORED:
            self.undo_log[self.sizes[1]] = self.records[slot]
            self.sizes[1] += 1
            self.records[slot]["mark"] = CHANGED


class ExactTable:
    """A `Replica`. A column's keep is the product of (1 - learning rate) over its updates since the last cut."""

    def __init__(self, schema: Schema) -> None:
        self.schema = schema
        self._more_keeps = list(keep_fields(schema).values())[1:]
        keeps = [(name, "<f4") for name in ("keep", *self._more_keeps)]
        fields = [("key", "<u8"), *((column.name, column.dtype) for column in schema), *keeps, ("mark", "u1")]
        self._blank = np.zeros((), np.dtype(fields, align=True))
        for name, _ in keeps:
            self._blank[name] = 1
        for column in schema:
            self._blank[column.name] = column.initial
        self.clear()

    def __len__(self) -> int:
        return int(self.slots.sizes[0])

    @property
    def changed(self) -> int:
        return int(self.slots.sizes[1])

    def memory_bytes(self, rows: int) -> int:
        """The most that `rows` rows take: while the table grows, it is there twice."""
        return 3 * _capacity(rows) * self._blank.itemsize // 2

    def clear(self) -> None:
        self.slots = Slots(self._blanks(_capacity(0)), self._blanks(0), np.zeros(2, np.int64))

    def copy(self) -> "ExactTable":
        twin = ExactTable(self.schema)
        twin.slots = Slots(*(array.copy() for array in self.slots))
        return twin

    def make_room(self, rows: int, changes: int = 0) -> None:
        """Makes room for more rows and undo entries. It replaces `slots`, so kernels must not keep those."""
        records, undo_log, sizes = self.slots
        if _capacity(len(self) + rows) > len(records):
            records = self._blanks(_capacity(len(self) + rows))
            _move(self.slots.records, Slots(records, undo_log, sizes))
        if self.changed + changes > len(undo_log):
            undo_log = reserve(2 * (self.changed + changes), undo_log.dtype, huge_pages=False)
            undo_log[: self.changed] = self.slots.undo_log[: self.changed]
        self.slots = Slots(records, undo_log, sizes)

    def lookup(self, keys: np.ndarray) -> Rows:
        """The rows of any uint64 `keys`, in their order. A key without a row gets the initial values."""
        return self._rows(self.slots.records.take(_locate(self.slots, read_only(keys), False)), keys)

    def rows(self) -> Rows:
        records = self.slots.records[self.slots.records["mark"] != EMPTY]
        records = records.take(np.argsort(records["key"]))
        return self._rows(records, records["key"].copy())

    def load(self, rows: Rows) -> None:
        at = self._insert(rows.keys)
        for column in self.schema:
            self.slots.records[column.name][at] = rows.columns[column.name]

    def apply(self, changes: Rows) -> None:
        self._merge(changes, undo_log=False)

    def apply_beside_play(self, merged: Sequence[Rows], own: Sequence[Rows]) -> bool:
        """It cannot, because new rows make the table grow and move."""
        return False

    def learn(self, changes: Rows) -> None:
        """The keys must be distinct, and may come in any order."""
        at = self._merge(changes, undo_log=True)
        for column in self.schema:
            if column.rule == "blend":
                self.slots.records[keep_fields(self.schema)[column.name]][at] *= changes.columns[column.keep]

    def cut(self) -> "ExactChanges":
        before = self.slots.undo_log[: self.changed].copy()
        after = _cut(self.slots, before)
        if self._more_keeps:
            at = _locate(self.slots, read_only(before["key"]), False)
            for name in self._more_keeps:
                self.slots.records[name][at] = 1
        return ExactChanges(self.schema, before, after)

    def undo(self, changes: "ExactChanges") -> None:
        _restore(self.slots, changes.before)

    def redo(self, changes: "ExactChanges") -> None:
        self.learn(changes.unsorted())

    def _insert(self, keys: np.ndarray) -> np.ndarray:
        self.make_room(len(keys))
        return _locate(self.slots, read_only(keys), True)

    def _merge(self, changes: Rows, undo_log: bool) -> np.ndarray:
        """Returns the slots. Finding a record costs more than changing it, so the usual columns share one pass."""
        self.make_room(len(changes), len(changes) * undo_log)
        records, given = self.slots.records, changes.columns
        values = [column for column in self.schema if column.dtype == "<f8" and column.rule in ("blend", "add")]
        counts = [column for column in self.schema if column.dtype == "<i8" and column.rule == "add"]
        keeps = [given[column.keep] if column.keep in given else np.ones(len(changes)) for column in values]
        factors = np.array(keeps, np.float64).reshape(len(values), len(changes))
        sums = self._stacked(values, changes, np.float64), self._stacked(counts, changes, np.int64)
        at = _change(self.slots, read_only(changes.keys), undo_log, factors, *sums)
        for column in self.schema:
            if column not in values + counts:
                records[column.name][at] = column.applied(records[column.name][at], changes)
        return at

    def _stacked(self, columns: list[Column], changes: Rows, kind: type) -> "_Stacked":
        records = self.slots.records
        fields: Any = records.dtype.fields
        places = np.array([fields[column.name][1] // 8 for column in columns], np.int64)
        amounts: np.ndarray = np.array([changes.columns[column.name] for column in columns], kind)
        return _Stacked(
            records.view(kind).reshape(len(records), -1), places, amounts.reshape(len(columns), len(changes))
        )

    def _rows(self, records: np.ndarray, keys: np.ndarray) -> Rows:
        return Rows(keys, {column.name: records[column.name].copy() for column in self.schema})

    def _blanks(self, count: int) -> np.ndarray:
        records = reserve(count, self._blank.dtype)
        records.view(f"V{records.itemsize}")[:] = self._blank.view(f"V{records.itemsize}")
        return records


class ExactChanges(NamedTuple):
    """A `ChangeSet`: the changed records as they were and as they have become."""

    schema: Schema
    before: np.ndarray
    after: np.ndarray

    def rows(self) -> Rows:
        return self.unsorted()[np.argsort(self.before["key"])]

    def unsorted(self) -> Rows:
        columns = {}
        for column in self.schema:
            base, mine = self.before[column.name], self.after[column.name]
            if column.rule == "blend":
                # A learning rate of 1 that only confirmed a value must not dilute what another worker has discovered.
                keep = self.after[keep_fields(self.schema)[column.name]]
                keep = columns[column.keep] = np.where((keep == 0) & (mine == base), 1, keep).astype(column.dtype)
                columns[column.name] = mine - keep * base
            else:
                columns[column.name] = mine - base if column.rule == "add" else mine
        return Rows(self.before["key"], columns)


def keep_fields(schema: Schema) -> dict[str, str]:
    """The field of a record that holds each blended column's keep. The first has the field `keep`."""
    blended = [column for column in schema if column.rule == "blend"]
    return {column.name: column.keep if place else "keep" for place, column in enumerate(blended)}


def _capacity(rows: int) -> int:
    """The power of two that `rows` fill by two thirds at most."""
    return max(1024, 1 << (3 * rows // 2).bit_length())


@kernel
def _locate(slots: Slots, keys: np.ndarray, insert: bool) -> np.ndarray:
    at = np.empty(len(keys), np.intp)
    for i, key in enumerate(keys):
        slots.prefetch(keys[min(i + _LOOK_AHEAD, len(keys) - 1)])
        at[i] = slots.find(key)
        if insert:
            slots.claim(at[i], key)
    return at


class _Stacked(NamedTuple):
    """The changes to the columns of one type."""

    words: np.ndarray
    """The records, as rows of that type."""
    places: np.ndarray
    amounts: np.ndarray


@kernel
def _change(
    slots: Slots, keys: np.ndarray, undo_log: bool, keeps: np.ndarray, values: _Stacked, counts: _Stacked
) -> np.ndarray:
    at = np.empty(len(keys), np.intp)
    for i, key in enumerate(keys):
        slots.prefetch(keys[min(i + _LOOK_AHEAD, len(keys) - 1)])
        slot = at[i] = slots.find(key)
        if undo_log:
            slots.open(slot, key)
        else:
            slots.claim(slot, key)
        for column, place in enumerate(values.places):
            values.words[slot, place] = keeps[column, i] * values.words[slot, place] + values.amounts[column, i]
        for column, place in enumerate(counts.places):
            counts.words[slot, place] += counts.amounts[column, i]
    return at


@kernel
def _cut(slots: Slots, before: np.ndarray) -> np.ndarray:
    """Empties the undo log, and returns what its records have become."""
    after = np.empty_like(before)
    for i in range(len(before)):
        slots.prefetch(before[min(i + _LOOK_AHEAD, len(before) - 1)]["key"])
        slot = slots.find(before[i]["key"])
        after[i] = slots.records[slot]
        slots.records[slot]["keep"], slots.records[slot]["mark"] = 1, STORED
    slots.sizes[1] = 0
    return after


@kernel
def _restore(slots: Slots, before: np.ndarray) -> None:
    for i in range(len(before)):
        slots.prefetch(before[min(i + _LOOK_AHEAD, len(before) - 1)]["key"])
        slots.records[slots.find(before[i]["key"])] = before[i]


@kernel
def _move(records: np.ndarray, slots: Slots) -> None:
    for record in records:
        if record["mark"] != EMPTY:
            slots.records[slots.find(record["key"])] = record
