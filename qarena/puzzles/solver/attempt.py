"""One search of one level, with one strategy and on one budget, and what it proved."""

from collections.abc import Sequence
from typing import Protocol

import numpy as np

from qarena.core.random import Random
from qarena.games.contract import State
from qarena.puzzles.contract import UNREACHABLE, Puzzle
from qarena.puzzles.solver.best_first import BY_ROOT, EXHAUSTED, MET, ONE_QUEUE, PAUSED, SearchConfig, search
from qarena.puzzles.solver.leads import SharedVisits
from qarena.puzzles.solver.tree import BACKWARD, BOTH, FORWARD, NONE, make_tree

_ESTIMATES_KEPT = 32


class SharedTable(Protocol):
    """What a search reads of the table that its results go into."""

    def key(self, state: State) -> int: ...

    def visits(self) -> SharedVisits:
        """A view that is valid until the table next changes."""


class Attempt:
    """`line` is the start and, if there is a solution to beat, the states along it.

    Effort is in the unit of `Puzzle.expansion_cost`.
    """

    def __init__(
        self,
        puzzle: Puzzle,
        table: SharedTable,
        line: Sequence[State],
        config: SearchConfig,
        effort: int,
        most_bytes: int,
    ) -> None:
        self._puzzle, self._table, self._config, self._line = puzzle, table, config, line
        self._limit = len(line) - 1 or UNREACHABLE
        along = np.array([puzzle.pack(state) for state in (line[:-1] if config.queues == BY_ROOT else line[:1])])
        costs = np.arange(len(along))
        ends = _roots(BACKWARD, self._limit - costs, along)[1:], _roots(BACKWARD, 0, puzzle.goals())
        roots = np.concatenate([_roots(FORWARD, costs, along), *ends])
        self._expansion_cost = puzzle.expansion_cost(config.macros > 0)
        self._tries_left = effort // self._expansion_cost + len(roots)
        self._tree = make_tree(puzzle, roots, self._tries_left, most_bytes)
        self._outcome = PAUSED
        self._shared_ends = [NONE, NONE]

    @property
    def over(self) -> bool:
        return self._outcome != PAUSED or self._tries_left <= 0

    @property
    def expanded(self) -> int:
        return int(self._tree.counters["nodes"][0]) - len(self._tree.roots) + 1

    def advance(self, effort: int, random: Random) -> int:
        """Searches on, and returns the number of options that it played."""
        before, tries = self._tree.counters["tries"][0], min(effort // self._expansion_cost + 1, self._tries_left)
        shared = self._table.visits()
        self._outcome = search(self._puzzle, self._tree, self._config, shared, self._limit, random, tries)
        self._tries_left -= tries
        return int(self._tree.counters["tries"][0] - before)

    def solutions(self) -> dict[int, int]:
        """By key, the moves to the goal along the line, and along whatever better ways were found."""
        meetings = self._tree.meetings
        places = np.flatnonzero(meetings["near"] != NONE)
        line = [self._table.key(state) for state in self._line]
        # Where solutions have crossed, the table overstates the line. A short cut that joined it could then come out
        # below the rest of its own way, and following the least would go in circles.
        proven = {key: self._limit - place for place, key in enumerate(line)} if len(line) > 1 else {}
        left = UNREACHABLE
        for place in range(places.max(initial=-1), -1, -1):  # It goes from the end, so that short cuts add up.
            left += 1
            if meetings["near"][place] != NONE:
                near, _ = self._route(meetings["near"][place])
                far, beyond = self._route(meetings["far"][place])
                for moves, key in enumerate(far[::-1] + near[1:], min(beyond, proven.get(far[-1], UNREACHABLE))):
                    proven[key] = min(moves, proven.get(key, UNREACHABLE))
            left = proven[line[place]] = min(left, proven.get(line[place], UNREACHABLE))
        return proven

    def estimates(self) -> dict[int, int]:
        """By key, moves that are surely needed: for the start and, from a forward search, the first positions."""
        config, counters = self._config, self._tree.counters[0]
        in_order = is_a_star(config)
        if self._outcome == EXHAUSTED and config.queues != BY_ROOT and (in_order or self._limit == UNREACHABLE):
            floor = self._limit
        elif in_order:
            floor = int(self._tree.meetings["cost"][0] if self._outcome == MET else counters["floor"])
        else:
            return {}
        nodes = self._tree.nodes[: min(counters["nodes"], _ESTIMATES_KEPT)]
        nodes = nodes[(nodes["way"] == FORWARD) & (nodes["cost"] < floor)]
        needed = [floor if floor == UNREACHABLE else floor - cost for cost in nodes["cost"].tolist()]
        return dict(zip(nodes["key"].tolist(), needed, strict=True)) | {self._table.key(self._line[0]): floor}

    def new_leads(self) -> list[int]:
        """The keys on the way to the furthest position from each end, if it has changed since the last call.

        The caller adds a visit to each in the table.
        """
        nodes, keys = self._tree.nodes, []
        for way, number in enumerate(self._tree.furthest.tolist()):
            if number != self._shared_ends[way]:
                self._shared_ends[way] = number
                while number != NONE:
                    keys.append(int(nodes["key"][number]))
                    nodes["visits"][number] += 1  # It need not follow its own lead.
                    number = nodes["parent"][number]
        return keys

    def best_line(self) -> list[np.ndarray]:
        """For a search in one way by features: the positions from a root to the other end, or to the most progress."""
        nodes, way = self._tree.nodes[: self._tree.counters["nodes"][0]], self._config.ways
        number = np.where(nodes["way"] == way, nodes["queue"], -1).argmax()
        if self._outcome == MET:
            number = self._tree.meetings["far" if way == BACKWARD else "near"][0]
        line = []
        while number != NONE:
            line.append(self._tree.positions[number].copy())
            number = nodes["parent"][number]
        return line[::-1]

    def _route(self, number: int) -> tuple[list[int], int]:
        """The keys from a node back to its root, and the root's cost."""
        nodes, keys = self._tree.nodes, []
        while (parent := nodes["parent"][number]) != NONE:
            move, backward = int(nodes["move"][number]), bool(nodes["way"][number])
            for part in reversed(self._puzzle.unroll(self._tree.positions[parent], move, backward)):
                position = self._tree.positions[parent].copy()
                self._puzzle.advance(position, part)
                keys.append(self._table.key(self._puzzle.unpack(position)))
            number = parent
        return [*keys, int(nodes["key"][number])], int(nodes["cost"][number])


def is_a_star(config: SearchConfig) -> bool:
    """Whether it plays options in the order of the least that a solution through them can cost."""
    return config.ways != BOTH and config == SearchConfig(config.ways, ONE_QUEUE, per_cost=1, per_bound=1)


def _roots(way: int, costs: np.ndarray | int, positions: np.ndarray) -> np.ndarray:
    roots = np.empty((len(positions), positions.shape[1] + 2), np.int32)
    roots[:, 0], roots[:, 1], roots[:, 2:] = way, costs, positions
    return roots
