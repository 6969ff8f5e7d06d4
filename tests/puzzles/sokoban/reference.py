"""A second Sokoban, as simple as can be, and seeded small boards to compare the compiled one on."""

import random
from collections import deque

from qarena.puzzles.sokoban.level import Level

STEPS = {"l": (0, -1), "u": (-1, 0), "r": (0, 1), "d": (1, 0)}


def level(position, number=1):
    return Level(number, str(number), tuple(position.split("|")))


def _beside(cell, step, times=1):
    return cell[0] + times * step[0], cell[1] + times * step[1]


class Board:
    """A position is the boxes and the first cell that the player can walk to."""

    def __init__(self, rows):
        def cells(symbols):
            return frozenset((y, x) for y, row in enumerate(rows) for x, symbol in enumerate(row) if symbol in symbols)

        self.walls, self.goals, self._shape = cells("#"), cells(".*+"), (len(rows), max(map(len, rows)))
        self.start = self.position(cells("$*"), min(cells("@+")))

    def _reach(self, boxes, player):
        reach, edge = {player}, [player]
        for cell in edge:
            for step in STEPS.values():
                near = _beside(cell, step)
                if near not in reach and near not in self.walls and near not in boxes:
                    reach.add(near)
                    edge.append(near)
        return reach

    def position(self, boxes, player):
        return boxes, min(self._reach(boxes, player))

    def successors(self, position):
        boxes, reach = position[0], self._reach(*position)
        return [
            self.position(boxes ^ {box, ahead}, box)
            for box in sorted(boxes if boxes != self.goals else ())
            for step in STEPS.values()
            if _beside(box, step, -1) in reach and (ahead := _beside(box, step)) not in self.walls | boxes
        ]

    def pushes_left(self):
        """For every position that can be reached: the fewest pushes that solve it, or None."""
        sources, edge = {self.start: []}, [self.start]
        for position in edge:
            for after in self.successors(position):
                if after not in sources:
                    sources[after] = []
                    edge.append(after)
                sources[after].append(position)
        left = {position: 0 if position[0] == self.goals else None for position in sources}
        queue = deque(position for position, pushes in left.items() if pushes == 0)
        while queue:
            position = queue.popleft()
            for source in sources[position]:
                if left[source] is None:
                    left[source] = left[position] + 1
                    queue.append(source)
        return left

    def show(self, position):
        def symbol(cell):
            pair = (
                "##" if cell in self.walls else "$*" if cell in position[0] else "@+" if cell == position[1] else " ."
            )
            return pair[cell in self.goals]

        return "|".join("".join(symbol((y, x)) for x in range(self._shape[1])) for y in range(self._shape[0]))


def random_level(seed, height=4, width=5, most_boxes=3):
    """Walls, boxes and goals thrown into a room. Most cannot be solved, and some have cells that are shut away."""
    draw = random.Random(seed)
    cells = [(y, x) for y in range(height) for x in range(width)]
    walls = draw.sample(cells, draw.randint(1, len(cells) // 4))
    floor = [cell for cell in cells if cell not in walls]
    goals = draw.sample(floor, draw.randint(1, most_boxes))
    likely = [cell for cell in floor if cell in goals or (0 < cell[0] < height - 1 and 0 < cell[1] < width - 1)]
    boxes = draw.sample(likely, len(goals))
    player = draw.choice([cell for cell in floor if cell not in boxes])

    def symbol(cell):
        return ("##" if cell in walls else "$*" if cell in boxes else "@+" if cell == player else " .")[cell in goals]

    rows = ["#" + "".join(symbol((y, x)) for x in range(width)) + "#" for y in range(height)]
    return Level(seed + 1, str(seed + 1), ("#" * (width + 2), *rows, "#" * (width + 2)))
