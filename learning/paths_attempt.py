"""One search of one level, in one style and on one budget, and what it proved."""

from collections.abc import Sequence

import numpy as np

from qarena.core.random import Random
from qarena.games.puzzle import Puzzle
from qarena.learning.paths_search import (
    BY_ROOT,
    EXHAUSTED,
    MET,
    NONE,
    ONE_QUEUE,
    PAUSED,
    Style,
    make_tree,
    search,
)
from qarena.learning.paths_table import NO_WAY

_ESTIMATES_KEPT = 32


class Attempt:
    """`line` is the start and, if there is a solution to beat, the positions along it. Effort is in `Puzzle.weight`."""

    def __init__(self, puzzle: Puzzle, line: Sequence[np.ndarray], style: Style, effort: int, most_bytes: int) -> None:
        self._puzzle, self._style = puzzle, style
        self._keys = [puzzle.identify(position) for position in line]
        self._limit = len(line) - 1 or NO_WAY
        starts = [(0, cost, position) for cost, position in enumerate(line[:-1])] or [(0, 0, line[0])]
        ends = [(1, 0, position) for position in puzzle.goals()]
        if style.queues == BY_ROOT:
            ends += [(1, self._limit - cost, position) for _, cost, position in starts[1:]]
        else:
            starts = starts[:1]
        self._weight = puzzle.weight(style.leaps)
        self._tries_left = effort // self._weight + len(starts) + len(ends)
        self._tree = make_tree(starts + ends, self._tries_left, most_bytes)
        self._outcome = PAUSED

    @property
    def over(self) -> bool:
        return self._outcome != PAUSED or self._tries_left <= 0

    def advance(self, effort: int, random: Random) -> int:
        """Searches on, and returns the number of options that it played."""
        before, tries = self._tree.counters["tries"][0], min(effort // self._weight + 1, self._tries_left)
        self._outcome = search(self._puzzle, self._tree, self._style, self._limit, random, tries)
        self._tries_left -= tries
        return int(self._tree.counters["tries"][0] - before)

    def solutions(self) -> dict[int, int]:
        """By key, the moves to the goal along whatever better ways were found, and the way to those from the start."""
        meetings = self._tree.meetings
        places = np.flatnonzero(meetings["near"] != NONE)
        proven: dict[int, int] = {}
        left = NO_WAY
        for place in range(places.max(initial=-1), -1, -1):  # from the end, so that short cuts add up
            left += 1
            if meetings["near"][place] != NONE:
                near, far = self._route(meetings["near"][place])[0], self._route(meetings["far"][place])
                keys, beyond = near[::-1] + far[0][1:], proven.get(far[0][-1], far[1])
                for moves, key in enumerate(reversed(keys), min(beyond, far[1])):
                    proven[key] = min(moves, proven.get(key, NO_WAY))
            key = self._keys[place]
            left = proven[key] = min(left, proven.get(key, NO_WAY))
        return proven

    def estimates(self) -> dict[int, int]:
        """By key, moves that are surely needed: for the start and, from a forward search, the first positions."""
        style, counters = self._style, self._tree.counters[0]
        in_order = style.queues == ONE_QUEUE and (style.per_cost, style.per_bound, style.per_detour) == (1, 1, 0)
        in_order &= not (style.leaps or (style.forward and style.backward))
        if self._outcome == EXHAUSTED and style.queues != BY_ROOT and (in_order or self._limit == NO_WAY):
            floor = self._limit
        elif in_order:
            floor = int(self._tree.meetings["cost"][0] if self._outcome == MET else counters["floor"])
        else:
            return {}
        nodes = self._tree.nodes[: min(counters["nodes"], _ESTIMATES_KEPT)]
        nodes = nodes[(nodes["way"] == 0) & (nodes["cost"] < floor)]
        needed = [floor if floor == NO_WAY else floor - cost for cost in nodes["cost"].tolist()]
        return dict(zip(nodes["key"].tolist(), needed, strict=True)) | {self._keys[0]: floor}

    def _route(self, number: int) -> tuple[list[int], int]:
        """The keys from a node back to its root, and the root's cost."""
        nodes, keys = self._tree.nodes, []
        while (parent := nodes["parent"][number]) != NONE:
            move, backward = int(nodes["move"][number]), bool(nodes["way"][number])
            keys += self._puzzle.trace(self._tree.positions[parent], move, backward)[::-1]
            number = parent
        return [*keys, int(nodes["key"][number])], int(nodes["cost"][number])
