"""Everywhere that one box can be taken while the others stand still, by pushes or, backward, by pulls.

A box splits its four sides into groups between which the player cannot walk. Two sides of a cell are in one group
exactly when their edges lie in one biconnected block of the floor, so a single depth-first walk answers for every cell.
"""

import numpy as np

from qarena.core.bits import count_ones, lowest_one
from qarena.core.jit import inline, kernel
from qarena.games.sokoban.board import NEVER, is_free, offset

CELL, SIDES, LENGTH, PREVIOUS = range(4)
"""The columns of a slide: where the box is, a bit for each side that the player can reach, the pushes so far, and
the row of the slide that is one push shorter."""


@kernel
def find_blocks(state: np.ndarray, root: int) -> np.ndarray:
    """For each free cell connected to `root`: when the walk found it, and the block of the edge that it came by."""
    blocks = np.zeros((len(state), 2), np.int32)
    scratch = np.empty((4, len(state)), np.int32)
    low, parent, turn, found = scratch[0], scratch[1], scratch[2], scratch[3]
    cell, count = root, 1
    blocks[root, 0], low[root], parent[root], turn[root], found[0] = 1, 1, -1, 0, root
    while cell >= 0:
        if turn[cell] == 4:
            above = parent[cell]
            if above >= 0:
                low[above] = min(low[above], low[cell])
            cell = above
            continue
        near = cell + offset(state, turn[cell])
        turn[cell] += 1
        if blocks[near, 0]:
            low[cell] = min(low[cell], blocks[near, 0])
        elif is_free(state, near):
            found[count] = near
            count += 1
            blocks[near, 0], low[near], parent[near], turn[near] = count, count, cell, 0
            cell = near
    for place in range(1, count):
        cell = found[place]
        blocks[cell, 1] = cell if low[cell] >= blocks[parent[cell], 0] else blocks[parent[cell], 1]
    return blocks


@inline
def _block(blocks: np.ndarray, cell: int, near: int) -> int:
    """The block of the edge between two cells; 0 if `near` is not free."""
    if blocks[near, 0] == 0:
        return 0
    return blocks[near, 1] if blocks[near, 0] > blocks[cell, 0] else blocks[cell, 1]


@inline
def group(state: np.ndarray, blocks: np.ndarray, cell: int, side: int) -> int:
    """The sides of a box on `cell` that the player can reach from `side`."""
    own, sides = _block(blocks, cell, cell + offset(state, side)), 0
    for other in range(4):
        sides |= (_block(blocks, cell, cell + offset(state, other)) == own) << other
    return sides if own else 0


@inline
def pieces(state: np.ndarray, blocks: np.ndarray, cell: int) -> int:
    """Into how many regions a box on `cell` cuts the floor around it."""
    firsts = 0
    for side in range(4):
        sides = group(state, blocks, cell, side)
        firsts |= sides & -sides
    return count_ones(firsts)


@inline
def free_sides(state: np.ndarray, cell: int) -> int:
    sides = 0
    for side in range(4):
        sides |= is_free(state, cell + offset(state, side)) << side
    return sides


@inline
def reached_sides(state: np.ndarray, steps: np.ndarray, cell: int) -> int:
    """The sides of `cell` to which `steps`, the player's walks, lead."""
    sides = 0
    for side in range(4):
        sides |= (steps[cell + offset(state, side)] != NEVER) << side
    return sides


@inline
def can_move(state: np.ndarray, cell: int, sides: int, direction: int, backward: bool) -> bool:
    step = offset(state, direction)
    if backward:
        return sides >> direction & 1 != 0 and is_free(state, cell + 2 * step)
    return sides >> (direction ^ 2) & 1 != 0 and is_free(state, cell + step)


@inline
def side_after(direction: int, backward: bool) -> int:
    return direction if backward else direction ^ 2


@kernel
def find_slides(state: np.ndarray, blocks: np.ndarray, box: int, sides: int, backward: bool) -> np.ndarray:
    """The shortest slides of a box that has been lifted out of `state`. The first is the box at rest."""
    slides = np.empty((4 * len(state), 4), np.int32)
    seen = np.zeros(len(state), np.uint8)
    _note(slides, 0, box, sides, 0, -1)
    seen[box], head, count = sides, 0, 1
    while head < count:
        cell = slides[head, CELL]
        for direction in range(4):
            if can_move(state, cell, slides[head, SIDES], direction, backward):
                ahead, side = cell + offset(state, direction), side_after(direction, backward)
                if not seen[ahead] >> side & 1:
                    reached = group(state, blocks, ahead, side)
                    seen[ahead] |= reached
                    _note(slides, count, ahead, reached, slides[head, LENGTH] + 1, head)
                    count += 1
        head += 1
    return slides[:count]


@inline
def single_slides(state: np.ndarray, box: int, sides: int, backward: bool) -> np.ndarray:
    """As `find_slides`, but no longer than one push. Each names just the side on which the player ends."""
    slides, count = np.empty((5, 4), np.int32), 1
    for direction in range(4):
        if can_move(state, box, sides, direction, backward):
            _note(slides, count, box + offset(state, direction), 1 << side_after(direction, backward), 1, 0)
            count += 1
    return slides[:count]


@inline
def some_side(slides: np.ndarray, row: int) -> int:
    return lowest_one(slides[row, SIDES])


@inline
def _note(slides: np.ndarray, row: int, cell: int, sides: int, length: int, previous: int) -> None:
    slides[row, CELL], slides[row, SIDES], slides[row, LENGTH], slides[row, PREVIOUS] = cell, sides, length, previous
