"""The rules of Connect Four. A state is two sets of cells: the discs of the player to move, and all discs.

Each column has a seventh bit that stays clear, so that no line wraps round an edge:

    .  .  .  .  .  .  .
    5 12 19 26 33 40 47
    4 11 18 25 32 39 46
    3 10 17 24 31 38 45
    2  9 16 23 30 37 44
    1  8 15 22 29 36 43
    0  7 14 21 28 35 42
"""

from typing import NamedTuple

import numpy as np

from qarena.core.bits import count_ones
from qarena.core.jit.decorators import inline
from qarena.core.random import Random

Board = tuple[int, int]

COLUMN = 0b111111
BOTTOM = sum(1 << 7 * column for column in range(7))
FULL = BOTTOM * COLUMN
DIRECTIONS = (1, 7, 6, 8)  # Up, across, and along the two diagonals.


@inline
def has_four(discs: int) -> bool:
    fours = 0
    for step in DIRECTIONS:
        pairs = discs & discs >> step
        fours |= pairs & pairs >> 2 * step
    return fours != 0


@inline
def playable_cells(discs: int) -> int:
    """The lowest free cell of each column: adding the bottom row carries up through the discs."""
    return (discs + BOTTOM) & FULL


@inline
def _mirrored(cells: int) -> int:
    image = 0
    for column in range(7):
        image |= (cells >> 7 * column & COLUMN) << 7 * (6 - column)
    return image


class ConnectFourRules(NamedTuple):
    def start(self, random: Random) -> Board:
        return 0, 0

    def over(self, state: Board) -> bool:
        mine, discs = state
        return has_four(mine ^ discs) or discs == FULL

    def legal(self, state: Board, actions: np.ndarray) -> int:
        count = 0
        if not self.over(state):
            for column in range(7):
                actions[count] = column
                count += 1 - (state[1] >> 7 * column + 5 & 1)
        return count

    def play(self, state: Board, action: int) -> tuple[Board, float]:
        mine, discs = state
        disc = playable_cells(discs) & COLUMN << 7 * action
        return (mine ^ discs, discs | disc), 1.0 if has_four(mine | disc) else 0.0

    def key(self, state: Board) -> int:
        """The mover's discs, and a bit on top of each column to mark its height."""
        return state[0] | state[1] + BOTTOM

    def apply_symmetry(self, state: Board, symmetry: int) -> Board:
        return (_mirrored(state[0]), _mirrored(state[1])) if symmetry else state

    def result(self, state: Board) -> str:
        mine, discs = state
        if not has_four(mine ^ discs):
            return "draw"
        return "first" if count_ones(discs) % 2 else "second"
