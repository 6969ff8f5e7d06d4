"""The rooms that the `patterns` learner practises on: generated ones, and parts of the user's levels."""

from random import Random as Dice

import numpy as np

from qarena.puzzles.sokoban import board
from qarena.puzzles.sokoban.board import GOAL, WALL, WIDTH
from qarena.puzzles.sokoban.retrograde import SolvedRoom, emptied, solve_room

_BOXES = (2, 3, 3, 4, 4, 4, 4, 5)
"""As the difficulty rises, the number of boxes is drawn from more of these."""
_ARRANGEMENTS = 10_000
_BRUSHES = (((0, 0),), ((0, 0), (0, 1)), ((0, 0), (1, 0)), ((0, 0), (0, 1), (1, 0), (1, 1)))
_STEPS = ((0, 1), (1, 0), (0, -1), (-1, 0))
_TURN = 0.4
_GOAL_ROOMS = 0.3
"""The share of rooms whose goals lie together."""
_LEAST_DEPTH = 5
"""A room is made again unless some position in it needs this many pushes for each box."""


def generated_exercise(difficulty: float, seed: int) -> SolvedRoom:
    dice = Dice(seed)
    boxes = _count_boxes(dice, difficulty)
    while True:
        floor = _dig(dice, dice.randint(10 + 3 * boxes, 22 + 4 * boxes))
        goals = _nearby(dice, floor, boxes) if dice.random() < _GOAL_ROOMS else dice.sample(floor, boxes)
        room = _solve(floor, goals)
        if room.depth() >= _LEAST_DEPTH * boxes:
            return room


def level_exercise(start: np.ndarray, difficulty: float, seed: int) -> SolvedRoom:
    """The level's own walls, with as many of its goals as a generated room would have."""
    dice, empty = Dice(seed), emptied(start)
    width = int(empty[WIDTH])
    goals = [divmod(cell, width) for cell in np.flatnonzero(empty[:WIDTH] & GOAL).tolist()]
    floor = [divmod(cell, width) for cell in np.flatnonzero(empty[:WIDTH] & WALL == 0).tolist()]
    return _solve(floor, _nearby(dice, goals, _count_boxes(dice, difficulty) + 1) if goals else [])


def _count_boxes(dice: Dice, difficulty: float) -> int:
    return dice.choice(_BOXES[: 1 + round(difficulty * (len(_BOXES) - 1))])


def _dig(dice: Dice, area: int) -> list[tuple[int, int]]:
    """A connected floor, dug by a walk that tends to keep its direction, with brushes of several widths."""
    height, width = dice.randint(7, 9), dice.randint(7, 10)
    y, x, (down, right) = dice.randrange(height), dice.randrange(width), dice.choice(_STEPS)
    floor: set[tuple[int, int]] = set()
    widths = [dice.random() for _ in _BRUSHES]
    while len(floor) < area:
        floor.update((y + dy, x + dx) for dy, dx in dice.choices(_BRUSHES, widths)[0])
        if dice.random() < _TURN:
            down, right = dice.choice(_STEPS)
        y, x = min(max(y + down, 0), height - 1), min(max(x + right, 0), width - 1)
    return sorted(floor)


def _nearby(dice: Dice, cells: list[tuple[int, int]], count: int) -> list[tuple[int, int]]:
    y, x = dice.choice(cells)
    return sorted(cells, key=lambda cell: abs(cell[0] - y) + abs(cell[1] - x) + 2 * dice.random())[:count]


def _solve(floor: list[tuple[int, int]], goals: list[tuple[int, int]]) -> SolvedRoom:
    places = np.array(floor + goals)
    places += 2 - places.min(0)
    cells = np.full(places.max(0) + 3, WALL, np.uint8)
    at = np.ravel_multi_index(tuple(places.T), cells.shape)
    cells.flat[at[: len(floor)]], cells.flat[at[len(floor) :]] = 0, GOAL
    return solve_room(board.unpack(np.append(cells, np.uint8(cells.shape[1]))), at[len(floor) :], _ARRANGEMENTS)
