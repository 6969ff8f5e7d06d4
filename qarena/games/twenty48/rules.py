"""The rules of 2048. A state is two 64-bit integers, each with four bits a cell.

    0 1 2 3
    4 5 6 7        cell n is bits 4n to 4n + 3
    8 9 a b
    c d e f

The first, the board, holds each tile's exponent up to 15, or 0. The second, the excess, holds what an exponent has
beyond 15. It is 0 until two 32768 tiles merge, so ordinary play slides the board alone, by table look-up. The largest
tile is 131072. The actions are left, right, up and down.
"""

from typing import NamedTuple

import numpy as np

from qarena.core.bits import count_ones, signed
from qarena.core.jit.decorators import inline, kernel
from qarena.core.random import Random, mix
from qarena.games.contract import square_images

State = tuple[int, int]

MAX_EXPONENT = 17
ALL_CELLS = 0x1111_1111_1111_1111
"""A set of cells has the lowest of each cell's four bits."""
_HAS_RIGHT, _HAS_BELOW = 0x0111_0111_0111_0111, 0x0000_1111_1111_1111
_FOUR_IN_65536 = 6554
_OVERFLOW = 1 << 24
"""These points mark a row in which two 32768 tiles merge, which the table cannot hold."""


def _slide_rows() -> np.ndarray:
    """For each of the 65,536 rows: the row slid left, slid right and the points for either, 16, 16 and 32 bits."""
    shifts = np.arange(0, 16, 4)
    rows = np.arange(65536)[:, None] >> shifts & 15

    def closed_up(tiles: np.ndarray) -> np.ndarray:
        return np.take_along_axis(tiles, np.argsort(tiles == 0, axis=1, kind="stable"), axis=1)

    tiles, points = closed_up(rows), np.zeros(65536, np.int64)
    for near, far in zip(tiles.T, tiles.T[1:], strict=False):
        points[(near == far) & (near == 15)] = _OVERFLOW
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
def _can_slide(state: State, step: int, has_next: int) -> tuple[bool, bool]:
    """Whether tiles can move back, and forth, between cells that are `step` bits apart."""
    board, excess = state
    empty = empty_cells(board)
    tiles = ALL_CELLS ^ empty
    pairs = empty_cells(board ^ board >> step | excess ^ excess >> step) & tiles & ~(excess >> 1)
    return (pairs | empty & tiles >> step) & has_next != 0, (pairs | tiles & empty >> step) & has_next != 0


@inline
def _nth(cells: int, n: int) -> int:
    """The nth cell of a set: a multiplication leaves in each cell how many of the set come before it."""
    return empty_cells((cells << 4) * ALL_CELLS ^ n * ALL_CELLS) & cells


@inline
def exponent_at(state: State, cell: int) -> int:
    return (state[0] >> 4 * cell & 15) + (state[1] >> 4 * cell & 15)


@inline
def with_tile(state: State, cell: int, exponent: int) -> State:
    """The cell must be empty."""
    return signed(state[0] | min(exponent, 15) << 4 * cell), signed(state[1] | max(exponent - 15, 0) << 4 * cell)


@inline
def largest_tile(state: State) -> int:
    exponent = 0
    for cell in range(16):
        exponent = max(exponent, exponent_at(state, cell))
    return 1 << exponent


@kernel
def _slide_tile_by_tile(state: State, action: int) -> tuple[State, float]:
    """Plays a move on a board with tiles beyond 32768, or one that makes such a tile."""
    along, across = (4, 1) if action >= 2 else (1, 4)
    wall, step = (3 * along, -along) if action & 1 else (0, along)
    board, excess, points = 0, 0, 0.0
    for line in range(4):
        target, waiting = wall + line * across, 0
        for cell in range(target, target + 4 * step, step):
            exponent = exponent_at(state, cell)
            if exponent and waiting:
                if exponent == waiting and exponent < MAX_EXPONENT:
                    waiting, exponent = waiting + 1, 0
                    points += 1 << waiting
                board, excess = with_tile((board, excess), target, waiting)
                target, waiting = target + step, exponent
            elif exponent:
                waiting = exponent
        board, excess = with_tile((board, excess), target, waiting)
    return (board, excess), points


class Twenty48Rules(NamedTuple):
    def start(self, random: Random) -> State:
        return self.sample_outcome(self.sample_outcome((0, 0), random), random)

    def over(self, state: State) -> bool:
        if empty_cells(state[0]):
            return state[0] == 0
        return not (_can_slide(state, 4, _HAS_RIGHT)[0] or _can_slide(state, 16, _HAS_BELOW)[0])

    def legal(self, state: State, actions: np.ndarray) -> int:
        count = 0
        for action, possible in enumerate(_can_slide(state, 4, _HAS_RIGHT) + _can_slide(state, 16, _HAS_BELOW)):
            actions[count] = action
            count += possible
        return count

    def play(self, state: State, action: int) -> tuple[State, float]:
        board = _transposed(state[0]) if action >= 2 else state[0]
        after = points = 0
        for row in range(0, 64, 16):
            slide = int(_SLIDES[board >> row & 0xFFFF])
            after |= (slide >> 16 * (action & 1) & 0xFFFF) << row
            points += slide >> 32
        if state[1] or points >= _OVERFLOW:
            return _slide_tile_by_tile(state, action)
        return (_transposed(after) if action >= 2 else signed(after), 0), float(points)

    def sample_outcome(self, after: State, random: Random) -> State:
        empty, bits = empty_cells(after[0]), random.bits()
        cell = _nth(empty, (bits >> 16) * count_ones(empty) >> 16)
        return after[0] | cell << (bits & 0xFFFF < _FOUR_IN_65536), after[1]

    def outcomes(self, after: State) -> int:
        return 2 * count_ones(empty_cells(after[0]))

    def outcome(self, after: State, number: int) -> tuple[State, float]:
        empty, four = empty_cells(after[0]), number & 1
        return (after[0] | _nth(empty, number >> 1) << four, after[1]), (0.1 if four else 0.9) / count_ones(empty)

    def key(self, state: State) -> int:
        return mix(mix(state[0]) ^ state[1]) if state[1] else state[0]

    def apply_symmetry(self, state: State, symmetry: int) -> State:
        board = excess = 0
        for cell in range(16):
            target = 4 * int(_IMAGES[symmetry, cell])
            board |= (state[0] >> 4 * cell & 15) << target
            excess |= (state[1] >> 4 * cell & 15) << target
        return signed(board), excess
