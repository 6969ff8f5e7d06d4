"""The rules of 2048. A state is one 64-bit integer with four bits a cell, holding the tile's exponent or 0.

    0 1 2 3
    4 5 6 7        cell n is bits 4n to 4n + 3
    8 9 a b
    c d e f

The largest tile is therefore 32768, and two of those do not merge. The actions are left, right, up and down.
"""

from typing import NamedTuple

import numpy as np

from qarena.core.bits import count_ones, signed
from qarena.core.jit.decorators import inline
from qarena.core.random import Random
from qarena.games.contract import square_images

ALL_CELLS = 0x1111_1111_1111_1111
"""A set of cells has the lowest of each cell's four bits."""
_HAS_RIGHT, _HAS_BELOW = 0x0111_0111_0111_0111, 0x0000_1111_1111_1111
_FOUR_IN_65536 = 6554


def _slide_rows() -> np.ndarray:
    """For each of the 65,536 rows: the row slid left, slid right and the points for either, 16, 16 and 32 bits."""
    shifts = np.arange(0, 16, 4)
    rows = np.arange(65536)[:, None] >> shifts & 15

    def closed_up(tiles: np.ndarray) -> np.ndarray:
        return np.take_along_axis(tiles, np.argsort(tiles == 0, axis=1, kind="stable"), axis=1)

    tiles, points = closed_up(rows), np.zeros(65536, np.int64)
    for near, far in zip(tiles.T, tiles.T[1:], strict=False):
        merges = (near == far) & (near > 0) & (near < 15)
        near += merges
        far[merges] = 0
        points += merges << near
    left, backwards = (closed_up(tiles) << shifts).sum(axis=1), (rows[:, ::-1] << shifts).sum(axis=1)
    return left | backwards[left[backwards]] << 16 | points << 32


_SLIDES = _slide_rows()
_IMAGES = np.array([range(16), *square_images(4)])


@inline
def _transposed(board: int) -> int:
    """Swaps cells across the diagonal within each 2x2 block, then the two blocks that lie off it."""
    swap = (board ^ board >> 12) & 0x0000_F0F0_0000_F0F0
    board ^= swap ^ swap << 12
    swap = (board ^ board >> 24) & 0x0000_0000_FF00_FF00
    return signed(board ^ swap ^ swap << 24)


@inline
def empty_cells(board: int) -> int:
    """The set of cells that hold 0."""
    board |= board >> 2
    return ~(board | board >> 1) & ALL_CELLS


@inline
def _can_slide(board: int, step: int, has_next: int) -> tuple[bool, bool]:
    """Whether tiles can move back, and forth, between cells that are `step` bits apart."""
    empty = empty_cells(board)
    tiles = ALL_CELLS ^ empty
    pairs = empty_cells(board ^ board >> step) & tiles & ~empty_cells(~board)
    return (pairs | empty & tiles >> step) & has_next != 0, (pairs | tiles & empty >> step) & has_next != 0


@inline
def _nth(cells: int, n: int) -> int:
    """The nth cell of a set: a multiplication leaves in each cell how many of the set come before it."""
    return empty_cells((cells << 4) * ALL_CELLS ^ n * ALL_CELLS) & cells


@inline
def largest_tile(board: int) -> int:
    exponent = 0
    for cell in range(16):
        exponent = max(exponent, board >> 4 * cell & 15)
    return 1 << exponent


class Twenty48Rules(NamedTuple):
    def start(self, random: Random) -> int:
        return self.sample_outcome(self.sample_outcome(0, random), random)

    def over(self, state: int) -> bool:
        if empty_cells(state):
            return state == 0
        return not (_can_slide(state, 4, _HAS_RIGHT)[0] or _can_slide(state, 16, _HAS_BELOW)[0])

    def legal(self, state: int, actions: np.ndarray) -> int:
        count = 0
        for action, possible in enumerate(_can_slide(state, 4, _HAS_RIGHT) + _can_slide(state, 16, _HAS_BELOW)):
            actions[count] = action
            count += possible
        return count

    def play(self, state: int, action: int) -> tuple[int, float]:
        board = _transposed(state) if action >= 2 else state
        after = points = 0
        for row in range(0, 64, 16):
            slide = int(_SLIDES[board >> row & 0xFFFF])
            after |= (slide >> 16 * (action & 1) & 0xFFFF) << row
            points += slide >> 32
        return _transposed(after) if action >= 2 else signed(after), float(points)

    def sample_outcome(self, after: int, random: Random) -> int:
        empty, bits = empty_cells(after), random.bits()
        cell = _nth(empty, (bits >> 16) * count_ones(empty) >> 16)
        return after | cell << (bits & 0xFFFF < _FOUR_IN_65536)

    def outcomes(self, after: int) -> int:
        return 2 * count_ones(empty_cells(after))

    def outcome(self, after: int, number: int) -> tuple[int, float]:
        empty, four = empty_cells(after), number & 1
        return after | _nth(empty, number >> 1) << four, (0.1 if four else 0.9) / count_ones(empty)

    def key(self, state: int) -> int:
        return state

    def apply_symmetry(self, state: int, symmetry: int) -> int:
        image = 0
        for cell in range(16):
            image |= (state >> 4 * cell & 15) << 4 * int(_IMAGES[symmetry, cell])
        return signed(image)
