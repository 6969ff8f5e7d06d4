"""An n-tuple network as plain arrays, which is how it is read in bulk and exported."""

from dataclasses import dataclass, replace
from functools import cached_property, reduce
from typing import NamedTuple

import numpy as np

from qarena.core.jit.decorators import kernel
from qarena.core.jit.intrinsics import prefetch
from qarena.store.rows import read_only
from qarena.tables.ranking import Ranking


class Lookup(NamedTuple):
    """It reads one weight, whose row is `first` plus, for each of `cells`, the code of that cell's value."""

    first: int
    cells: list[int]
    codes: list[np.ndarray]


@dataclass(frozen=True, eq=False)
class PlainNetwork:
    """A value is `initial` plus one weight for each look-up, passed through tanh if `tanh` is set."""

    sizes: tuple[int, ...]
    """How many values each cell can take."""
    codes: np.ndarray
    """What a cell's value adds to a look-up's row, indexed by cell, value and look-up. Unused last cells are left out.

    The look-ups go tuple by tuple. The first of each is the tuple itself, and the others are its symmetric images.
    """
    tuples: tuple[tuple[int, ...], ...]
    weights: np.ndarray
    initial: float
    tanh: bool
    ranking: Ranking | None = None
    """It is applied to the cells before the look-ups."""
    negamax: bool = False
    """Whether the value changes its sign where the last two cells are equal."""

    def for_either_seat(self, players: int) -> "PlainNetwork":
        """Adds the same two cells as `by_seat` to a network whose value is that of the current player's opponent."""
        return replace(self, sizes=(*self.sizes, players, players), negamax=players == 2)

    def by_seat(self, players: int, turn_stride: int) -> "PlainNetwork":
        """Adds two cells, which pick a copy of the weights: the current player, and the player whose value it is."""
        cells, (used, values, lookups) = len(self.sizes), self.codes.shape
        codes = np.zeros((cells + 2, max(values, players), lookups), np.int32)
        codes[:used, :values] = self.codes
        codes[cells:, :players] = np.outer([turn_stride, 1], range(players))[:, :, None]
        tuples = tuple((*one, cells, cells + 1) for one in self.tuples)
        return replace(self, sizes=(*self.sizes, players, players), codes=codes, tuples=tuples)

    def values(self, cells: np.ndarray) -> np.ndarray:
        """The caller must have checked `cells` against `sizes`."""
        cells = cells.astype(np.uint16)
        if ranking := self.ranking:
            _rank(cells, ranking.first, ranking.radix, ranking.table)
        totals = self.initial + _totals(read_only(cells), read_only(self.codes), read_only(self.weights))
        values = np.tanh(totals) if self.tanh else totals
        return np.where(cells[:, -1] == cells[:, -2], -values, values) if self.negamax else values

    @cached_property
    def lookups(self) -> list[Lookup]:
        lookups = []
        for codes in np.moveaxis(self.codes, 2, 0):
            added = [code[:size] - code[0] for code, size in zip(codes, self.sizes, strict=False)]
            cells = [cell for cell, code in enumerate(added) if code.any()]
            lookups.append(Lookup(int(codes[:, 0].sum()), cells, [added[cell] for cell in cells]))
        return lookups

    def patterns(self, keys: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """For each row its tuple's number, and what that tuple's cells hold, with -1 beyond the tuple's length.

        Where several values of a cell share a row, it gives the least.
        """
        numbers = np.full(len(keys), -1, np.int16)
        patterns = np.full((max(map(len, self.tuples)), len(keys)), -1, np.int16)
        place_of_row = np.full(len(self.weights), -1, np.int32)
        place_of_row[keys] = np.arange(len(keys), dtype=np.int32)
        images = len(self.lookups) // len(self.tuples)
        for number, (cells, lookup) in enumerate(zip(self.tuples, self.lookups[::images], strict=True)):
            distinct = [np.unique(code, return_index=True) for code in lookup.codes]
            # These rows have an axis for each cell that the look-up reads.
            rows = reduce(np.add.outer, (codes for codes, _ in distinct), np.array([lookup.first], np.int32))
            places = place_of_row[rows]
            _, *indices = np.nonzero(places >= 0)
            places = places[places >= 0]
            held = {cell: least[at] for cell, (_, least), at in zip(lookup.cells, distinct, indices, strict=True)}
            numbers[places] = number
            for pattern, cell in zip(patterns, cells, strict=False):
                pattern[places] = held.get(cell, 0)
        return numbers, patterns


@kernel
def _rank(cells: np.ndarray, first: int, radix: int, table: np.ndarray) -> None:
    for position in cells:
        present = 0
        for value in position:
            present |= 1 << value
        for cell, value in enumerate(position):
            position[cell] = table[(present >> first) * radix + value]


@kernel
def _totals(cells: np.ndarray, codes: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """The loop is bound by memory latency, so a position's weights are prefetched while the next one is located."""
    totals, rows = np.zeros(len(cells)), np.zeros((2, codes.shape[2]), np.uint32)
    for position in range(len(cells) + 1):
        if position < len(cells):
            here = rows[position & 1]
            here[:] = 0
            for cell in range(len(codes)):
                code = codes[cell, cells[position, cell]]
                for lookup in range(len(here)):
                    here[lookup] += code[lookup]
            for row in here:
                prefetch(weights, np.int64(row))
        if position:
            total = 0.0
            for row in rows[position - 1 & 1]:
                total += weights[row]
            totals[position - 1] = total
    return totals
