"""How a box parts its sides, against walking round it."""

import numpy as np

from qarena.core.jit.decorators import kernel
from qarena.puzzles.sokoban.board import BOX, NEVER, PLAYER, WALL, WIDTH, encode, is_free, offset, unpack, walks
from qarena.puzzles.sokoban.obstacles import NAMES, PIECES_SHIFT, join_without, place_boxes, split_sides, walls_of


@kernel
def splits(state, boxes, lifted, obstacles):
    place_boxes(state, boxes, obstacles)
    obstacles[NAMES, lifted] = 0
    join_without(obstacles, boxes[0])
    join_without(obstacles, lifted)
    found = np.zeros(len(state) - 2, np.int64)
    for cell in range(len(found)):
        if is_free(state, cell):
            found[cell] = split_sides(state, obstacles, cell)
    return found


def walked(state, cell):
    state, sides, groups = state.copy(), [cell + offset(state, side) for side in range(4)], {}
    state[cell] |= BOX
    for side, near in enumerate(sides):
        if is_free(state, near):
            state[PLAYER] = near
            groups[side] = sum(1 << other for other in np.flatnonzero(walks(state)[sides] != NEVER))
    return sum(group << 4 * side for side, group in groups.items()) | len(set(groups.values())) << PIECES_SHIFT


def test_sides_are_in_one_group_exactly_if_the_player_can_walk_between_them():
    draw, pieces = np.random.default_rng(3), set()
    for _ in range(60):
        walls = draw.random(draw.integers(3, 9, 2)) < draw.choice([0.1, 0.25, 0.4])
        walls[1, 1] = False
        empty = unpack(np.frombuffer(encode(["".join(row) for row in np.where(walls, "#", " ")]), np.uint8).copy())
        floor, obstacles = np.flatnonzero(empty[:WIDTH] & WALL == 0), walls_of(empty)
        for _ in range(3):
            boxes, state = draw.choice(floor, 1 + len(floor) // draw.integers(3, 8), replace=False), empty.copy()
            state[boxes[:-1]] |= BOX
            found = splits(state, boxes, boxes[-1], obstacles)
            for cell in np.setdiff1d(floor, boxes[:-1]):
                assert found[cell] == walked(state, cell)
                pieces.add(found[cell] >> PIECES_SHIFT)
    assert pieces == {0, 1, 2, 3, 4}
