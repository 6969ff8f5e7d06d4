"""How boxes cut the floor up."""

import numpy as np

from qarena.core.jit.decorators import helper
from qarena.puzzles.sokoban.board import WALL, copy, is_free, offset
from qarena.puzzles.sokoban.deadlocks import FROZEN, QUEUE


@helper
def count_regions(state: np.ndarray, grids: np.ndarray) -> int:
    blocked, stack, regions = grids[FROZEN], grids[QUEUE], 0
    copy(state, blocked)
    for seed in range(len(state) - 2):
        if is_free(blocked, seed):
            regions, stack[0], top, blocked[seed] = regions + 1, seed, 1, WALL
            while top:
                top -= 1
                cell = stack[top]
                for direction in range(4):
                    near = cell + offset(state, direction)
                    if is_free(blocked, near):
                        blocked[near], stack[top] = WALL, near
                        top += 1
    return regions


@helper
def crowding(state: np.ndarray, cell: int) -> int:
    """How a box on `cell` changes regions minus loops of the floor: +1 in a doorway, 0 by a wall, -1 in the open."""
    change = -1
    for direction in range(4):
        one, other = cell + offset(state, direction), offset(state, direction + 1 & 3)
        change += is_free(state, one) > is_free(state, cell + other) & is_free(state, one + other)
    return change
