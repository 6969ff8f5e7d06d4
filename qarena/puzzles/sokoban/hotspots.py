"""Which boxes are in each other's way. One is a hotspot for another if it cuts it off from most of its targets."""

import numpy as np

from qarena.core.jit.decorators import kernel
from qarena.puzzles.sokoban.board import BOX, WALL, is_free
from qarena.puzzles.sokoban.obstacles import fix_obstacles
from qarena.puzzles.sokoban.slides import CELL, find_slides, free_sides, slide_scratch

_TARGETS_TRIED = 4


def find_hotspots(empty: np.ndarray, targets: np.ndarray) -> np.ndarray:
    """For each way and pair of cells: for how many of two boxes on them the other is a hotspot."""
    cells, ways = len(empty), []
    for backward, own in enumerate(targets):
        reached = np.zeros((cells, cells), np.uint8)
        tried = own[np.linspace(0, len(own) - 1, min(len(own), _TARGETS_TRIED)).astype(int)]
        _count_reached(empty.copy(), tried, bool(backward), reached, *slide_scratch(cells))
        blocks = (2 * reached < reached[0]) & (reached[0] > 0)[:, None]
        blocks[own] = blocks[:, own] = blocks[np.diag_indices(cells)] = False
        ways.append(blocks.astype(np.uint8) + blocks.T)
    return np.array(ways)


@kernel
def _count_reached(
    state: np.ndarray, ends: np.ndarray, backward: bool, reached: np.ndarray, obstacles: np.ndarray, slides: np.ndarray
) -> None:
    """Counts the `ends` that a box on each cell can reach, by the cell of one other box. Row 0 is for no other."""
    counted_for = np.full(len(state), -1)
    for other in range(len(state) - 2):
        if other and not is_free(state, other):
            continue
        state[other] ^= BOX
        fix_obstacles(state, WALL | BOX, obstacles)
        for number, end in enumerate(ends):
            for row in range(find_slides(state, end, free_sides(state, end), not backward, True, obstacles, slides)):
                cell = slides[row, CELL]
                reached[other, cell] += counted_for[cell] != other * len(ends) + number
                counted_for[cell] = other * len(ends) + number
        state[other] ^= BOX
