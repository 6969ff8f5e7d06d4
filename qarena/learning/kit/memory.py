"""A worker's own memory: what an algorithm keeps beside its columns.

It is never merged or stored. A sync leaves it as it is, and the rows in it stay valid, since a row is a key. A worker
starts with it empty, also after a resume, a change of scale or a crash.

Samples are drawn from a stream apart from that of play. Runs with one seed then play alike until what they have
learned differs, however much each of them samples.

An algorithm declares a memory as `ReplayBuffer(1000)`, or with the name of one of its settings in place of the size.
Kernels get what `allocated` makes of that.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from qarena.core.jit.decorators import compiled
from qarena.core.memory import reserve
from qarena.core.random import Random
from qarena.tables.exact import EMPTY, Slots

Size = int | str
SizeOf = Callable[[Size], int]
CAPACITY = 100_000
_INDEXED = np.dtype([("key", "u8"), ("place", "i8"), ("mark", "u1")], align=True)


class Array(NamedTuple):
    """The methods get it as a NumPy array that starts as zeros. One for rows needs the dtype `int`."""

    shape: Size | tuple[Size, ...]
    dtype: type = float

    def allocated(self, size_of: SizeOf, actions: int, random: Random) -> np.ndarray:
        if self.dtype not in (bool, int, float, np.int64, np.float64):
            raise ValueError("an Array holds float, int or bool")
        sizes = self.shape if isinstance(self.shape, tuple) else (self.shape,)
        return np.zeros([size_of(size) for size in sizes], self.dtype)


@compiled
class RowIndex(NamedTuple):
    """A place for each row, or 0 for a row that has none. Make one with `row_index`."""

    slots: Slots

    def get(self, row: Any) -> int:
        return self.slots.records[self.slots.find(np.int64(row))]["place"]  # type: ignore[arg-type]

    def put(self, row: Any, place: int) -> None:
        slot = self.slots.find(np.int64(row))  # type: ignore[arg-type]
        self.slots.claim(slot, np.uint64(np.int64(row)))  # type: ignore[arg-type]
        self.slots.records[slot]["place"] = place

    def size(self) -> int:
        return self.slots.sizes[0]

    def clear(self) -> None:
        for record in self.slots.records:
            record["place"], record["mark"] = 0, EMPTY
        self.slots.sizes[0] = 0


def row_index(rows: int) -> RowIndex:
    """It has room for that many rows, and does not grow."""
    records = reserve(2 << rows.bit_length(), _INDEXED, huge_pages=False)
    return RowIndex(Slots(records, records[:0], np.zeros(2, np.int64)))
