"""An n-tuple network: a position's value is the sum of one weight for each tuple of cells and each symmetry.

A look-up's row is a sum of codes, one for each cell's value, so all look-ups are worked out at once by adding vectors.
Within a tuple the cells' bits are interleaved, all lowest bits first. Positions that differ a little then have rows
that lie close together, which matters more than anything else here, because training is bound
by memory latency.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from qarena.core.bits import lowest_one
from qarena.core.errors import InputError
from qarena.core.jit.decorators import compiled
from qarena.core.jit.intrinsics import differences
from qarena.core.jit.simd import BLOCK, load_vector, prefetch_at, prefetch_for_write_at, store_vector, sum_at
from qarena.core.memory import reserve
from qarena.games.contract import Facts, Game, State
from qarena.games.turns import Turns
from qarena.learning.cell_groups import check_cell_facts
from qarena.tables.ranking import Ranking

MAX_LOOKUPS = 1024
MAX_ROWS = 2**29 - 1
_F: Any = np.float32
_I: Any = np.int64
_U: Any = np.uint64
_FEW_CELLS = 20
"""Up to this many cells, adding every cell's codes is quicker than finding the cells that changed."""


Bins = tuple[tuple[int, tuple[int, ...]], ...]
"""Coarse views of cells: for each, a cell and the values at which its bins after the first begin."""


class TupleLayout:
    """Where each tuple's weights lie. One more row, which stays zero, fills the last block of look-ups.

    A tuple's numbers from `len(facts.cells)` on stand for `bins`. With several `seats`, a look-up leads to the first
    player's weight with the first player to move. The next player's is the next row, and the weights with the next
    player to move lie `turn_stride` rows on.
    """

    def __init__(
        self,
        facts: Facts,
        tuples: tuple[tuple[int, ...], ...],
        bins: Bins = (),
        seats: int = 1,
        ranking: Ranking | None = None,
    ) -> None:
        images = (range(len(facts.cells)), *facts.cell_images)
        _check(facts, tuples, bins, len(images))
        self.seats, self.ranking, highest = seats, ranking, ranking.highest if ranking else None
        views = [(cell, np.arange(values).clip(0, highest)) for cell, values in enumerate(facts.cells)]
        views += [(cell, np.searchsorted(edges, views[cell][1], "right")) for cell, edges in bins]
        self.tuples = tuple(tuple(views[view][0] for view in one) for one in tuples)
        """The game's own cells that each tuple reads."""
        self.lookups = len(tuples) * len(images)
        self.blocks = -(-self.lookups // BLOCK)
        last_read = max(image[cell] for cells in self.tuples for image in images for cell in cells)
        self.cells = len(facts.cells) if ranking else 1 + last_read
        self.radix = max(facts.cells[: self.cells])
        radices = [[int(views[view][1][-1]) + 1 for view in one] for one in tuples]
        self.turn_stride = sum(map(math.prod, radices)) * seats
        self.rows = self.turn_stride * seats
        if self.rows > MAX_ROWS:
            raise InputError(f"these tuples need more than {MAX_ROWS:,} rows: use fewer or shorter ones")
        codes, first = np.zeros((self.cells, self.radix, self.width), np.int32), 0
        for number, one in enumerate(tuples):
            parts = _interleaved(radices[number])
            for lookup, image in enumerate(images, number * len(images)):
                codes[0, :, lookup] += first
                for view, code in zip(one, parts, strict=True):
                    cell, levels = views[view]
                    codes[image[cell], : len(levels), lookup] += code[levels]
            first += math.prod(radices[number])
        codes *= seats
        codes[0, :, self.lookups :] = self.rows
        self.plain_codes = np.ascontiguousarray(codes[:, :, : self.lookups])
        """What each value of each cell adds to the row of each look-up."""
        self._codes = codes.ravel()
        self._scaled: dict[int, np.ndarray] = {}
        self._blank_rows = codes[:, 0].sum(axis=0, dtype=np.int32)

    @property
    def width(self) -> int:
        return self.blocks * BLOCK

    def network(self, weights: np.ndarray, initial: float, tanh: bool, discount: float, turns: Turns) -> "Network":
        """A network with scratch space of its own, for one thread.

        `weights` may hold further numbers after each row's weight.
        """
        stride = len(weights) // (self.rows + 1)
        if stride not in self._scaled:  # `reserve` aligns to cache lines, which NumPy's own arrays do not.
            self._scaled[stride] = np.multiply(self._codes, stride, out=reserve(len(self._codes), np.int32))
        rows, held = reserve(self.width, np.int32, huge_pages=False), np.zeros(2 * -(-self.cells // 64) * 64, np.uint8)
        rows[:] = self._blank_rows * stride
        codes, shape = self._scaled[stride], ((0,) * self.cells, (0,) * self.blocks)
        first, ranks = (self.ranking.first, self.ranking.table) if self.ranking else (0, np.zeros(0, np.uint8))
        sizes = self.radix, self.lookups
        return Network(weights, codes, rows, held, *shape, first, ranks, *sizes, initial, tanh, discount, turns)


@compiled
class Network(NamedTuple):
    weights: np.ndarray
    codes: np.ndarray
    """A flat array that is indexed by cell, value and look-up."""
    rows: np.ndarray
    """The look-ups of the position located last."""
    held: np.ndarray
    """That position's cells, followed by room for the next position's."""
    cells: tuple[int, ...]
    blocks: tuple[int, ...]
    """Only the lengths of `cells` and `blocks` are used: they are compile-time constants, so loops unroll."""
    rank_from: int
    ranks: np.ndarray
    """`Ranking.first` and `Ranking.table`. With 0, cells are read as they are."""
    radix: int
    lookups: int
    initial: float
    tanh: bool
    discount: float
    turns: Turns

    def signed_discount(self) -> float:
        """What a point to the next mover is worth to the player whose value an afterstate holds."""
        return -self.discount if self.turns.zero_sum else self.discount

    def known_value(self, game: Game, after: State, mover: int) -> tuple[bool, float]:
        return self.turns.known_value(game, after, mover, mover, self.discount)

    def width(self) -> int:
        return len(self.blocks) * BLOCK

    def code(self, cell: int, value: int) -> np.ndarray:
        return load_vector(self.codes, (cell * self.radix + value) * self.width(), self.blocks)

    def ranks_at(self, game: Game, after: State) -> int:
        """Where in `ranks` the entries for this position begin."""
        present = 0
        for cell in range(len(self.cells)):
            present |= 1 << game.cell(after, cell)
        return (present >> self.rank_from) * self.radix

    def read(self, game: Game, after: State, cell: int, ranks_at: int) -> int:
        value = game.cell(after, cell)
        return _I(self.ranks[_U(ranks_at + value)]) if self.rank_from else value

    def locate(self, game: Game, after: State) -> np.ndarray:
        """Where in `weights` each look-up is, as a vector."""
        ranks_at = self.ranks_at(game, after) if self.rank_from else 0
        if len(self.cells) <= _FEW_CELLS:
            rows = self.code(0, self.read(game, after, 0, ranks_at))
            for cell in range(1, len(self.cells)):
                rows += self.code(cell, self.read(game, after, cell, ranks_at))
            return rows
        held, half = self.held, -(-len(self.cells) // 64) * 64
        for cell in range(len(self.cells)):
            held[half + cell] = self.read(game, after, cell, ranks_at)
        rows = load_vector(self.rows, 0, self.blocks)
        for first in range(0, half, 64):
            changed = differences(held, first, held, half + first)
            while changed:
                cell = first + lowest_one(changed)
                rows += self.code(cell, held[half + cell]) - self.code(cell, held[cell])
                held[cell] = held[half + cell]
                changed &= changed - 1
        store_vector(self.rows, 0, rows)
        return rows

    def prefetch(self, rows: np.ndarray, first: int) -> None:
        """Starts to fetch the weights at `rows[first:]` from memory."""
        for block in range(len(self.blocks)):
            prefetch_at(self.weights, rows, first + block * BLOCK)

    def prefetch_for_write(self, rows: np.ndarray, first: int) -> None:
        """Takes them out of the other cores' caches all at once. Writing would wait for each in turn."""
        for block in range(len(self.blocks)):
            prefetch_for_write_at(self.weights, rows, first + block * BLOCK)

    def total(self, rows: np.ndarray, first: int) -> float:
        total = _F(self.initial)
        for block in range(len(self.blocks)):
            total += sum_at(self.weights, rows, first + block * BLOCK)
        return total

    def activation(self, total: float) -> float:
        return np.tanh(total) if self.tanh else total

    def slope(self, value: float) -> float:
        """The derivative of `activation` where it gives `value`. It is a little above tanh's, so no weight sticks."""
        return _F(1.02) - value * value if self.tanh else _F(1)

    def q(self, game: Game, state: State, action: int, after: State, reward: float) -> float:
        mover = self.turns.mover(game, state, 0)
        solved, value = self.known_value(game, after, mover)
        if solved:
            return reward + value
        store_vector(self.rows, 0, self.locate(game, after))
        return reward + self.turns.side(game, after, mover) * self.activation(self.total(self.rows, 0))


def _interleaved(radices: list[int]) -> list[np.ndarray]:
    """For each cell of a tuple, what each of its values adds to the row."""
    digits = []
    for at, radix in enumerate(radices):
        twos = lowest_one(radix)
        bases = [2] * twos + [radix >> twos] * (radix >> twos > 1)
        # A cell with fewer digits than the others, such as a stage, counts among the high ones.
        digits += [(level - len(bases), at, math.prod(bases[:level]), base) for level, base in enumerate(bases)]
    codes, place = [np.zeros(radix, np.int32) for radix in radices], 1
    for _, at, unit, base in sorted(digits):
        codes[at] += np.arange(radices[at]) // unit % base * place
        place *= base
    return codes


def check_cells(facts: Facts) -> None:
    cells = facts.cells
    if cells and not (
        len(cells) <= 512 and 1 <= min(cells) <= max(cells) <= (4096 if len(cells) <= _FEW_CELLS else 256)
    ):
        raise InputError(f"{facts.name} may have up to 512 cells of 1 to 256 values, or {_FEW_CELLS} of up to 4,096")
    check_cell_facts(facts, "an n-tuple table")


def _check(facts: Facts, tuples: tuple[tuple[int, ...], ...], bins: Bins, images: int) -> None:
    check_cells(facts)
    for cell, edges in bins:
        if not 0 <= cell < len(facts.cells) or list(edges) != sorted(set(edges) & set(range(1, facts.cells[cell]))):
            raise InputError(f"the bins {[cell, list(edges)]} must name a cell, and rising values of it from 1 on")
    views = len(facts.cells) + len(bins)
    for cells in tuples:
        if len(set(cells)) < len(cells) or not 0 <= min(cells) <= max(cells) < views:
            raise InputError(f"the tuple {list(cells)} must list different cells from 0 to {views - 1}")
    if len(tuples) * images > MAX_LOOKUPS:
        raise InputError(f"at most {MAX_LOOKUPS // images} tuples fit: {facts.name} looks each up {images} times")
