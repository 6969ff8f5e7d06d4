"""A network with a hidden layer as plain arrays, which is how it is read in bulk and exported."""

from dataclasses import dataclass

import numpy as np

from qarena.tables.plain_network import Lookup

LEAK = 0.1
"""The slope of a hidden unit's linear term."""
_BATCH_NUMBERS = 2**22


@dataclass(frozen=True, eq=False)
class PlainLayer:
    """sums   = the rows of all look-ups, added up
    output = (sums * (max(sums, 0) + LEAK)) . the head's row
    value  = middle + scale * (output / sqrt(1 + output ** 2) if bounded else output * (1 + |output|))
    """

    sizes: tuple[int, ...]
    """How many values each cell can take."""
    lookups: list[Lookup]
    weights: np.ndarray
    """By block of units, row, and unit of the block."""
    turn: Lookup
    """Its result, modulo the length of `heads`, says who moves."""
    heads: np.ndarray
    """The head's row, by who moves and by the last cell. With one column, the last cell plays no part."""
    actions: np.ndarray
    """By who moves, the row that each output adds to the sums. A network of afterstates has none."""
    bounded: bool
    middle: float
    scale: float

    def values(self, cells: np.ndarray) -> np.ndarray:
        """One for each position, or a row with one for each output. The caller must have checked `cells`."""
        matrix, outputs = by_row(self.weights), self.actions.shape[1]
        batches = np.array_split(cells, len(cells) * max(outputs, 1) * matrix.shape[1] // _BATCH_NUMBERS + 1)
        output = np.concatenate([self._outputs(matrix, batch) for batch in batches]).astype(np.float64)
        shaped = output / np.sqrt(1 + output**2) if self.bounded else output * (1 + abs(output))
        return self.middle + self.scale * (shaped if outputs else shaped[:, 0])

    def _outputs(self, matrix: np.ndarray, cells: np.ndarray) -> np.ndarray:
        turns = _rows(self.turn, cells) % len(self.heads)
        sums = sum(matrix[_rows(lookup, cells), None] for lookup in self.lookups)
        sums = sums + matrix[self.actions[turns]] if self.actions.size else sums
        heads = matrix[self.heads[turns, cells[:, -1] % self.heads.shape[1]], None]
        return (sums * (np.maximum(sums, 0) + np.float32(LEAK)) * heads).sum(axis=2)


def by_row(weights: np.ndarray) -> np.ndarray:
    """The same by row and unit."""
    return np.concatenate(weights, axis=1)


def _rows(lookup: Lookup, cells: np.ndarray) -> np.ndarray:
    first = np.full(len(cells), lookup.first)
    return sum((codes[cells[:, cell]] for cell, codes in zip(lookup.cells, lookup.codes, strict=True)), first)
