"""The rules of tic-tac-toe. A state is two sets of cells: those of the player to move, and those of the other.

0 1 2
3 4 5        cell n is bit n
6 7 8
"""

from typing import NamedTuple

import numpy as np

from qarena.core.bits import count_ones
from qarena.core.jit.decorators import inline
from qarena.core.random import Random
from qarena.games.contract import square_images

Board = tuple[int, int]

_FULL = 0o777
LINES = (0o007, 0o070, 0o700, 0o111, 0o222, 0o444, 0o421, 0o124)
_IMAGES = np.array([range(9), *square_images(3)])


@inline
def has_line(cells: int) -> bool:
    found = False
    for line in LINES:
        found |= cells & line == line
    return found


@inline
def _turned(cells: int, symmetry: int) -> int:
    image = 0
    for cell in range(9):
        image |= (cells >> cell & 1) << _IMAGES[symmetry, cell]
    return image


class TicTacToeRules(NamedTuple):
    def start(self, random: Random) -> Board:
        return 0, 0

    def over(self, state: Board) -> bool:
        mine, theirs = state
        return has_line(theirs) or mine | theirs == _FULL

    def legal(self, state: Board, actions: np.ndarray) -> int:
        count = 0
        if not self.over(state):
            for cell in range(9):
                if not (state[0] | state[1]) >> cell & 1:
                    actions[count] = cell
                    count += 1
        return count

    def play(self, state: Board, action: int) -> tuple[Board, float]:
        mine = state[0] | 1 << action
        return (state[1], mine), 1.0 if has_line(mine) else 0.0

    def key(self, state: Board) -> int:
        return state[0] << 9 | state[1]

    def apply_symmetry(self, state: Board, symmetry: int) -> Board:
        return _turned(state[0], symmetry), _turned(state[1], symmetry)

    def result(self, state: Board) -> str:
        if not has_line(state[1]):
            return "draw"
        return "second" if first_to_move(state) else "first"


def first_to_move(state: Board) -> bool:
    return count_ones(state[0]) == count_ones(state[1])
