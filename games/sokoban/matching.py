"""The distance bound: each box needs a target of its own, so the cheapest matching of boxes to targets is a floor."""

import numpy as np

from qarena.core.jit import kernel
from qarena.games.sokoban.board import NEVER, is_free
from qarena.games.sokoban.slides import CELL, LENGTH, find_blocks, find_slides, free_sides

MOST_MATCHED = 128
"""With more boxes than this, matching costs more than it saves, and each box counts only its nearest goal."""
_FARTHEST = (NEVER - 1) // MOST_MATCHED  # so that a sum of distances stays below NEVER
_HUGE = 1 << 40


@kernel
def fill_distances(state: np.ndarray, targets: np.ndarray, backward: bool, distances: np.ndarray) -> None:
    """Sets `distances[cell, target]` for a lone box among the walls and boxes of `state`."""
    distances[:] = NEVER
    for column in range(len(targets)):
        target = np.int64(targets[column])
        distances[target, column] = 0
        if is_free(state, target):
            slides = find_slides(state, find_blocks(state, target), target, free_sides(state, target), not backward)
            for row in range(len(slides) - 1, -1, -1):
                distances[slides[row, CELL], column] = min(slides[row, LENGTH], _FARTHEST)


@kernel
def match(distances: np.ndarray, boxes: np.ndarray) -> tuple[int, np.ndarray]:
    """The Hungarian method. Returns the least cost, and rows of: each target's box, its price, each box's price."""
    count = len(boxes)
    solution = np.zeros((6, count + 1), np.int64)
    owner, target_price, box_price = solution[0], solution[1], solution[2]
    slack, via, done = solution[3], solution[4], solution[5]
    for target in range(count):
        owner[target] = -1
    for box in range(count):
        owner[count], current = box, count
        for target in range(count):
            slack[target], done[target] = _HUGE, 0
        while owner[current] >= 0:
            done[current], moved, least, nearest = 1, owner[current], _HUGE, 0
            for target in range(count):
                if not done[target]:
                    reduced = distances[boxes[moved], target] - box_price[moved] - target_price[target]
                    if reduced < slack[target]:
                        slack[target], via[target] = reduced, current
                    if slack[target] < least or (slack[target] == least and owner[target] < 0):
                        least, nearest = slack[target], target
            for target in range(count + 1):
                if done[target]:
                    box_price[owner[target]] += least
                    target_price[target] -= least
                else:
                    slack[target] -= least
            current = nearest
        while current != count:
            owner[current] = owner[via[current]]
            current = via[current]
    return -target_price[count], solution


@kernel
def costs_without(distances: np.ndarray, boxes: np.ndarray, total: int, solution: np.ndarray, box: int) -> np.ndarray:
    """For each target: the least cost of matching the other boxes to the other targets.

    With it the bound for `box` on any cell is one pass over the targets. It is Dijkstra's method on reduced costs,
    from the target that `box` gives up.
    """
    count = len(boxes)
    owner, target_price, box_price, done = solution[0], solution[1], solution[2], solution[5]
    extra, freed = np.empty(count, np.int64), 0
    for target in range(count):
        extra[target], done[target] = _HUGE, 0
        if owner[target] == box:
            extra[target], freed = 0, target
    for _ in range(count - 1):
        done[freed], least, nearest = 1, _HUGE, 0
        for target in range(count):
            if not done[target]:
                other = owner[target]
                reduced = distances[boxes[other], freed] - box_price[other] - target_price[freed]
                extra[target] = min(extra[target], extra[freed] + reduced)
                if extra[target] < least:
                    least, nearest = extra[target], target
        freed = nearest
    for target in range(count):
        extra[target] += total - box_price[box] - target_price[target]
    return extra
