"""Everywhere that one box can be taken while the others stand still, by pushes or, backward, by pulls."""

import numpy as np

from qarena.core.bits import lowest_one
from qarena.core.jit.decorators import helper, kernel
from qarena.puzzles.sokoban.board import BOX, NEVER, WALL, fill, is_free, offset, unsigned
from qarena.puzzles.sokoban.obstacles import (
    NAMES,
    PIECES_SHIFT,
    SEEN,
    fix_obstacles,
    join_without,
    obstacle_scratch,
    split_sides,
)

CELL, SIDE, SIDES, LENGTH, PREVIOUS, PIECES = range(6)
"""The columns of a slide: where the box is, the player's side of it, a bit for each side within reach, the pushes so
far, the row of the slide that is one push shorter, and into how many regions the box cuts the floor around it."""


def slide_scratch(cells: int) -> tuple[np.ndarray, np.ndarray]:
    """Room for `obstacles` and for `slides`."""
    return obstacle_scratch(cells), np.zeros((4 * cells, PIECES + 1), np.int32)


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
        sides |= (steps[unsigned(cell + offset(state, side))] != NEVER) << side
    return sides


@helper
def _directions(state: np.ndarray, cell: int, sides: int, backward: bool) -> int:
    """A bit for each direction in which the player can move a box from one of these `sides`."""
    open_ways = 0
    for direction in range(4):
        step = offset(state, direction)
        open_ways |= is_free(state, cell + step + step * (backward & sides >> direction & 1)) << direction
    return open_ways & (sides if backward else sides >> 2 | sides << 2)


@helper
def find_slides(
    state: np.ndarray, box: int, sides: int, backward: bool, far: bool, obstacles: np.ndarray, slides: np.ndarray
) -> int:
    """Writes the shortest slides of a box that has been lifted out of `state`, and counts them.

    The first is the box at rest. Unless `far`, the others are one push long, and cut the floor into 0 pieces.
    `obstacles` has those of `state`, and may have the box as a loose one.
    """
    seen, name, head, count = obstacles[SEEN, : len(state)], obstacles[NAMES, box], 0, 1
    _write_slide(slides[0], box, 0, sides, 0, -1, 0)
    if not _directions(state, box, sides, backward):  # Most boxes cannot move at all.
        return count
    if far:
        obstacles[NAMES, box] = 0
        join_without(obstacles, box)
        fill(seen, 0)
        seen[box], slides[0, PIECES] = sides, split_sides(state, obstacles, box) >> PIECES_SHIFT
    while head < count and (far or head == 0):
        slide = slides[unsigned(head)]
        directions = _directions(state, slide[CELL], slide[SIDES], backward)
        while directions:
            direction, directions = lowest_one(directions), directions & directions - 1
            cell, side = slide[CELL] + offset(state, direction), direction if backward else direction ^ 2
            split, known = split_sides(state, obstacles, cell) if far else 0, seen[unsigned(cell)] * far
            reached = split >> 4 * side & 15
            _write_slide(slides[unsigned(count)], cell, side, reached, slide[LENGTH] + 1, head, split >> PIECES_SHIFT)
            seen[unsigned(cell)] = known | reached
            count += 1 - (known >> side & 1)
        head += 1
    obstacles[NAMES, box] = name
    return count


@helper
def _write_slide(slide: np.ndarray, cell: int, side: int, sides: int, length: int, previous: int, pieces: int) -> None:
    slide[CELL], slide[SIDE], slide[SIDES], slide[LENGTH], slide[PREVIOUS] = cell, side, sides, length, previous
    slide[PIECES] = pieces


@kernel
def slides_of(
    state: np.ndarray, box: int, sides: int, backward: bool, obstacles: np.ndarray, slides: np.ndarray
) -> int:
    """`find_slides` for a box that is in `state`. It finds the `obstacles` itself."""
    state[box] ^= BOX
    fix_obstacles(state, WALL | BOX, obstacles)
    count = find_slides(state, box, sides, backward, True, obstacles, slides)
    state[box] ^= BOX
    return count
