"""The weights of a network with a hidden layer: a small array that is read and changed as a whole.

A row of the store is one weight, and its key is its index. It holds how far the weight has moved from its first value,
so an empty table is a new network. The array grows by blocks, as far as the keys reach.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from qarena.core.errors import QarenaError
from qarena.core.jit.simd import WIDE
from qarena.core.memory import reserve
from qarena.store.rows import Column, Rows, Schema
from qarena.tables.overshoot import MomentumMonitor

WEIGHT = Column("weight", "<f4", "blend", approximate=True, averaged=True)
"""What players go by: a running mean of `latest`, which is free of the noise of the last steps."""
LATEST = Column("latest", "<f4", "blend", approximate=True, averaged=True)
SCHEMA = (WEIGHT, LATEST)
_NONE = np.zeros(0, np.float32)


class DenseWeights:
    """A `Reader` of `WEIGHT`."""

    schema: Schema = (WEIGHT,)

    def __init__(self, first_block: Callable[[int], np.ndarray], most_blocks: int) -> None:
        """`first_block` gives the first values of a block, by its number."""
        self._first_block, self._most_blocks, self.first = first_block, most_blocks, first_block(0).ravel()
        self._block_size = len(self.first)
        self.values = reserve(len(self.schema) * most_blocks * self._block_size, np.float32, huge_pages=False)
        self.values = self.values.reshape(len(self.schema), -1)
        """By column and key."""
        self.clear()

    @property
    def size(self) -> int:
        return self.blocks * self._block_size

    def clear(self) -> None:
        self.blocks = 0
        self.widen(1)

    def widen(self, blocks: int) -> None:
        """Other threads may go on using the blocks that are there."""
        if blocks > self._most_blocks:
            raise QarenaError("the stored table has more weights than its network: it belongs to another recipe")
        while self.blocks < blocks:
            if len(self.first) == self.size:
                self.first = np.append(self.first, self._first_block(self.blocks))
            self._set(new := slice(self.size, self.size + self._block_size), self.first[new])
            self.blocks += 1

    def load(self, rows: Rows) -> None:
        at = self._places(rows)
        self._set(at, self.first[at] + self._columns(rows))

    def apply(self, changes: Rows) -> None:
        self._add(self._places(changes), self._columns(changes))

    def rows(self) -> Rows:
        moved = self.values[0, : self.size] - self.first[: self.size]
        keys = np.flatnonzero(moved)
        return Rows(keys.astype(np.uint64), {WEIGHT.name: moved[keys]})

    def _set(self, at: slice | np.ndarray, values: np.ndarray) -> None:
        self.values[:, at] = values

    def _add(self, at: slice | np.ndarray, amounts: np.ndarray) -> None:
        self.values[:, at] += amounts

    def _columns(self, rows: Rows) -> np.ndarray:
        return np.array([rows.columns[column.name] for column in self.schema])

    def _places(self, rows: Rows) -> np.ndarray:
        if rows:
            self.widen(int(rows.keys[-1]) // self._block_size + 1)
        return rows.keys.view(np.int64)


@dataclass(frozen=True, eq=False)
class DenseChanges:
    """A `ChangeSet`."""

    before: np.ndarray
    amounts: np.ndarray
    line: int

    def rows(self) -> Rows:
        """Weights go by whole lines, so that all workers send the same keys, which merge quickly."""
        lines = self.amounts.reshape(len(SCHEMA), -1, self.line)
        changed = np.flatnonzero((lines != 0).any(axis=0).any(axis=1))
        columns = {column.name: own[changed].ravel() for column, own in zip(SCHEMA, lines, strict=True)}
        return Rows((changed[:, None] * self.line + np.arange(self.line)).ravel().view(np.uint64), columns)


class DenseTable(DenseWeights):
    """A `Replica` that threads share without locks, as in Hogwild.

    The mean of many workers' changes is no longer than one worker's, only less noisy. So each worker carries the last
    merged change on into the next round, and learns from there. That is Nesterov's momentum, across rounds.

    Most of a round is played before the merge of the round before it arrives. So a worker goes on by the last momentum
    as soon as it has cut, and puts that right when the new one is known.
    """

    schema = SCHEMA

    def __init__(self, first_block: Callable[[int], np.ndarray], most_blocks: int, counter: int) -> None:
        """The key `counter` is no weight: its `latest` counts the work that all workers have done."""
        self._at_cut = reserve(2 * most_blocks * first_block(0).size, np.float32, huge_pages=False).reshape(2, -1)
        self._counter, self.reach = counter, 1.0
        """The momentum is 1 - 1 / reach, unless rounds overshoot."""
        self.overshoot = MomentumMonitor()
        self._momentum = self._ahead = _NONE
        """What has been carried on since the last cut, and what that cut carried on."""
        super().__init__(first_block, most_blocks)

    def clear(self) -> None:
        super().clear()
        self._momentum = self._ahead = _NONE

    def cut(self) -> DenseChanges:
        now, before = self.values[:, : self.size], self._at_cut[:, : self.size].copy()
        self._at_cut[:, : self.size] = now
        changes = DenseChanges(before, now - before, math.gcd(self._block_size, WIDE))
        self._momentum, self._ahead = _NONE, self._momentum
        self.values[1, : len(self._ahead)] += self._ahead
        return changes

    def undo(self, changes: DenseChanges) -> None:
        self._set(slice(changes.before.shape[1]), changes.before)

    def redo(self, changes: DenseChanges) -> None:
        self.values[:, : changes.amounts.shape[1]] += changes.amounts

    def apply_beside_play(self, merged: Sequence[Rows], own: Sequence[Rows]) -> bool:
        """It races with play as the threads race with each other: now and then one step of one weight is lost."""
        places = [self._places(rows) for rows in (*merged, *own)]
        sums = np.zeros((2, len(SCHEMA), self.size), np.float32)
        for number, (at, rows) in enumerate(zip(places, (*merged, *own), strict=True)):
            for total, column in zip(sums[int(number >= len(merged))], SCHEMA, strict=True):
                np.add.at(total, at, rows.columns[column.name])
        self._add(slice(sums.shape[2]), sums[0] - sums[1])
        change = sums[0, 1]
        change[self._counter] = 0
        self._momentum = self.overshoot.onward(change, self.reach)
        correction = self._momentum.copy()
        correction[: len(self._ahead)] -= self._ahead
        self.values[1, : len(correction)] += correction
        self._ahead = _NONE
        return True

    def _set(self, at: slice | np.ndarray, values: np.ndarray) -> None:
        self.values[:, at] = self._at_cut[:, at] = values

    def _add(self, at: slice | np.ndarray, amounts: np.ndarray) -> None:
        self.values[:, at] += amounts
        self._at_cut[:, at] += amounts
