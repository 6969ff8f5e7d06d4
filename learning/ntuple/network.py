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

MAX_LOOKUPS = 1024
MAX_ROWS = 2**29 - 1
_F: Any = np.float32
_FEW_CELLS = 20
"""Up to this many cells, adding every cell's codes is quicker than finding the cells that changed."""


class TupleLayout:
    """Where each tuple's weights lie. One more row, which stays zero, fills the last block of look-ups."""

    def __init__(self, facts: Facts, tuples: tuple[tuple[int, ...], ...]) -> None:
        images = (range(len(facts.cells)), *facts.cell_images)
        _check(facts, tuples, len(images))
        self.lookups = len(tuples) * len(images)
        self.blocks = -(-self.lookups // BLOCK)
        self.cells = 1 + max(image[cell] for cells in tuples for image in images for cell in cells)
        self.radix = max(facts.cells[: self.cells])
        self.rows = 0
        codes = np.zeros((self.cells, self.radix, self.width), np.int32)
        for number, cells in enumerate(tuples):
            radices = [facts.cells[cell] for cell in cells]
            parts = _interleaved(radices)
            for lookup, image in enumerate(images, number * len(images)):
                codes[0, :, lookup] += self.rows
                for cell, code in zip(cells, parts, strict=True):
                    codes[image[cell], : len(code), lookup] += code
            self.rows += math.prod(radices)
        codes[0, :, self.lookups :] = self.rows
        self.plain_codes = np.ascontiguousarray(codes[:, :, : self.lookups])
        """What each value of each cell adds to the row of each look-up."""
        self._codes = codes.ravel()
        self._scaled: dict[int, np.ndarray] = {}
        self._blank_rows = codes[:, 0].sum(axis=0, dtype=np.int32)

    @property
    def width(self) -> int:
        return self.blocks * BLOCK

    def network(self, weights: np.ndarray, initial: float, tanh: bool, signed_discount: float) -> "Network":
        """A network with scratch space of its own, for one thread.

        `weights` may hold further numbers after each row's weight.
        """
        stride = len(weights) // (self.rows + 1)
        if stride not in self._scaled:  # `reserve` aligns to cache lines, which NumPy's own arrays do not.
            self._scaled[stride] = np.multiply(self._codes, stride, out=reserve(len(self._codes), np.int32))
        rows, held = reserve(self.width, np.int32, huge_pages=False), np.zeros(2 * -(-self.cells // 64) * 64, np.uint8)
        rows[:] = self._blank_rows * stride
        codes, shape = self._scaled[stride], ((0,) * self.cells, (0,) * self.blocks)
        return Network(weights, codes, rows, held, *shape, self.radix, self.lookups, initial, tanh, signed_discount)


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
    radix: int
    lookups: int
    initial: float
    tanh: bool
    signed_discount: float
    """What a point to the next mover is worth to this one: the discount, which is negative for two players."""

    def width(self) -> int:
        return len(self.blocks) * BLOCK

    def code(self, cell: int, value: int) -> np.ndarray:
        return load_vector(self.codes, (cell * self.radix + value) * self.width(), self.blocks)

    def locate(self, game: Game, after: State) -> np.ndarray:
        """Where in `weights` each look-up is, as a vector."""
        if len(self.cells) <= _FEW_CELLS:
            rows = self.code(0, game.cell(after, 0))
            for cell in range(1, len(self.cells)):
                rows += self.code(cell, game.cell(after, cell))
            return rows
        held, half = self.held, -(-len(self.cells) // 64) * 64
        for cell in range(len(self.cells)):
            held[half + cell] = game.cell(after, cell)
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
        solved, value = game.known_value(after)
        if solved:
            return reward + self.signed_discount * value
        store_vector(self.rows, 0, self.locate(game, after))
        return reward + self.activation(self.total(self.rows, 0))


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


def _check(facts: Facts, tuples: tuple[tuple[int, ...], ...], images: int) -> None:
    if not facts.cells:
        raise InputError(f"{facts.name} lists no cells, so it cannot have an n-tuple table")
    if not 1 <= min(facts.cells) <= max(facts.cells) <= 256 or len(facts.cells) > 512:
        raise InputError(f"{facts.name} may have up to 512 cells, each with 1 to 256 values")
    for image in facts.cell_images:
        if sorted(image) != list(range(len(facts.cells))) or tuple(facts.cells[to] for to in image) != facts.cells:
            raise InputError(f"each of the cell_images of {facts.name} must list every cell once, like for like")
    for cells in tuples:
        if len(set(cells)) < len(cells) or not 0 <= min(cells) <= max(cells) < len(facts.cells):
            raise InputError(f"the tuple {list(cells)} must list different cells from 0 to {len(facts.cells) - 1}")
    if len(tuples) * images > MAX_LOOKUPS:
        raise InputError(f"at most {MAX_LOOKUPS // images} tuples fit: {facts.name} looks each up {images} times")
    if sum(math.prod(facts.cells[cell] for cell in cells) for cells in tuples) > MAX_ROWS:
        raise InputError(f"these tuples need more than {MAX_ROWS:,} rows: use fewer or shorter ones")
