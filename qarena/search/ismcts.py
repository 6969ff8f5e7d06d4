"""Information-set Monte Carlo tree search: the yardstick for a game with hidden cards.

Each playout deals anew what the mover cannot see. A move's statistics belong to the view in which it is made, so no
player in the tree chooses by what it does not know.
"""

import math
from typing import NamedTuple

import numpy as np

from qarena.core.errors import InputError
from qarena.core.jit.decorators import compiled, kernel
from qarena.core.random import Random, mix, seeded
from qarena.core.watchdog import Watch
from qarena.games.contract import Game, State
from qarena.games.rules import Rules
from qarena.games.views import can_resample, view_key
from qarena.search.interruption import check_time_limit
from qarena.search.rollouts import Rollout, roll_out, rollout_for

_LONGEST_PATH = 1000
_EDGE = np.dtype([("key", "i8"), ("visits", "i8"), ("total", "f8")])
"""A move in a view, and the sum of its mover's returns. A place without visits is free."""


@compiled
class ViewTree(NamedTuple):
    edges: np.ndarray
    """A hash table with linear probing. A playout adds one edge at most, so it stays half empty."""
    places: np.ndarray
    """Those of the edges of the view at hand."""
    path: np.ndarray
    """The edge and the mover of each move of this descent."""
    span: np.ndarray
    """The least and the greatest return so far."""

    def place(self, key: int) -> int:
        at = key & len(self.edges) - 1
        while self.edges[at]["visits"] and self.edges[at]["key"] != key:
            at = at + 1 & len(self.edges) - 1
        return at

    def select(self, view: int, count: int, rollout: Rollout) -> int:
        """Which of the `count` listed moves to make: any that has not been tried, else the best by UCB1."""
        visits, first = 0, rollout.random.below(count)
        for step in range(count):
            i = (first + step) % count
            key = mix(view ^ rollout.actions[i])
            self.places[i] = at = self.place(key)
            if not self.edges[at]["visits"]:
                self.edges[at]["key"] = key
                return i
            visits += self.edges[at]["visits"]
        exploration = max(self.span[1] - self.span[0], 1e-9) * math.sqrt(math.log(visits))
        best, best_bound = 0, -np.inf
        for i in range(count):
            edge = self.edges[self.places[i]]
            bound = edge["total"] / edge["visits"] + exploration / math.sqrt(edge["visits"])
            if bound > best_bound:
                best, best_bound = i, bound
        return best

    def descend(self, game: Game, rollout: Rollout, state: State) -> int:
        """Plays one game, down the tree and then at random. Returns the number of moves made in the tree."""
        length = 0
        while True:
            mover = rollout.turns.mover(game, state, length)
            pick = self.select(view_key(game, state, mover), game.legal(state, rollout.actions), rollout)
            self.path[length, 0], self.path[length, 1] = self.places[pick], mover
            length += 1
            state, ended, _ = rollout.play(game, state, rollout.actions[pick], mover)
            if ended:
                return length
            if not self.edges[self.places[pick]]["visits"] or length == len(self.path):
                roll_out(game, rollout, state, length)
                return length

    def back_up(self, length: int, returns: np.ndarray) -> None:
        for step in range(length):
            edge, earned = self.edges[self.path[step, 0]], returns[self.path[step, 1]]
            edge["visits"] += 1
            edge["total"] += earned
            self.span[0], self.span[1] = min(self.span[0], earned), max(self.span[1], earned)


@kernel
def _grow(game: Game, tree: ViewTree, rollout: Rollout, state: State, player: int, playouts: int, moves: int) -> int:
    """Adds playouts for about `moves` moves, so that Ctrl-C is noticed. Returns how many are left."""
    pause = rollout.counts[0] + moves
    while playouts and rollout.counts[0] < pause:
        for seat in range(len(rollout.returns)):
            rollout.returns[seat] = 0.0
        tree.back_up(tree.descend(game, rollout, game.resample(state, player, rollout.random)), rollout.returns)
        playouts -= 1
    return playouts


class Ismcts:
    def __init__(self, rules: Rules, playouts: int) -> None:
        name = rules.facts.name
        if not rules.has_views:
            raise InputError(f"ismcts is for a game with hidden cards, and {name} has no view: use mcts:{playouts}")
        if not can_resample(rules.game):
            raise InputError(
                f"ismcts deals the unseen cards anew, and {name} does not say how: "
                "play against random, or give the game the method resample(self, state, player, random)"
            )
        self._rules, self._playouts = rules, playouts

    def choose(self, state: State, random: Random) -> int:
        """The most visited move of a game that is not over."""
        tried = self._search(state, random)
        return max(tried, key=tried.__getitem__)

    def rate(self, state: State) -> tuple[list[int], list[float]]:
        """The legal actions, and the mover's mean return after each. One that was not tried gets the least of those."""
        actions = self._rules.legal(state)
        values = {action: mean for action, (_, mean) in self._search(state, seeded(0)).items()} if actions else {}
        return actions, [values.get(action, min(values.values())) for action in actions]

    def _search(self, state: State, random: Random) -> dict[int, tuple[int, float]]:
        """The visits and the mean return of each move that was tried."""
        rules, left = self._rules, self._playouts
        edges, path = np.zeros(2 << left.bit_length(), _EDGE), np.empty((_LONGEST_PATH, 2), np.int64)
        tree = ViewTree(edges, rules.action_buffer(), path, np.array([math.inf, -math.inf]))
        rollout, mover = rollout_for(rules, random), rules.mover(state)
        while left:
            with Watch(rules.facts.name, rollout.counts):
                left = _grow(rules.game, tree, rollout, state, mover, left, rules.definition.moves_per_call)
            if left:
                check_time_limit()
        view = rules.view_key(state, mover)
        found = {action: edges[tree.place(mix(view ^ action))] for action in rules.legal(state)}
        tried = {action: (int(edge["visits"]), float(edge["total"])) for action, edge in found.items()}
        if not any(visits for visits, _ in tried.values()):
            raise InputError(f"resample in {rules.facts.name} changes the player's view: run `qarena check-game`")
        return {action: (visits, total / visits) for action, (visits, total) in tried.items() if visits}
