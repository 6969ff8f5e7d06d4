"""What a worker learned on an n-tuple table between two cuts."""

from dataclasses import dataclass

import numpy as np

from qarena.core.jit.decorators import kernel
from qarena.core.jit.intrinsics import prefetch
from qarena.store.rows import Rows
from qarena.tables.record import LOOK_AHEAD, RATE_SUM, RECORD, SCHEMA, WEIGHT


@dataclass(frozen=True, eq=False)
class WeightChanges:
    """A `ChangeSet`, in the order in which its rows were first changed. Sorting is left to `rows`, beside play."""

    before: np.ndarray
    sums: np.ndarray
    """By how much each field of each record has grown."""
    foreign: list[tuple[np.ndarray, np.ndarray]]
    """The rows and amounts that a merge added to records that were already in the undo log, and so are in `sums`."""
    damping: float

    def rows(self) -> Rows:
        keys, fields = self.sorted_fields()
        changes = {column.name: field for column, field in zip(SCHEMA, fields, strict=False)}
        saturation = 1 - np.exp(fields[RATE_SUM] * np.float32(-self.damping))
        return Rows(keys.view(np.uint64), changes | {WEIGHT.saturation: saturation})

    def sorted_fields(self) -> tuple[np.ndarray, np.ndarray]:
        """The rows in order, and the worker's own change to each field."""
        # Sorting offsets with their places in the low 32 bits is several times quicker than argsort.
        order = np.arange(len(self.before), dtype="<i8")
        order.view("<u4")[1::2] = self.before["offset"]
        order.sort()
        fields = np.empty((RECORD, len(order)), np.float32)
        _gather(self.sums, order, fields)
        for rows, amounts in self.foreign:
            _subtract(order, fields, rows, amounts)
        return order, fields


@kernel
def _subtract(keys: np.ndarray, fields: np.ndarray, rows: np.ndarray, amounts: np.ndarray) -> None:
    """`rows` are some of the `keys`, and both are in order."""
    place = 0
    for i, row in enumerate(rows):
        step = 4096
        while step:  # A few long strides keep a short list of rows from costing a pass over all keys.
            while place + step <= len(keys) and keys[place + step - 1] < row:
                place += step
            step >>= 3
        if place < len(keys) and keys[place] == row:
            for field in range(RATE_SUM):
                fields[field, place] -= amounts[field, i]


@kernel
def _gather(sums: np.ndarray, order: np.ndarray, fields: np.ndarray) -> None:
    """Fills `fields` in the sorted `order`, and leaves the rows' keys in `order`."""
    flat = sums.ravel()
    for i in range(len(order)):
        prefetch(flat, RECORD * (order[min(i + LOOK_AHEAD, len(order) - 1)] & 0xFFFFFFFF))
        for field in range(RECORD):
            fields[field, i] = flat[RECORD * (order[i] & 0xFFFFFFFF) + field]
        order[i] = (order[i] >> 32) // RECORD
