"""The rules of Sokoban by pushes: the player walks for free, and each push costs 1.

An action is `4 * the box's cell + direction`.
"""

from typing import NamedTuple

import numpy as np

from qarena.core.jit.decorators import kernel
from qarena.core.random import Random
from qarena.puzzles.sokoban import board
from qarena.puzzles.sokoban.board import BOX, NEVER, distance, is_free, offset, pushed, walks


class SokobanRules(NamedTuple):
    boards: np.ndarray
    """The levels' encoded boards, end to end."""
    bounds: np.ndarray
    """Where each begins, and where the last ends."""
    numbers: np.ndarray
    """The number that each has in its file."""

    def openings(self) -> int:
        return len(self.numbers)

    def opening(self, index: int) -> np.ndarray:
        """The start of a level, by its place among this game's levels."""
        return board.unpack(self.boards[self.bounds[index] : self.bounds[index + 1]])

    def start(self, random: Random) -> np.ndarray:
        return self.opening(random.below(self.openings()))

    def over(self, state: np.ndarray) -> bool:
        return _pushes(state, np.empty(0, np.int64)) == 0

    def legal(self, state: np.ndarray, actions: np.ndarray) -> int:
        return _pushes(state, actions)

    def play(self, state: np.ndarray, action: int) -> tuple[np.ndarray, float]:
        return pushed(state, action >> 2, action & 3), -1.0

    def key(self, state: np.ndarray) -> int:
        """Positions that differ only by a walk are one: the first cell that the player can reach stands for all."""
        return board.key_with_player(state, board.first_reached(state))

    def result(self, state: np.ndarray) -> str:
        return "solved" if distance(state) == 0 else "stuck"


@kernel
def _pushes(state: np.ndarray, actions: np.ndarray) -> int:
    """Counts the legal pushes, and writes as many as `actions` has room for."""
    if distance(state) == 0:
        return 0
    steps, count = walks(state), 0
    for cell in range(len(steps)):
        if state[cell] & BOX:
            for direction in range(4):
                step = offset(state, direction)
                if steps[cell - step] != NEVER and is_free(state, cell + step):
                    if count < len(actions):
                        actions[count] = 4 * cell + direction
                    count += 1
    return count
