"""A lower bound on the pushes left: the minimum-cost matching of boxes to targets, since each box needs its own."""

import numpy as np

from qarena.core.jit.decorators import helper
from qarena.core.jit.simd import BLOCK, at_most, load_floats, store_floats
from qarena.puzzles.sokoban.board import BOX, NEVER, WALL, fill, is_free, unsigned
from qarena.puzzles.sokoban.obstacles import fix_obstacles
from qarena.puzzles.sokoban.slides import CELL, LENGTH, find_slides, free_sides

MOST_MATCHED = 128
"""With more boxes than this, matching costs more than it saves, and each box counts only its nearest goal."""
_FARTHEST = (NEVER - 1) // MOST_MATCHED  # A sum of distances must stay below NEVER.
_HUGE = 1 << 29
_LOWEST_KEPT_PRICE = -(1 << 12)
"""From such prices, every sum that matters in `find_detours` stays below 2**24, where a float32 is exact."""
_OWNER, _CHOSEN, _TARGET_PRICE, _BOX_PRICE, _SLACK, _VIA, _DONE, WITHOUT = range(8)


def matching_scratch(boxes: int) -> np.ndarray:
    return np.zeros((WITHOUT + 1, boxes + 1), np.int32)


def detour_scratch(boxes: int) -> np.ndarray:
    count = min(boxes, MOST_MATCHED)
    return np.zeros((count, -(-count // BLOCK) * BLOCK), np.float32)


@helper
def fill_distances(
    state: np.ndarray,
    ends: np.ndarray,
    backward: bool,
    distances: np.ndarray,
    obstacles: np.ndarray,
    slides: np.ndarray,
) -> None:
    """Sets `distances[cell, target]` for a lone box among the walls and boxes of `state`."""
    fix_obstacles(state, WALL | BOX, obstacles)
    for column in range(len(ends)):
        target = ends[column]
        for cell in range(len(distances)):
            distances[cell, column] = NEVER
        sides = free_sides(state, target) if is_free(state, target) else 0
        count = find_slides(state, target, sides, not backward, True, obstacles, slides)
        for row in range(count):
            cell = slides[row, CELL]
            distances[cell, column] = min(distances[cell, column], min(slides[row, LENGTH], _FARTHEST))


@helper
def match(distances: np.ndarray, boxes: np.ndarray, matching: np.ndarray) -> int:
    """The least cost, by the Hungarian method, or NEVER. It leaves the pairs and their prices in `matching`.

    It starts from what the last call left, and keeps each pair that is still its box's cheapest at those prices. Any
    start gives the same cost, but that of a similar position leaves little to do.
    """
    count, total = len(boxes), 0
    owner, chosen, prices = matching[_OWNER, :count], matching[_CHOSEN], matching[_TARGET_PRICE, :count]
    for target in range(count):
        if prices[target] < _LOWEST_KEPT_PRICE:
            fill(prices, 0)
    fill(owner, -1)
    for box in range(count):
        row, least, kept = distances[boxes[box]], np.int32(_HUGE), chosen[box] if 0 <= chosen[box] < count else 0
        for target in range(count):
            least = min(least, np.int32(row[target] - prices[target]))
        stays = (owner[kept] < 0) & (row[kept] - prices[kept] == least) & (row[kept] != NEVER)
        matching[_BOX_PRICE, box] = least
        chosen[box], owner[kept] = kept if stays else -1, box if stays else owner[kept]
    for box in range(count):
        if chosen[box] < 0 and not _augment(distances, boxes, matching, box):
            return NEVER
    for box in range(count):
        total += distances[boxes[box], unsigned(chosen[box])]
    return total


@helper
def _augment(distances: np.ndarray, boxes: np.ndarray, matching: np.ndarray, box: int) -> bool:
    """Finds a target for one more box by Dijkstra's method on reduced costs, or returns False."""
    owner, chosen = matching[_OWNER], matching[_CHOSEN]
    prices, box_prices = matching[_TARGET_PRICE], matching[_BOX_PRICE]
    slack, via, done = matching[_SLACK, : len(boxes)], matching[_VIA], matching[_DONE, : len(boxes)]
    fill(slack, _HUGE)
    fill(done, 0)
    moved, least, nearest = box, 0, 0
    while moved >= 0:
        row, start, best = distances[boxes[moved]], least - box_prices[moved], 1 << 62
        for target in range(len(boxes)):
            cost = start + row[target] - prices[target] + (row[target] == NEVER) * 2 * _HUGE
            via[target] += (moved - via[target]) * (cost < slack[target])
            slack[target] = min(slack[target], cost)
            # Of the nearest targets it takes a free one, which ends the search.
            best = min(best, ((slack[target] + done[target]) * 2 + (owner[target] >= 0)) * MOST_MATCHED + target)
        least, nearest = best // (2 * MOST_MATCHED), best % MOST_MATCHED
        if least >= _HUGE:
            return False
        done[nearest], moved = _HUGE, owner[nearest]
    for target in range(len(boxes)):
        if done[target] and owner[target] >= 0:
            prices[target] -= least - slack[target]
            box_prices[owner[target]] += least - slack[target]
    box_prices[box] += least
    while nearest >= 0:
        moved = owner[nearest] = via[nearest]
        chosen[moved], nearest = nearest, chosen[moved]
    return True


@helper
def find_detours(distances: np.ndarray, boxes: np.ndarray, matching: np.ndarray, detours: np.ndarray) -> None:
    """After `match`, sets `detours[freed, taken]`: the reduced cost of shifting boxes from one target to another.

    It is Floyd and Warshall's method, on whole registers.
    """
    count, width, prices = len(boxes), detours.shape[1], matching[_TARGET_PRICE]
    for taken in range(count):
        box = matching[_OWNER, taken]
        row, price = distances[boxes[box]], matching[_BOX_PRICE, box]
        for freed in range(count):
            detours[freed, taken] = row[freed] - price - prices[freed] + (row[freed] == NEVER) * _HUGE
    for middle in range(count):
        for first in range(0, width, BLOCK):
            onward = load_floats(detours, middle * width + first)
            for freed in range(count):
                at = freed * width + first
                shorter = at_most(load_floats(detours, at), onward + detours[freed, middle])
                store_floats(detours, at, shorter + 0)  # A bare minimum becomes a masked store, which is slow on AMD.


@helper
def match_without(total: int, matching: np.ndarray, detours: np.ndarray, box: int) -> None:
    """After `find_detours`, sets `matching[WITHOUT, target]`: the least cost of the other boxes on the other targets.

    With it the bound for `box` on any cell is one pass over the targets.
    """
    extra, rest = detours[matching[_CHOSEN, box]], total - matching[_BOX_PRICE, box]
    for target in range(len(detours)):
        matching[WITHOUT, target] = min(int(extra[target]) + rest - matching[_TARGET_PRICE, target], NEVER)
