"""Monte Carlo tree search: UCT with random playouts and no table, as a yardstick for any game.

Each player maximises its own return, and each outcome of chance has a subtree of its own. As in MCTS-Solver, a result
that the tree has proved is backed up exactly.
"""

import math
from functools import cached_property
from typing import NamedTuple

import numpy as np

from qarena.core.errors import InputError
from qarena.core.jit.decorators import compiled, inline, kernel
from qarena.core.memory import reserve
from qarena.core.random import Random, seeded
from qarena.core.watchdog import Watch
from qarena.games.contract import Game, State
from qarena.games.rules import Rules
from qarena.search.interruption import check_time_limit
from qarena.search.rollouts import Rollout, roll_out, rollout_for
from qarena.search.stakes import Stakes, stakes_of

MAX_PLAYOUTS = 10_000_000
_LONGEST_PATH = 1000
_NODE = np.dtype(
    [
        ("label", "i8"),  # The action that leads here, or the key of the position that chance chose.
        ("total", "f8"),  # The sum of the returns of the player who took that action.
        *((name, "i4") for name in ("visits", "child", "sibling", "untried", "next_to_try")),
        ("proved", "?"),
    ],
    align=True,
)
_ROOT = _NONE = 0
_UNEXPANDED = -1


@compiled
class Tree(NamedTuple):
    """A node's children are a linked list. Returns are counted from the root, and no position is stored."""

    nodes: np.ndarray
    proved_returns: np.ndarray
    """For each proved node, each player's return."""
    size: np.ndarray
    span: np.ndarray
    """The least and the greatest return that is known."""
    path: np.ndarray
    """For each move of this descent: the node in which it was made, the node that it led to, and its mover."""
    win: float
    """A return that nothing can beat."""

    def add(self, parent: int, label: int) -> int:
        number = self.size[0]
        self.size[0] += 1
        node = self.nodes[number]
        node["label"], node["total"], node["visits"], node["proved"] = label, 0.0, 0, False
        node["child"], node["untried"], node["sibling"] = _NONE, _UNEXPANDED, self.nodes[parent]["child"]
        self.nodes[parent]["child"] = number
        return number

    def select(self, game: Game, rollout: Rollout, parent: int, state: State, mover: int) -> int:
        """A move that has not been tried, else the best by UCB1. Its constant is 2 where returns span -1 to 1."""
        node = self.nodes[parent]
        if node["untried"]:
            count = game.legal(state, rollout.actions)
            if node["untried"] == _UNEXPANDED:
                node["untried"], node["next_to_try"] = count, rollout.random.below(count)
            node["untried"] -= 1
            node["next_to_try"] += 1
            return self.add(parent, rollout.actions[node["next_to_try"] % count])
        exploration = max(self.span[1] - self.span[0], 1e-9) * math.sqrt(math.log(node["visits"]))
        best, best_bound, number = _NONE, -np.inf, node["child"]
        while number != _NONE:
            child = self.nodes[number]
            if child["proved"]:
                bound = self.proved_returns[number, mover]
            else:
                bound = child["total"] / child["visits"] + exploration / math.sqrt(child["visits"])
            if best == _NONE or bound > best_bound:
                best, best_bound = number, bound
            number = child["sibling"]
        return best

    def outcome(self, parent: int, key: int) -> int:
        number = self.nodes[parent]["child"]
        while number != _NONE and self.nodes[number]["label"] != key:
            number = self.nodes[number]["sibling"]
        return self.add(parent, key) if number == _NONE else number

    def prove(self, parent: int, mover: int) -> None:
        """A position is proved by one winning move, or once all its moves are."""
        number = self.nodes[parent]["child"]
        best, complete = _NONE, self.nodes[parent]["untried"] == 0
        while number != _NONE:
            if not self.nodes[number]["proved"]:
                complete = False
            elif best == _NONE or self.proved_returns[number, mover] > self.proved_returns[best, mover]:
                best = number
            number = self.nodes[number]["sibling"]
        if complete or self.proved_returns[best, mover] >= self.win:
            self.nodes[parent]["proved"] = True
            _copy(self.proved_returns[best], self.proved_returns[parent])

    def descend(self, game: Game, rollout: Rollout, state: State) -> int:
        """Plays one game, down the tree and then at random. Returns the number of moves made in the tree."""
        parent, length = _ROOT, 0
        while True:
            mover = rollout.turns.mover(game, state, length)
            child = self.select(game, rollout, parent, state, mover)
            self.path[length, 0], self.path[length, 1], self.path[length, 2] = parent, child, mover
            length += 1
            state, ended, by_chance = rollout.play(game, state, self.nodes[child]["label"], mover)
            if ended:
                self.nodes[child]["proved"] = not by_chance
                _copy(rollout.returns, self.proved_returns[child])
                return length
            if self.nodes[child]["visits"] == 0 or length == len(self.path):
                roll_out(game, rollout, state, length)
                return length
            parent = self.outcome(child, game.key(state)) if by_chance else child
            if self.nodes[parent]["proved"]:
                _copy(self.proved_returns[parent], rollout.returns)
                return length

    def back_up(self, length: int, returns: np.ndarray) -> None:
        for step in range(length - 1, -1, -1):
            parent, child, mover = self.path[step, 0], self.path[step, 1], self.path[step, 2]
            self.span[0], self.span[1] = min(self.span[0], returns[mover]), max(self.span[1], returns[mover])
            self.nodes[child]["total"] += returns[mover]
            self.nodes[child]["visits"] += 1
            if step == 0 or parent != self.path[step - 1, 1]:  # No move leads to the root or to an outcome of chance.
                self.nodes[parent]["visits"] += 1
            if self.nodes[child]["proved"]:
                self.prove(parent, mover)


@inline
def _copy(source: np.ndarray, target: np.ndarray) -> None:
    """An assignment to a slice would do, but takes seconds to compile."""
    for i in range(len(source)):
        target[i] = source[i]


@kernel
def _grow(game: Game, tree: Tree, rollout: Rollout, state: State, playouts: int, moves: int) -> bool:
    """Adds playouts for about `moves` moves, so that Ctrl-C is noticed. Returns whether the search is complete."""
    root, pause = tree.nodes[_ROOT], rollout.counts[0] + moves
    while root["visits"] < playouts and not root["proved"]:
        if rollout.counts[0] >= pause:
            return False
        for player in range(len(rollout.returns)):
            rollout.returns[player] = 0.0
        tree.back_up(tree.descend(game, rollout, state), rollout.returns)
    return True


class _RootMove(NamedTuple):
    visits: int
    value: float
    proved: bool
    action: int


class Mcts:
    """It holds scratch space, so it is for one thread."""

    def __init__(self, rules: Rules, playouts: int) -> None:
        if type(playouts) is not int or not 1 <= playouts <= MAX_PLAYOUTS:
            raise InputError(f"the playouts must be a whole number from 1 to {MAX_PLAYOUTS:,}, not {playouts!r}")
        rules.require_search("mcts")
        self._rules, self._playouts = rules, playouts

    def choose(self, state: State, random: Random) -> int:
        """The most visited move of a game that is not over, unless another is proved to be worth more."""
        moves = self._search(state, random)
        candidates = [move for move in moves if move.proved]
        if unproved := [move for move in moves if not move.proved]:
            candidates.append(max(unproved))
        return max(candidates, key=lambda move: (move.value, move.proved, move.visits)).action

    def rate(self, state: State, random: Random | None = None) -> tuple[list[int], list[float]]:
        """The legal actions, and the mover's mean return after each. One that was not tried gets the least of those."""
        actions = self._rules.legal(state)
        values = {move.action: move.value for move in self._search(state, random or seeded(0))} if actions else {}
        return actions, [values.get(action, min(values.values())) for action in actions]

    @cached_property
    def _tree(self) -> Tree:
        room, players = 2 * self._playouts + 1, self._rules.facts.players
        nodes = reserve(room, _NODE, huge_pages=False)
        returns = reserve(room * players, np.float64, huge_pages=False).reshape(room, players)
        win = 1.0 if self._stakes.win_or_lose else math.inf
        return Tree(nodes, returns, np.zeros(1, np.int64), np.zeros(2), np.zeros((_LONGEST_PATH, 3), np.int64), win)

    @cached_property
    def _stakes(self) -> Stakes:
        return stakes_of(self._rules) if self._rules.facts.players > 1 else Stakes()

    def _search(self, state: State, random: Random) -> list[_RootMove]:
        rules, tree, rollout = self._rules, self._tree, rollout_for(self._rules, random)
        tree.size[0], tree.span[:] = 0, (self._stakes.low, 1) if self._stakes.win_or_lose else (math.inf, -math.inf)
        tree.add(_ROOT, 0)
        complete = False
        while not complete:
            with Watch(rules.facts.name, rollout.counts):
                complete = _grow(rules.game, tree, rollout, state, self._playouts, rules.definition.moves_per_call)
            if not complete:
                check_time_limit()
        moves, mover, number = [], rules.mover(state), tree.nodes[_ROOT]["child"]
        while number != _NONE:
            node = tree.nodes[number]
            value = tree.proved_returns[number, mover] if node["proved"] else node["total"] / node["visits"]
            moves.append(_RootMove(int(node["visits"]), float(value), bool(node["proved"]), int(node["label"])))
            number = node["sibling"]
        return moves
