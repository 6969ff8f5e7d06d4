"""The kinds of column. Each has one merge rule, and offers only the writes that this rule can merge.

An algorithm declares a column as `Blend()`. Kernels get the same class, with its other fields bound to a table.
A row is a key. Reading one that is not in the table gives the initial value, and only writing adds it.
"""

import operator
from typing import Any, NamedTuple

import numpy as np
from numba.core import types
from numba.extending import overload

from qarena.core.jit.decorators import compiled
from qarena.core.random import Random, mix
from qarena.tables.exact import EMPTY, Slots

NO_ROW = 2**62 - 1
"""The row of the move after the last. No move has it, so it reads as the initial value."""
LARGEST = 2.0**53
"""A float holds each whole number below this exactly. Nearly every row is beyond it."""
_TOO_LARGE = (
    "a column takes only finite numbers, below 9e15: is something divided by 0, or diverging? "
    "A row would be rounded: keep rows in a Model, a ReplayBuffer, a PriorityQueue or an Array of int"
)

WRITES = np.dtype([("updates", "i8"), ("td_error", "f8"), ("learning_rate", "f8"), ("refused", "i8")], align=True)
"""Sums over the writes of one call of a kernel."""


class AlgorithmError(ValueError):
    """An algorithm has used the kit in a way that would spoil its table."""


@compiled
class Storage(NamedTuple):
    """An exact table, whose fields a kernel can reach by their places as well as by their names."""

    slots: Slots
    numbers: np.ndarray
    """The records, as rows of float64."""
    keeps: np.ndarray
    """The records, as rows of float32."""
    max_rows: int
    writes: np.ndarray

    def find(self, row: int) -> int:
        return self.slots.find(np.int64(row))  # type: ignore[arg-type]

    def open(self, row: int) -> int:
        """The slot of a row that is about to change, or -1 if the row is new and the table is at its cap."""
        slot = self.find(row)
        if self.slots.records[slot]["mark"] == EMPTY and self.slots.sizes[0] >= self.max_rows:
            self.writes[0]["refused"] += 1
            return -1
        self.slots.open(slot, np.uint64(np.int64(row)))  # type: ignore[arg-type]
        return slot

    def open_for(self, row: int, number: float) -> int:
        """A row that the cap refuses has no visits, and an algorithm may have divided by those. That is no error."""
        slot = self.open(row)
        if slot >= 0 and not abs(number) < LARGEST:
            raise AlgorithmError(_TOO_LARGE)
        return slot

    def tally(self, learning_rate: float, td_error: float) -> None:
        sums = self.writes[0]
        sums["updates"] += 1
        sums["td_error"] += abs(td_error)
        sums["learning_rate"] += learning_rate


class _ColumnFields(NamedTuple):
    initial: Any = None
    """What a row holds before it is written. None stands for the setting `initial`."""
    storage: Any = None
    place: int = 0
    second_place: int = 0
    """Where a `Blend` has its keep, and a `Mean` its count."""


class KitColumn(_ColumnFields):
    """The ways to read a column. Over no rows, as after the end of a game, each figure is 0."""

    __slots__ = ()
    writer = ""
    """How this kind is written, for the error that answers an assignment."""

    def __getitem__(self, row: Any) -> Any:
        return self.get(row)

    def __setitem__(self, row: int, number: float) -> None:
        raise AlgorithmError(f"an assignment could not be merged with other workers' changes: {self.writer}")

    def get(self, row: int) -> float:
        return self.storage.numbers[self.storage.find(row), self.place]

    def max(self, rows: np.ndarray) -> float:
        highest = -np.inf if len(rows) else 0.0
        for row in rows:
            value = self.get(row)
            highest = value if value > highest else highest
        return highest

    def sum(self, rows: np.ndarray) -> float:
        total = 0.0
        for row in rows:
            total += self.get(row)
        return total

    def mean(self, rows: np.ndarray) -> float:
        return self.sum(rows) / max(len(rows), 1)

    def argmax(self, rows: np.ndarray, random: Random) -> int:
        """The row with the highest value, with ties broken at random."""
        best, highest, luckiest, salt = NO_ROW, -np.inf, 0, random.bits()
        for row in rows:  # Of equal rows the one with the highest hash wins, so that one draw serves for all ties.
            value, luck = self.get(row), mix(row ^ salt)
            if (value > highest) | ((value == highest) & (luck > luckiest)):
                best, highest, luckiest = row, value, luck
        return best


@overload(operator.getitem, jit_options={"forceinline": True})
def _compiled_getitem(column, row):  # type: ignore[no-untyped-def]  # Numba wants both signatures alike
    if isinstance(column, types.BaseNamedTuple) and issubclass(column.instance_class, KitColumn):
        return lambda column, row: column.get(row)
    return None


@compiled
class Sum(KitColumn):
    """A total. The workers' additions add up."""

    __slots__ = ()
    writer = "call add(row, amount)"

    def add(self, row: int, amount: float) -> None:
        slot = self.storage.open_for(row, amount)
        if slot >= 0:
            self.storage.numbers[slot, self.place] += amount


@compiled
class Blend(Sum):
    """An estimate that moves towards targets. The merge adds workers' small steps, and averages their large ones."""

    __slots__ = ()
    writer = "call learn(row, learning_rate, td_error)"

    def learn(self, row: int, learning_rate: float, td_error: float) -> None:
        """Adds `learning_rate * td_error`, where `td_error` is a target minus this row's value."""
        slot = self.storage.open_for(row, td_error)
        if slot >= 0:
            if not 0 <= learning_rate <= 1:
                raise AlgorithmError("in learn(row, learning_rate, td_error), the learning rate must be from 0 to 1")
            self.storage.numbers[slot, self.place] += learning_rate * td_error
            self.storage.keeps[slot, self.second_place] *= 1 - learning_rate
            self.storage.tally(learning_rate, td_error)


@compiled
class Mean(KitColumn):
    """The mean of all workers' samples. It is stored as their sum and their count, which both add up."""

    __slots__ = ()
    writer = "call add(row, sample)"

    def get(self, row: int) -> float:
        return self.in_slot(self.storage.find(row))

    def in_slot(self, slot: int) -> float:
        count = self.storage.numbers[slot, self.second_place]
        return self.storage.numbers[slot, self.place] / count if count else self.initial

    def add(self, row: int, sample: float) -> None:
        slot = self.storage.open_for(row, sample)
        if slot >= 0:
            error = sample - self.in_slot(slot)
            self.storage.numbers[slot, self.place] += sample
            self.storage.numbers[slot, self.second_place] += 1
            self.storage.tally(1 / self.storage.numbers[slot, self.second_place], error)


@compiled
class Min(KitColumn):
    """The least number that any worker has offered."""

    __slots__ = ()
    writer = "call offer(row, number)"

    def offer(self, row: int, number: float) -> None:
        slot = -1 if number >= self.get(row) else self.storage.open_for(row, number)
        if slot >= 0:
            self.storage.numbers[slot, self.place] = number


@compiled
class Max(KitColumn):
    """The greatest number that any worker has offered."""

    __slots__ = ()
    writer = "call offer(row, number)"

    def offer(self, row: int, number: float) -> None:
        slot = -1 if number <= self.get(row) else self.storage.open_for(row, number)
        if slot >= 0:
            self.storage.numbers[slot, self.place] = number


@compiled
class Visits(KitColumn):
    """How often each move has been played in training. Every table has this column."""

    __slots__ = ()
    writer = "the kit counts visits itself, so declare a Sum for a count of your own"

    def get(self, row: int) -> float:
        return self.storage.slots.records[self.storage.find(row)]["visits"]


KINDS: dict[str, type[KitColumn]] = {"blend": Blend, "mean": Mean, "sum": Sum, "min": Min, "max": Max}
"""The kinds that an algorithm can declare, by the names that a recipe stores."""
