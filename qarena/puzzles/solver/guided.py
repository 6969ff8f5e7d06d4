"""Best-first search that follows a learned policy.

A move's discrepancy is the log odds against it, beside the policy's own choice. The next position is the one whose way
has the least discrepancy in all, and the bound settles near ties. Probabilities would charge a way for each choice
among equally good moves, and the search would try every order of them.
"""

import heapq
import math
from collections.abc import Callable
from typing import NamedTuple

from qarena.core.random import Random
from qarena.games.contract import State
from qarena.games.rules import Rules

Guide = Callable[[State], list[tuple[int, float, int]]]
"""Lists the moves that are not pruned: the action, its logit (0 for the best), and a bound on the moves after it."""

_BOUND_WEIGHT = 0.01
_EXPANSION_COST, _CELLS_PER_COST = 20, 64
"""An expansion takes about this many microseconds, and one more for so many cells times its options squared."""
_NODE_BYTES, _OPTION_BYTES = 300, 200


class _Visited(NamedTuple):
    state: State
    key: int
    parent: int


class GuidedAttempt:
    """It is used as an `Attempt` is. It looks for any solution, and proves no bound."""

    def __init__(self, rules: Rules, guide: Guide, start: State, effort: int, most_bytes: int) -> None:
        self._rules, self._guide, self._effort, self._bytes_left = rules, guide, effort, most_bytes
        self._nodes: list[_Visited] = []
        self._keys: set[int] = set()
        self._options: list[tuple[float, float, int, int, int]] = []
        """A heap of the rank, the discrepancy, the parent, the action and the bound."""
        self._solved = False
        self._visit(start, parent=-1, discrepancy=0.0)

    @property
    def over(self) -> bool:
        return self._solved or not self._options or self._effort <= 0 or self._bytes_left <= 0

    @property
    def expanded(self) -> int:
        return len(self._nodes)

    def advance(self, effort: int, random: Random) -> int:
        """Searches on, and returns the number of options that it played."""
        played, stop = 0, self._effort - effort
        while not self.over and self._effort > stop:
            _, discrepancy, parent, action, bound = heapq.heappop(self._options)
            self._visit(self._rules.play(self._nodes[parent].state, action)[0], parent, discrepancy)
            self._solved, played = bound == 0, played + 1
        return played

    def solutions(self) -> dict[int, int]:
        """By key, the moves to the goal along the solution, if one was found."""
        proven: dict[int, int] = {}
        number = len(self._nodes) - 1 if self._solved else -1
        while number >= 0:
            proven[self._nodes[number].key], number = len(proven), self._nodes[number].parent
        return proven

    def estimates(self) -> dict[int, int]:
        return {}

    def new_leads(self) -> list[int]:
        return []

    def _visit(self, state: State, parent: int, discrepancy: float) -> None:
        if (key := self._rules.key(state)) in self._keys:
            return
        self._keys.add(key)
        self._nodes.append(_Visited(state, key, parent))
        options = self._guide(state)
        for action, logit, bound in options:
            rank = _BOUND_WEIGHT * bound + discrepancy - logit if bound else -math.inf
            heapq.heappush(self._options, (rank, discrepancy - logit, len(self._nodes) - 1, action, bound))
        self._effort -= _EXPANSION_COST + len(state) * len(options) ** 2 // _CELLS_PER_COST
        self._bytes_left -= state.nbytes + _NODE_BYTES + _OPTION_BYTES * len(options)
