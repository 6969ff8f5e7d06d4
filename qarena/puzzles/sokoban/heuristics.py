"""What can be told of a Sokoban position without search: simple deadlocks, and a bound on the pushes left."""

import numpy as np

from qarena.core.jit.decorators import inline, kernel
from qarena.puzzles.sokoban.board import NEVER, distance, is_free, is_stray, offset
from qarena.puzzles.sokoban.rules import SokobanRules

LOST = -float(NEVER)
"""The value of a position that cannot be solved."""


class SokobanHeuristics(SokobanRules):
    def known_value(self, after: np.ndarray) -> tuple[bool, float]:
        pushes = distance(after)
        if pushes == 0:
            return True, 0.0
        return pushes == NEVER or _has_block(after) or self.over(after), LOST

    def heuristic_value(self, after: np.ndarray) -> float:
        return -float(distance(after))

    def move_heuristic(self, state: np.ndarray, action: int) -> float:
        """Brings a box nearer to a goal, and keeps out of deadlocks."""
        after = self.play(state, action)[0]
        known, value = self.known_value(after)
        return value if known else self.heuristic_value(after)


@kernel
def _has_block(state: np.ndarray) -> bool:
    """Whether a box off its goal is part of a 2x2 block of boxes and walls, in which nothing can ever move."""
    for cell in range(len(state) - 2):
        if is_stray(state, cell):
            for direction in range(4):
                if _fills_corner(state, cell, offset(state, direction), offset(state, direction + 1 & 3)):
                    return True
    return False


@inline
def _fills_corner(state: np.ndarray, cell: int, one: int, other: int) -> bool:
    return not (is_free(state, cell + one) or is_free(state, cell + other) or is_free(state, cell + one + other))
