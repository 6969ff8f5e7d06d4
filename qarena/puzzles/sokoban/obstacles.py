"""Which sides of a box the player can walk between, told without walking.

Walls and boxes that touch, if only at a corner, form one obstacle. A box parts two of its sides exactly when it closes
a ring with one obstacle between them. So it is enough to know which of its four corners touch the same obstacle.

A piece of fixed obstacle is named by one of its cells, a loose box by its own, and floor by 0. `obstacles` is scratch
space with a row for each of the uses named here.
"""

from itertools import combinations, product

import numpy as np

from qarena.core.jit.decorators import helper, kernel
from qarena.puzzles.sokoban.board import WALL, WIDTH, copy, offset, unsigned

_FIXED, NAMES, _ROOTS, _FROM, _TO, SEEN = range(6)
"""`_ROOTS` is a union-find forest of names. `_FROM` and `_TO` pair each loose box with what it touches, up to a 0."""
PIECES_SHIFT = 16
_CORNER_PAIRS = tuple(combinations(range(4), 2))


def obstacle_scratch(cells: int) -> np.ndarray:
    return np.zeros((SEEN + 1, 4 * cells), np.int32)


def walls_of(state: np.ndarray) -> np.ndarray:
    """`obstacles` with the walls fixed."""
    _fix_walls(state, obstacles := obstacle_scratch(len(state)))
    return obstacles


@kernel
def _fix_walls(state: np.ndarray, obstacles: np.ndarray) -> None:
    fix_obstacles(state, WALL, obstacles)


def _split(free: int, joined: int) -> int:
    """Corner n lies between the sides n and n + 1. `joined` has a bit for each of the `_CORNER_PAIRS`."""
    rings = [pair for bit, pair in enumerate(_CORNER_PAIRS) if joined >> bit & 1]
    places = {side: [one < side <= other for one, other in rings] for side in range(4) if free >> side & 1}
    groups = {side: sum(1 << other for other in places if places[other] == places[side]) for side in places}
    return sum(group << 4 * side for side, group in groups.items()) | len(set(groups.values())) << PIECES_SHIFT


_SPLITS = np.array([_split(free, joined) for joined, free in product(range(64), range(16))], np.int32)


@helper
def fix_obstacles(state: np.ndarray, solid: int, obstacles: np.ndarray) -> None:
    """Takes the cells that have one of the flags `solid` as fixed, and has no loose boxes."""
    fixed, roots, width = obstacles[_FIXED, : len(state) - 2], obstacles[_ROOTS], state[WIDTH]
    for cell in range(1, len(fixed)):
        roots[cell] = 0 if not state[cell] & solid else 1 if cell <= width + 1 else roots[cell - width] or cell
        if roots[cell] == cell > 1:
            for near in (cell - 1, cell - width - 1, cell - width + 1):
                if roots[near]:
                    _join(roots, cell, near)
    for cell in range(1, len(fixed)):
        fixed[cell] = roots[cell] = roots[unsigned(roots[cell])]
    copy(fixed, obstacles[NAMES])
    obstacles[_FROM, 0] = 0


@helper
def place_boxes(state: np.ndarray, boxes: np.ndarray, obstacles: np.ndarray) -> None:
    """These are the loose boxes from now on. One that lies beyond the board is left out."""
    names, width, links = obstacles[NAMES], state[WIDTH], 0
    copy(obstacles[_FIXED, : len(state)], names)
    copy(obstacles[_FIXED, : len(state)], obstacles[_ROOTS])
    for index in range(len(boxes)):
        box, last = np.int64(boxes[index]), 0
        if box < len(state):
            names[box] = obstacles[_ROOTS, box] = box
            for step in (-1, -width - 1, -np.int64(width), 1 - width, 1, width + 1, np.int64(width), width - 1):
                name = names[unsigned(box + step)]
                obstacles[_FROM, unsigned(links)], obstacles[_TO, unsigned(links)] = box, name
                links, last = links + ((name != 0) & (name != last)), name if name else last
    obstacles[_FROM, links] = 0


@helper
def join_without(obstacles: np.ndarray, lifted: int) -> None:
    """Joins whatever the loose boxes touch, but for the one that is `lifted`."""
    roots, ones, others, links = obstacles[_ROOTS], obstacles[_FROM], obstacles[_TO], 0
    while ones[unsigned(links)]:
        one, other, links = ones[unsigned(links)], others[unsigned(links)], links + 1
        roots[unsigned(one)], roots[unsigned(other)] = one, other
    for link in range(links):
        one, other = ones[link], others[link]
        _join(roots, one, one if (one == lifted) | (other == lifted) else other)
    for link in range(links):
        roots[unsigned(ones[link])], roots[unsigned(others[link])] = (
            _root(roots, ones[link]),
            _root(roots, others[link]),
        )


@helper
def split_sides(state: np.ndarray, obstacles: np.ndarray, cell: int) -> int:
    """What a box on `cell` does to the floor around it, after `join_without`.

    For each side, four bits name the sides that the player can walk to from there. From `PIECES_SHIFT` on stands the
    number of such groups.
    """
    names, down = obstacles[NAMES], offset(state, 3)
    sides = (
        names[unsigned(cell - 1)],
        names[unsigned(cell - down)],
        names[unsigned(cell + 1)],
        names[unsigned(cell + down)],
    )
    corners = (
        _touched(obstacles, cell - down - 1, sides[0], sides[1]),
        _touched(obstacles, cell - down + 1, sides[1], sides[2]),
        _touched(obstacles, cell + down + 1, sides[2], sides[3]),
        _touched(obstacles, cell + down - 1, sides[3], sides[0]),
    )
    entry = 0
    for side in range(4):
        entry |= (sides[side] == 0) << side
    for bit in range(len(_CORNER_PAIRS)):
        one, other = _CORNER_PAIRS[bit]
        entry |= ((corners[one] == corners[other]) & (corners[one] != 0)) << 4 + bit
    return _SPLITS[unsigned(entry)]


@helper
def _touched(obstacles: np.ndarray, corner: int, one: int, other: int) -> int:
    """The obstacle at a corner and the two sides beside it. All three touch each other, so there is at most one."""
    return obstacles[_ROOTS, unsigned(max(obstacles[NAMES, unsigned(corner)], one, other))]


@helper
def _root(roots: np.ndarray, name: int) -> int:
    name = roots[unsigned(roots[unsigned(name)])]
    while roots[unsigned(name)] != name:
        roots[unsigned(name)] = roots[unsigned(roots[unsigned(name)])]
        name = roots[unsigned(name)]
    return name


@helper
def _join(roots: np.ndarray, one: int, other: int) -> None:
    one, other = _root(roots, one), _root(roots, other)
    roots[unsigned(max(one, other))] = min(one, other)
