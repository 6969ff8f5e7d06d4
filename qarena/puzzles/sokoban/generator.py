"""Seeded levels. Boxes start on their goals and are pulled away at random, so every level can be solved."""

from qarena.core.random import Random, seeded
from qarena.puzzles.sokoban.level import flood_fill

_TRIES = 4
_PULLS_PER_BOX = 8


def generate(seed: int, side: int, boxes: int) -> list[str]:
    """The rows of a square level. Of a few tries, the one whose boxes end farthest from the goals is kept."""
    random = seeded(seed, side, boxes)
    floor = _dig(random, side)
    spots = sorted(floor)
    tries: list[tuple[int, set[int], set[int], int]] = []
    while len(tries) < _TRIES:
        goals = _sample(random, spots, boxes)
        pulled, player = _scramble(random, side, floor, goals)
        if pulled != goals:
            tries.append((sum(min(_apart(box, goal, side) for goal in goals) for box in pulled), goals, pulled, player))
    _, goals, pulled, player = max(tries, key=lambda attempt: attempt[0])

    def symbol(cell: int) -> str:
        pair = "@+" if cell == player else "$*" if cell in pulled else " ." if cell in floor else "##"
        return pair[cell in goals]

    return ["".join(symbol(row * side + column) for column in range(side)) for row in range(side)]


def _dig(random: Random, side: int) -> set[int]:
    """A connected floor over two thirds of the inside, dug by a walk that tends to keep its direction."""
    cell, step = side // 2 * (side + 1), 1
    floor = {cell}
    while 3 * len(floor) < 2 * (side - 2) ** 2:
        if random.below(2):
            step = (-1, 1, -side, side)[random.below(4)]
        if all(0 < place < side - 1 for place in divmod(cell + step, side)):
            cell += step
            floor.add(cell)
    return floor


def _sample(random: Random, cells: list[int], count: int) -> set[int]:
    chosen: set[int] = set()
    while len(chosen) < count:
        chosen.add(cells[random.below(len(cells))])
    return chosen


def _scramble(random: Random, side: int, floor: set[int], goals: set[int]) -> tuple[set[int], int]:
    boxes, steps = set(goals), (-1, 1, -side, side)
    (player,) = _sample(random, sorted(floor - boxes), 1)
    for _ in range(_PULLS_PER_BOX * len(boxes)):
        reach = flood_fill(1 << player, sum(1 << cell for cell in floor - boxes), side)
        pulls = [
            (box, step)
            for box in sorted(boxes)
            for step in steps
            if reach >> box + step & 1 and reach >> box + 2 * step & 1
        ]
        if not pulls:
            break
        box, step = pulls[random.below(len(pulls))]
        boxes ^= {box, box + step}
        player = box + 2 * step
    return boxes, player


def _apart(one: int, other: int, side: int) -> int:
    return abs(one // side - other // side) + abs(one % side - other % side)
