"""What a search keeps between its nodes: the transposition table, the killer moves and scratch space."""

from typing import Any, NamedTuple

import numpy as np

from qarena.core.jit.decorators import compiled
from qarena.core.memory import reserve
from qarena.core.random import mix
from qarena.games.contract import Game, State
from qarena.learning.algorithm import QFunction

MAX_DEPTH = 64
_ENTRY = np.dtype([("key", "i8"), ("low", "f8"), ("high", "f8"), ("search", "i4"), ("depth", "i4")])
_TRANSPOSITION_SLOTS = 2**17
KILLER_SLOTS = 256


@compiled
class SearchContext(NamedTuple):
    actions: np.ndarray
    priorities: np.ndarray
    killers: np.ndarray
    """Killer-move heuristic: a move that caused a cut-off is tried first in sibling nodes. For each side, this holds
    the time of each action's last cut-off, and then the clock."""
    transpositions: np.ndarray
    nodes: np.ndarray
    """The nodes visited, and the most that may be. Another thread stops the search by lowering the second."""
    search: int
    """The number of this search. Entries of earlier ones are ignored, since the table may have changed."""
    signed_discount: float
    cache_values: bool

    def visit(self) -> bool:
        """Counts a node, and returns whether the search may go on."""
        self.nodes[0] += 1
        return not self.stopped()

    def stopped(self) -> bool:
        """A search that has stopped returns meaningless values, and must not store them."""
        return self.nodes[0] > self.nodes[1]

    def probe(self, key: int, depth: int) -> Any:
        """The entry with the bounds on a position's value. A new position takes an entry over, without bounds."""
        entry = self.transpositions[mix(key + depth) & len(self.transpositions) - 1]
        if entry["key"] != key or entry["depth"] != depth or entry["search"] != self.search:
            entry["key"], entry["depth"], entry["search"] = key, depth, self.search
            entry["low"], entry["high"] = -np.inf, np.inf
        return entry

    def q(self, game: Game, values: QFunction, state: State, action: int, after: State, reward: float) -> float:
        if not self.cache_values:
            return values.q(game, state, action, after, reward)
        known = self.probe(game.key(after), 0)
        if known["low"] != known["high"]:
            known["low"] = known["high"] = values.q(game, state, action, after, reward) - reward
        return reward + known["low"]

    def note_cutoff(self, depth: int, action: int) -> None:
        self.killers[depth & 1, KILLER_SLOTS] += 1
        self.killers[depth & 1, action % KILLER_SLOTS] = self.killers[depth & 1, KILLER_SLOTS]


def make_context(actions: int, signed_discount: float, cache_values: bool) -> SearchContext:
    by_depth = (MAX_DEPTH, actions + 1)
    scratch = np.zeros(by_depth, np.int64), np.zeros(by_depth), np.zeros((2, KILLER_SLOTS + 1), np.int64)
    transpositions, nodes = reserve(_TRANSPOSITION_SLOTS, _ENTRY), np.zeros(2, np.int64)
    return SearchContext(*scratch, transpositions, nodes, 0, signed_discount, cache_values)
