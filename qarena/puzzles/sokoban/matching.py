"""A lower bound on the pushes left: the minimum-cost matching of boxes to targets, since each box needs its own."""

import numpy as np

from qarena.core.jit.decorators import helper
from qarena.puzzles.sokoban.board import NEVER, is_free
from qarena.puzzles.sokoban.slides import CELL, LENGTH, find_slides, free_sides

MOST_MATCHED = 128
"""With more boxes than this, matching costs more than it saves, and each box counts only its nearest goal."""
_FARTHEST = (NEVER - 1) // MOST_MATCHED  # A sum of distances must stay below NEVER.
_HUGE = 1 << 40
_OWNER, _TARGET_PRICE, _BOX_PRICE, _SLACK, _VIA, _DONE, WITHOUT = range(7)


def matching_scratch(boxes: int) -> np.ndarray:
    return np.zeros((7, boxes + 1), np.int64)


@helper
def fill_distances(
    state: np.ndarray, ends: np.ndarray, backward: bool, distances: np.ndarray, blocks: np.ndarray, slides: np.ndarray
) -> None:
    """Sets `distances[cell, target]` for a lone box among the walls and boxes of `state`."""
    for column in range(len(ends)):
        target = ends[column]
        for cell in range(len(distances)):
            distances[cell, column] = NEVER
        sides = free_sides(state, target) if is_free(state, target) else 0
        count = find_slides(state, target, sides, not backward, True, blocks, slides)
        for row in range(count):
            cell = slides[row, CELL]
            distances[cell, column] = min(distances[cell, column], min(slides[row, LENGTH], _FARTHEST))


@helper
def match(distances: np.ndarray, boxes: np.ndarray, matching: np.ndarray) -> int:
    """The least cost, by the Hungarian method. It leaves each target's box and all prices in `matching`."""
    count = len(boxes)
    owner, target_price, box_price = matching[_OWNER], matching[_TARGET_PRICE], matching[_BOX_PRICE]
    slack, via, done = matching[_SLACK], matching[_VIA], matching[_DONE]
    for target in range(count + 1):
        owner[target], target_price[target], box_price[target] = -1, 0, 0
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
    return -target_price[count]


@helper
def match_without(distances: np.ndarray, boxes: np.ndarray, total: int, matching: np.ndarray, box: int) -> None:
    """After `match`, sets `matching[WITHOUT, target]`: the least cost of matching the other boxes to the other targets.

    With it the bound for `box` on any cell is one pass over the targets. It is Dijkstra's method on reduced costs,
    from the target that `box` gives up.
    """
    count, freed = len(boxes), 0
    owner, target_price, box_price = matching[_OWNER], matching[_TARGET_PRICE], matching[_BOX_PRICE]
    done, extra = matching[_DONE], matching[WITHOUT]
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
