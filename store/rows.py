"""Rows, changes to rows, and the rules that merge them. Nothing here knows a game, Redis or a disk.

A change is a function of the stored value, so a worker sends it without reading the store first:

    blend   value -> keep * value + offset        add   value -> value + amount
    min     value -> min(value, bound)            max   value -> max(value, bound)

A table is its snapshot with the changes applied one after another, in log order. Every reader does the same
arithmetic in the column's own type, so all of them hold the same bits.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal, Protocol

import numpy as np

from qarena.core.jit.decorators import kernel


@dataclass(frozen=True)
class Column:
    name: str
    dtype: str
    """A little-endian NumPy type, such as `<f4`."""
    rule: Literal["blend", "add", "min", "max"]
    initial: float = 0
    """What the column holds in a row that nobody has written."""

    @property
    def keep(self) -> str:
        """The name of the second column that a change to a blended column carries."""
        return f"{self.name}.keep"

    def merged(self, values: np.ndarray, changes: "Rows") -> np.ndarray:
        """`values`, one for each key of `changes`, after those changes."""
        change = changes.columns[self.name]
        if self.rule == "blend":
            return changes.columns[self.keep] * values + change
        return {"add": np.add, "min": np.minimum, "max": np.maximum}[self.rule](values, change)


Schema = tuple[Column, ...]


@dataclass(frozen=True, eq=False)
class Rows:
    """Rows of a table, or changes to them: distinct uint64 keys in rising order, and an array for each column."""

    keys: np.ndarray
    columns: Mapping[str, np.ndarray]

    def __len__(self) -> int:
        return len(self.keys)

    def __getitem__(self, which: slice | np.ndarray) -> "Rows":
        return Rows(self.keys[which], {name: column[which] for name, column in self.columns.items()})

    def __eq__(self, other: object) -> bool:
        return (
            isinstance(other, Rows)
            and self.columns.keys() == other.columns.keys()
            and np.array_equal(self.keys, other.keys)
            and all(np.array_equal(column, other.columns[name]) for name, column in self.columns.items())
        )


class Reader(Protocol):
    """A table in memory that follows the store. Rows may come in pieces, as read-only arrays."""

    def clear(self) -> None:
        """Forgets every row."""

    def load(self, rows: Rows) -> None:
        """Sets rows, as from a snapshot."""

    def apply(self, changes: Rows) -> None:
        """Merges one log entry, or a piece of one."""


class Replica(Reader, Protocol):
    """A worker's table. Between `take_changes` and the next episode it holds nothing but what the store gave it."""

    def take_changes(self) -> Rows:
        """What was learned since the last call. The table forgets it, and gets it back from the log by `apply`."""


def empty_rows(schema: Schema) -> Rows:
    return initial_rows(schema, np.empty(0, np.uint64))


def initial_rows(schema: Schema, keys: np.ndarray) -> Rows:
    return Rows(keys, {column.name: np.full(len(keys), column.initial, column.dtype) for column in schema})


def concatenate(pieces: Sequence[Rows]) -> Rows:
    """Joins one or more pieces whose key ranges follow one another."""
    columns = {name: np.concatenate([piece.columns[name] for piece in pieces]) for name in pieces[0].columns}
    return Rows(np.concatenate([piece.keys for piece in pieces]), columns)


def merge(schema: Schema, rows: Rows, changes: Rows) -> Rows:
    """`rows` after `changes`. A key that is new starts from the columns' initial values."""
    keys, old, changed = _union(read_only(rows.keys), read_only(changes.keys))
    merged = initial_rows(schema, keys)
    for column in schema:
        values = merged.columns[column.name]
        values[old] = rows.columns[column.name]
        values[changed] = column.merged(values[changed], changes)
    return merged


def read_only(array: np.ndarray) -> np.ndarray:
    """One form for arrays from anywhere: to Numba a writable, read-only or unaligned array is another compilation."""
    view = np.require(array, requirements=("C", "A")).view()
    view.flags.writeable = False
    return view


@kernel
def _union(left: np.ndarray, right: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The keys of both, in order, and where each side's keys stand among them."""
    keys = np.empty(len(left) + len(right), np.uint64)
    left_at, right_at = np.empty(len(left), np.intp), np.empty(len(right), np.intp)
    i = j = count = 0
    while i < len(left) and j < len(right):
        a, b = left[i], right[j]
        keys[count] = min(a, b)
        left_at[i] = right_at[j] = count  # overwritten until that side advances: no branch to mispredict
        i += a <= b
        j += b <= a
        count += 1
    for rest in range(i, len(left)):
        keys[count], left_at[rest] = left[rest], count
        count += 1
    for rest in range(j, len(right)):
        keys[count], right_at[rest] = right[rest], count
        count += 1
    return keys[:count], left_at, right_at
