"""Pattern deadlocks: the pairs or triples of boxes that could not reach targets even if they were alone on the board.

Playing from every placement on the targets, in the other way, marks each pattern and player's cell that is alive.
A pattern is three cells. In a table of pairs the third is cell 0, which is a wall.
"""

from itertools import combinations
from math import comb
from typing import NamedTuple

import numpy as np

from qarena.core.jit.decorators import helper, kernel
from qarena.puzzles.sokoban.board import NEVER, WALL, WIDTH, offset

_MOST_BITS = 1 << 26
"""Each of the two ways takes at most 8 MB."""


class DeadlockTables(NamedTuple):
    size: int
    """The boxes in a pattern; 0 if there are no tables."""
    box_numbers: np.ndarray
    """The number of each cell from which a box can reach a goal; -1 for the others."""
    floor_numbers: np.ndarray
    alive: np.ndarray
    """For each way and pattern, a bit for each cell of the player."""


def no_tables() -> DeadlockTables:
    return DeadlockTables(0, np.zeros(0, np.int32), np.zeros(0, np.int32), np.zeros((2, 0, 0), np.uint8))


def make_tables(empty: np.ndarray, targets: np.ndarray, most_bits: int, known: DeadlockTables) -> DeadlockTables:
    """Tables of the largest patterns that fit into `most_bits`, to which the time taken is proportional.

    The level's `known` tables are returned if theirs are as large.
    """
    floor = empty[:WIDTH] & WALL == 0
    usable = floor & (empty[:WIDTH] >> 3 != NEVER)
    places, cells, most_bits = int(usable.sum()), int(floor.sum()), min(most_bits, _MOST_BITS)
    size = next((size for size in (3, 2) if size <= targets.shape[1] and comb(places, size) * cells <= most_bits), 0)
    if size <= known.size or not usable[targets].all():
        return known
    box_numbers, floor_numbers = (np.where(some, some.cumsum() - 1, -1).astype(np.int32) for some in (usable, floor))
    alive = np.zeros((2, comb(places, size), cells // 8 + 1), np.uint8)
    tables = DeadlockTables(size, box_numbers, floor_numbers, alive)
    for way, own in enumerate(targets.tolist()):
        ends = np.zeros((alive.shape[1] + 1, 3), np.int32)
        ends[: comb(len(own), size), :size] = list(combinations(own, size))
        _mark_alive(empty, tables, way, ends, comb(len(own), size))
    return tables


@helper
def has_dead_pattern(empty: np.ndarray, tables: DeadlockTables, position: np.ndarray, backward: bool) -> bool:
    """Only patterns with a box next to the player are looked up, because a move leaves the others as they were."""
    boxes, player = len(position) - 1 if tables.size else 0, position[-1]
    for moved in range(boxes):
        gap = abs(np.int64(position[moved]) - np.int64(player))
        if gap != 1 and gap != empty[WIDTH]:
            continue
        for second in range(boxes):
            for third in range(second if tables.size == 3 else 1):
                if second != moved and (third != moved or tables.size == 2):
                    row = _row(tables, position[moved], position[second], position[third])
                    if row < 0 or not _is_alive(tables, backward, row, player):
                        return True
    return False


@helper
def _row(tables: DeadlockTables, first: int, second: int, third: int) -> int:
    """The pattern's place in the combinatorial number system, or -1 if a box is on a dead cell."""
    one, other = tables.box_numbers[first], tables.box_numbers[second]
    low, middle, high = min(one, other), max(one, other), 0
    if tables.size == 3:
        last = tables.box_numbers[third]
        low, middle, high = min(low, last), max(low, min(middle, last)), max(middle, last)
    return -1 if low < 0 else low + middle * (middle - 1) // 2 + high * (high - 1) * (high - 2) // 6


@helper
def _is_alive(tables: DeadlockTables, way: int, row: int, player: int) -> bool:
    number = tables.floor_numbers[player]
    return tables.alive[int(way), row, number >> 3] >> (number & 7) & 1 == 1


@helper
def _is_open(empty: np.ndarray, cell: int, first: int, second: int, third: int) -> bool:
    return (empty[cell] & WALL == 0) & (cell != first) & (cell != second) & (cell != third)


@kernel
def _mark_alive(empty: np.ndarray, tables: DeadlockTables, way: int, queue: np.ndarray, tail: int) -> None:
    """`queue` is a ring with room for every pattern. It starts with the `tail` patterns that are on targets."""
    queued, stack, head = np.zeros(len(queue), np.bool_), np.empty(len(empty), np.int32), 0
    for place in range(tail):
        row = _row(tables, queue[place, 0], queue[place, 1], queue[place, 2])
        queued[row] = True
        for byte in range(tables.alive.shape[2]):
            tables.alive[way, row, byte] = 255
    while head != tail:
        pattern = queue[head, 0], queue[head, 1], queue[head, 2]
        row, head = _row(tables, pattern[0], pattern[1], pattern[2]), (head + 1) % len(queue)
        queued[row] = False
        for move in range(4 * tables.size):
            index, step = move >> 2, offset(empty, move & 3)
            box, other, third = pattern[index], pattern[1 if index == 0 else 0], pattern[1 if index == 2 else 2]
            before, after = (box - step, box) if way else (box + step, box + 2 * step)
            if not (_is_open(empty, box + step, 0, other, third) and _is_open(empty, before, 0, other, third)):
                continue
            if not (_is_open(empty, after, 0, other, third) and _is_alive(tables, way, row, before)):
                continue
            reached = _row(tables, box + step, other, third)
            if reached < 0 or _is_alive(tables, way, reached, after):
                continue
            _mark_region(empty, tables, way, reached, after, box + step, other, third, stack)
            if not queued[reached]:
                queue[tail, 0], queue[tail, 1], queue[tail, 2] = box + step, other, third
                queued[reached], tail = True, (tail + 1) % len(queue)


@helper
def _mark_region(
    empty: np.ndarray,
    tables: DeadlockTables,
    way: int,
    row: int,
    player: int,
    first: int,
    second: int,
    third: int,
    stack: np.ndarray,
) -> None:
    """Marks every cell that the player can walk to among the three boxes."""
    numbers, alive = tables.floor_numbers, tables.alive
    stack[0], count = player, 1
    alive[way, row, numbers[player] >> 3] |= 1 << (numbers[player] & 7)
    while count:
        count -= 1
        cell = stack[count]
        for direction in range(4):
            near = cell + offset(empty, direction)
            if _is_open(empty, near, first, second, third) and not _is_alive(tables, way, row, near):
                alive[way, row, numbers[near] >> 3] |= 1 << (numbers[near] & 7)
                stack[count], count = near, count + 1
