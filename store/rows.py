"""Rows, changes to rows, and the rules that apply them. Nothing here knows a game, Redis or a disk.

A change is a function of the stored value, so a worker sends it without reading the store first:

    blend   value -> keep * value + offset        add   value -> value + amount
    min     value -> min(value, bound)            max   value -> max(value, bound)

A table is its snapshot with the changes applied one after another, in log order. Every reader does the same
arithmetic in the column's own type, so all of them hold the same bits.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, Protocol, runtime_checkable

import numpy as np


@dataclass(frozen=True)
class Column:
    name: str
    dtype: str
    """A little-endian NumPy type, such as `<f4`."""
    rule: Literal["blend", "add", "min", "max"]
    initial: float = 0
    """What the column holds in a row that nobody has written."""
    approximate: bool = field(default=False, compare=False)
    """Whether its changes may be rounded to 16 bits. Stored values keep their full precision.

    The change to an approximate blended column is the plain difference, which is small and so rounds well. It carries
    a `saturation` of 1 - keep for the merge of a round, and is applied by adding it.
    """
    averaged: bool = field(default=False, compare=False)
    """Whether every change to an approximate blended column is saturated, so that a round takes their mean."""

    @property
    def keep(self) -> str:
        """The name of the second column that a change to a blended column carries."""
        return f"{self.name}.keep"

    @property
    def summed(self) -> str:
        """The name of a column that says how many workers' changes to an averaged column have been added up."""
        return f"{self.name}.summed"

    @property
    def saturation(self) -> str:
        return f"{self.name}.saturation"

    def applied(self, values: np.ndarray, changes: "Rows") -> np.ndarray:
        """`values`, one for each key of `changes`, after those changes."""
        change = changes.columns[self.name]
        if self.rule == "blend":
            return changes.columns[self.keep] * values + change if self.keep in changes.columns else values + change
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
        """Applies one log entry, or a piece of one."""


class ChangeSet(Protocol):
    """What a worker learned between two cuts, with all that its replica needs to undo or redo it."""

    def rows(self) -> Rows:
        """The changes. Any thread may call this while the worker plays on."""


class Replica(Reader, Protocol):
    """A worker's table, which tracks the worker's own changes.

    Play is paused during each call but the last. `load`, `apply`, `undo` and `redo` need a cut just before.
    """

    def cut(self) -> ChangeSet:
        """Returns what the worker has learned since the last cut. The table keeps it."""

    def undo(self, changes: Any) -> None:
        """Puts the rows of the latest `ChangeSet` that is still in the table back as they were."""

    def redo(self, changes: Any) -> None:
        """Makes an undone `ChangeSet` again, on top of the table as it is now. The next cut includes it."""

    def apply_beside_play(self, merged: Sequence[Rows], own: Sequence[Rows]) -> bool:
        """Replaces the worker's `own` changes by the `merged` ones that include them, while another thread plays on.

        A table that cannot do that changes nothing, and returns False.
        """


@runtime_checkable
class HotRows(Protocol):
    """A `Replica` in which a few rows do most of the learning. They can be synced without the many others."""

    def watch_hot_rows(self, changes: Any) -> None:
        """Until the next `cut`, the rows that changed most in `changes`, the cut just before, are the hot ones."""

    def cut_hot_rows(self) -> ChangeSet:
        """Like `cut`, but it leaves the changes to the other rows for that."""


def empty_rows(schema: Schema) -> Rows:
    return initial_rows(schema, np.empty(0, np.uint64))


def initial_rows(schema: Schema, keys: np.ndarray) -> Rows:
    return Rows(keys, {column.name: np.full(len(keys), column.initial, column.dtype) for column in schema})


def concatenate(pieces: Sequence[Rows]) -> Rows:
    """Joins one or more pieces whose key ranges follow one another."""
    columns = {name: np.concatenate([piece.columns[name] for piece in pieces]) for name in pieces[0].columns}
    return Rows(np.concatenate([piece.keys for piece in pieces]), columns)


def read_only(array: np.ndarray) -> np.ndarray:
    """Gives arrays one type, since Numba compiles again for a writable, a read-only and an unaligned array."""
    view = np.require(array, requirements=("C", "A")).view()
    view.flags.writeable = False
    return view
