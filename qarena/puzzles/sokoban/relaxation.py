"""An easier game from which packing orders with parking are read: a box that gets to a target vanishes with it.

Played backward, it empties the goals in an order that works, and shows which boxes must first be parked elsewhere.
A box that has vanished stands in a position as its target plus the number of cells. The move that makes it vanish has
the box's number plus the number of boxes. The helpers take a `SearchProblem`.
"""

from typing import Any

import numpy as np

from qarena.core.jit.decorators import helper
from qarena.core.random import mix
from qarena.puzzles.contract import BOUND, CLUTTER, CONNECTIVITY, COST, MOVE, OBSTRUCTION, PROGRESS
from qarena.puzzles.sokoban.board import BOX, NEVER, copy, fill
from qarena.puzzles.sokoban.deadlocks import SPARE, STATE, STEPS
from qarena.puzzles.sokoban.expansion import locate
from qarena.puzzles.sokoban.obstacles import place_boxes
from qarena.puzzles.sokoban.regions import count_regions, crowding
from qarena.puzzles.sokoban.slides import (
    CELL,
    LENGTH,
    PIECES,
    SIDE,
    find_slides,
    free_sides,
    reached_sides,
    slide_scratch,
    slides_of,
)

_FINISHED_KEY = 1


def nearest_targets(empty: np.ndarray, targets: np.ndarray) -> np.ndarray:
    nearest, (obstacles, slides) = np.full((2, len(empty)), NEVER, np.int32), slide_scratch(len(empty))
    for backward, own in enumerate(targets.tolist()):
        for target in own:
            state = empty.copy()
            state[target] |= BOX
            count = slides_of(state, target, int(free_sides(state, target)), not backward, obstacles, slides)
            np.minimum.at(nearest[backward], slides[:count, CELL], slides[:count, LENGTH])
    return nearest


@helper
def _set_up(problem: Any, position: np.ndarray) -> int:
    """Locates the position, and puts a 1 into SPARE for each target left. Returns how many boxes are off those."""
    state, left, targets, strays = problem.grids[STATE], problem.grids[SPARE], problem.targets[problem.vanishing - 1], 0
    locate(problem, position)
    fill(left, 0)
    for index in range(len(targets)):
        left[targets[index]] = 1
    for index in range(len(targets)):
        if position[index] >= len(state):
            left[position[index] - len(state)] = 0
    for index in range(len(targets)):
        if position[index] < len(state):
            strays += 1 - left[position[index]]
    return strays


@helper
def key(problem: Any, position: np.ndarray) -> int:
    """All finished positions have one key, so that a search meets the other end in any of them."""
    if _set_up(problem, position) == 0:
        return _FINISHED_KEY
    code = mix(-locate(problem, position))
    for index in range(len(position) - 1):
        code ^= mix(position[index])
    return code


@helper
def options(problem: Any, position: np.ndarray, backward: bool, options: np.ndarray) -> int:
    """If some box can get to half of the targets that are left, the only option is that it vanish on the farthest.

    A box that vanished on any target would often leave by a door through which few can come. OBSTRUCTION counts the
    boxes that still stand where this way of play begins.
    """
    grids, slides, own, boxes = problem.grids, problem.slides, options[0], len(position) - 1
    state, remaining = grids[STATE], 0
    fill(own, 0)
    own[PROGRESS] = boxes - _set_up(problem, position)
    own[CONNECTIVITY] = count_regions(state, grids)
    for index in range(boxes):
        if position[index] < len(state):
            remaining += 1
            own[BOUND] += problem.nearest[int(backward), position[index]]
            own[OBSTRUCTION] += problem.nearest[1 - backward, position[index]] == 0
    place_boxes(state, position[:-1], problem.obstacles)
    count, most, shortest = 1, 0, NEVER
    for index in range(boxes):
        box = position[index]
        if box >= len(state):
            continue
        state[box] ^= BOX
        rows = find_slides(
            state, box, reached_sides(state, grids[STEPS], box), backward, True, problem.obstacles, slides
        )
        reached, farthest = _reached_targets(problem, box, rows)
        first, end, length = 1, 0 if most else rows, slides[farthest, LENGTH]
        if 2 * reached >= remaining and not grids[SPARE, box] and (reached, -length) > (most, -shortest):
            most, shortest, count, first, end = reached, length, 1, farthest, farthest + 1
        for row in range(first, end):
            if problem.nearest[int(backward), slides[row, CELL]] != NEVER and count < len(options):
                _write_option(problem, index + boxes * (row == farthest), box, slides[row], own, options[count])
                count += 1
        state[box] ^= BOX
    return count


@helper
def _reached_targets(problem: Any, box: int, rows: int) -> tuple[int, int]:
    """How many of the targets that are left the slides of `box` get to, and the row of the farthest, or 0."""
    left, slides, farness = problem.grids[SPARE], problem.slides, problem.nearest[2 - problem.vanishing]
    reached = farthest = 0
    for row in range(1, rows):
        cell = slides[row, CELL]
        if left[cell] == 1 and cell != box:
            left[cell], reached = 2, reached + 1  # A cell can have several rows, and counts once.
            farthest = row if farthest == 0 or farness[cell] > farness[slides[farthest, CELL]] else farthest
    for row in range(1, rows):
        left[slides[row, CELL]] = min(left[slides[row, CELL]], 1)
    return reached, farthest


@helper
def _write_option(problem: Any, number: int, box: int, slide: np.ndarray, own: np.ndarray, option: np.ndarray) -> None:
    state, left, cell = problem.grids[STATE], problem.grids[SPARE], slide[CELL]
    stays = number < problem.targets.shape[1]
    nearest, farness = problem.nearest[problem.vanishing - 1], problem.nearest[2 - problem.vanishing]
    copy(own, option)
    option[MOVE], option[COST] = (number * len(state) + cell) << 2 | slide[SIDE], slide[LENGTH] if stays else 1
    option[BOUND] += nearest[cell] - nearest[box]
    option[PROGRESS] += left[cell] - left[box]
    option[CONNECTIVITY] += (slide[PIECES] if stays else 1) - problem.slides[0, PIECES]
    option[CLUTTER] += stays * crowding(state, cell) - crowding(state, box)
    option[OBSTRUCTION] += stays * (farness[cell] == 0) - (farness[box] == 0)
