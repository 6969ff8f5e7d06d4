"""Everywhere that one box can be taken while the others stand still, by pushes or, backward, by pulls.

A box splits its four sides into groups between which the player cannot walk. Two sides of a cell are in one group
exactly when their edges lie in one biconnected block of the floor, so a single depth-first walk answers for every cell.
"""

import numpy as np

from qarena.core.jit.decorators import helper, kernel
from qarena.puzzles.sokoban.board import BOX, NEVER, fill, is_free, offset

CELL, SIDE, SIDES, LENGTH, PREVIOUS = range(5)
"""The columns of a slide: where the box is, the player's side of it, a bit for each side within reach, the
pushes so far, and the row of the slide that is one push shorter."""
_FOUND_AT, _BLOCK, _LOW, _PARENT, _TURN, _ORDER, _SEEN = range(7)


def slide_scratch(cells: int) -> tuple[np.ndarray, np.ndarray]:
    """Room for `blocks` and for `slides`."""
    return np.zeros((7, cells), np.int32), np.zeros((4 * cells, 5), np.int32)


@helper
def find_blocks(state: np.ndarray, root: int, blocks: np.ndarray) -> None:
    """For each free cell connected to `root`: when the walk found it, and the block of the edge that it came by."""
    found_at, low, parent, turn = blocks[_FOUND_AT], blocks[_LOW], blocks[_PARENT], blocks[_TURN]
    fill(found_at, 0)
    cell, count = root, 1
    found_at[root], low[root], parent[root], turn[root] = 1, 1, -1, 0
    while cell >= 0:
        if turn[cell] == 4:
            above = parent[cell]
            if above >= 0:
                low[above] = min(low[above], low[cell])
            cell = above
            continue
        near = cell + offset(state, turn[cell])
        turn[cell] += 1
        if found_at[near]:
            low[cell] = min(low[cell], found_at[near])
        elif is_free(state, near):
            blocks[_ORDER, count] = near
            count += 1
            found_at[near], low[near], parent[near], turn[near] = count, count, cell, 0
            cell = near
    for place in range(1, count):
        cell = blocks[_ORDER, place]
        blocks[_BLOCK, cell] = cell if low[cell] >= found_at[parent[cell]] else blocks[_BLOCK, parent[cell]]


@helper
def _block(blocks: np.ndarray, cell: int, near: int) -> int:
    """The block of the edge between two cells; 0 if `near` is not free."""
    if blocks[_FOUND_AT, near] == 0:
        return 0
    return blocks[_BLOCK, near if blocks[_FOUND_AT, near] > blocks[_FOUND_AT, cell] else cell]


@helper
def _group(state: np.ndarray, blocks: np.ndarray, cell: int, side: int) -> int:
    """The sides of a box on `cell` that the player can reach from `side`."""
    own, sides = _block(blocks, cell, cell + offset(state, side)), 0
    for other in range(4):
        sides |= (_block(blocks, cell, cell + offset(state, other)) == own) << other
    return sides if own else 0


@helper
def pieces(state: np.ndarray, blocks: np.ndarray, cell: int) -> int:
    """Into how many regions a box on `cell` cuts the floor around it."""
    count = 0
    for side in range(4):
        sides = _group(state, blocks, cell, side)
        count += sides & -sides == 1 << side
    return count


@helper
def free_sides(state: np.ndarray, cell: int) -> int:
    sides = 0
    for side in range(4):
        sides |= is_free(state, cell + offset(state, side)) << side
    return sides


@helper
def reached_sides(state: np.ndarray, steps: np.ndarray, cell: int) -> int:
    """The sides of `cell` to which `steps`, the player's walks, lead."""
    sides = 0
    for side in range(4):
        sides |= (steps[cell + offset(state, side)] != NEVER) << side
    return sides


@helper
def find_slides(
    state: np.ndarray, box: int, sides: int, backward: bool, far: bool, blocks: np.ndarray, slides: np.ndarray
) -> int:
    """Writes the shortest slides of a box that has been lifted out of `state`, and counts them.

    The first is the box at rest. Unless `far`, the others are one push long, and `blocks` is not filled in.
    """
    seen = blocks[_SEEN]
    _write_slide(slides, 0, box, 0, sides, 0, -1)
    head, count = 0, 1
    while head < count and (far or head == 0):
        cell = slides[head, CELL]
        for direction in range(4):
            step, side = offset(state, direction), direction if backward else direction ^ 2
            if not (slides[head, SIDES] >> side & 1 and is_free(state, cell + (2 * step if backward else step))):
                continue
            if far and count == 1:  # This waits until now, because most boxes cannot move at all.
                find_blocks(state, box, blocks)
                fill(seen, 0)
                seen[box] = sides
            if not (far and seen[cell + step] >> side & 1):
                reached = _group(state, blocks, cell + step, side) if far else 0
                seen[cell + step] |= reached
                _write_slide(slides, count, cell + step, side, reached, slides[head, LENGTH] + 1, head)
                count += 1
        head += 1
    return count


@helper
def _write_slide(slides: np.ndarray, row: int, cell: int, side: int, sides: int, length: int, previous: int) -> None:
    slide = slides[row]
    slide[CELL], slide[SIDE], slide[SIDES], slide[LENGTH], slide[PREVIOUS] = cell, side, sides, length, previous


@kernel
def slides_of(state: np.ndarray, box: int, sides: int, backward: bool, blocks: np.ndarray, slides: np.ndarray) -> int:
    """`find_slides` for a box that is in `state`."""
    state[box] ^= BOX
    count = find_slides(state, box, sides, backward, True, blocks, slides)
    state[box] ^= BOX
    return count
