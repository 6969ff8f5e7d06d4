"""How boxes cut the floor up."""

import numpy as np

from qarena.core.jit.decorators import helper
from qarena.puzzles.sokoban.board import NEVER, copy, is_free, offset, spread
from qarena.puzzles.sokoban.deadlocks import FROZEN, QUEUE, STEPS


@helper
def count_regions(state: np.ndarray, grids: np.ndarray) -> int:
    """It needs the player's `STEPS`."""
    steps, queue, regions = grids[FROZEN], grids[QUEUE], 1
    copy(grids[STEPS], steps)
    for seed in range(len(state) - 2):
        if (steps[seed] == NEVER) & is_free(state, seed):
            regions, queue[0], steps[seed] = regions + 1, seed, 0
            spread(state, steps, queue, 1)
    return regions


@helper
def crowding(state: np.ndarray, cell: int) -> int:
    """How a box on `cell` changes regions minus loops of the floor: +1 in a doorway, 0 by a wall, -1 in the open."""
    change = -1
    for direction in range(4):
        one, other = cell + offset(state, direction), offset(state, direction + 1 & 3)
        change += is_free(state, one) > is_free(state, cell + other) & is_free(state, one + other)
    return change
