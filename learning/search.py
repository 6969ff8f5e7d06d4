"""Search on top of any table: alpha-beta for two players without chance, expectimax for every other game.

Depth counts moves. The table values the position after the last one, so depth 1 is the table's own choice.
"""

from typing import Any, NamedTuple

import numpy as np

from qarena.core.errors import InputError
from qarena.core.intrinsics import borrowed
from qarena.core.jit import compiled, inline, kernel
from qarena.core.memory import reserve
from qarena.core.random import mix
from qarena.games.contract import Game, State
from qarena.games.rules import Rules
from qarena.learning.method import Estimator
from qarena.learning.network import Network
from qarena.learning.policy import SOONER, TABLE, Policy, policy

MAX_DEPTH = 64
_MEMO = np.dtype([("key", "i8"), ("low", "f8"), ("high", "f8"), ("search", "i4"), ("depth", "i4")])
_MEMO_SLOTS = 2**17
_REFUTATIONS = 256
_ORDERED_BY_TABLE = 6
"""Nearer the leaves, asking the table which move to try first costs more than it saves."""


@compiled
class Tree(NamedTuple):
    """Scratch space, by remaining depth, and the transposition table."""

    actions: np.ndarray
    promise: np.ndarray
    refuted_at: np.ndarray
    """For each side and action, when it last refuted a position, then the clock. Neighbours fall to one move."""
    memo: np.ndarray
    search: int
    """Entries of earlier searches do not count, since the table may have changed."""
    carry: float
    costly: bool
    """Whether the table's values depend on the afterstate alone, and take longer to work out than to recall."""

    def recall(self, key: int, depth: int) -> Any:
        """The bounds known on a position's value: none, in an entry that is now its own, if it is new."""
        entry = self.memo[mix(key + depth) & len(self.memo) - 1]
        if entry["key"] != key or entry["depth"] != depth or entry["search"] != self.search:
            entry["key"], entry["depth"], entry["search"] = key, depth, self.search
            entry["low"], entry["high"] = -np.inf, np.inf
        return entry

    def q(self, game: Game, values: Estimator, state: State, action: int, after: State, reward: float) -> float:
        if not self.costly:
            return values.q(game, state, action, after, reward)
        known = self.recall(game.key(after), 0)
        if known["low"] != known["high"]:
            known["low"] = known["high"] = values.q(game, state, action, after, reward) - reward
        return reward + known["low"]

    def note_refutation(self, depth: int, action: int) -> None:
        self.refuted_at[depth & 1, _REFUTATIONS] += 1
        self.refuted_at[depth & 1, action % _REFUTATIONS] = self.refuted_at[depth & 1, _REFUTATIONS]


class Searcher:
    """Values the moves of positions. It holds scratch space, so it is for one thread."""

    def __init__(self, rules: Rules, discount: float = 1.0) -> None:
        self._rules, self._carry = rules, discount * rules.sign
        self._policy = policy(rules, TABLE)
        self._tree: Tree | None = None

    def rate(
        self, values: Estimator, state: State, depth: int, only_best: bool = False
    ) -> tuple[list[int], list[float]]:
        """The legal actions and what each is worth. With `only_best`, a worse one gets just an upper bound."""
        check_depth(depth)
        game, facts = self._rules.game, self._rules.facts
        if self._policy.values is not values:
            self._policy = self._policy._replace(values=values)
        count = _rate(game, self._policy, state)
        actions, scores = self._policy.actions[:count].tolist(), self._policy.scores[:count].tolist()
        if depth > 1:
            tree, floor = self._fresh_tree(values), -np.inf
            for i in sorted(range(count), key=scores.__getitem__, reverse=True):
                after, reward = self._rules.play(state, actions[i])
                if facts.players == 2 and not facts.chance:
                    scores[i] = _duel_move(game, values, tree, after, reward, depth, floor)
                else:
                    scores[i] = reward + _expectimax(game, values, tree, after, depth - 1)
                if only_best:
                    floor = max(floor, scores[i] - SOONER / 2)
        return actions, scores

    def _fresh_tree(self, values: Estimator) -> Tree:
        if self._tree is None or self._tree.search == 2**31 - 1:
            shape = (MAX_DEPTH, self._rules.facts.actions + 1)
            scratch = np.zeros(shape, np.int64), np.zeros(shape), np.zeros((2, _REFUTATIONS + 1), np.int64)
            self._tree = Tree(*scratch, reserve(_MEMO_SLOTS, _MEMO), 0, self._carry, False)
        self._tree = self._tree._replace(search=self._tree.search + 1, costly=isinstance(values, Network))
        return self._tree


def check_depth(depth: int) -> None:
    if type(depth) is not int or not 1 <= depth <= MAX_DEPTH:
        raise InputError(f"the depth must be a whole number from 1 to {MAX_DEPTH}, not {depth!r}")


@kernel
def _rate(game: Game, player: Policy, state: State) -> int:
    return borrowed(player).rate(game, state)


@inline
def _at_a_glance(game: Game, tree: Tree, after: State, reward: float, depth: int) -> tuple[bool, float]:
    plain, value = game.glance(after)
    q = reward + tree.carry * value
    return plain, q + np.sign(q) * SOONER * (2 * depth + (value == 0))


@inline
def _open_moves(game: Game, tree: Tree, state: State, depth: int) -> tuple[int, float]:
    """Lists the moves whose outcome is not plain. Returns their number, and the best value among the others."""
    actions, count, best = tree.actions[depth], 0, -np.inf
    for i in range(game.legal(state, actions)):
        after, reward = game.play(state, actions[i])
        plain, q = _at_a_glance(game, tree, after, reward, depth)
        if plain:
            best = max(best, q)
        else:
            actions[count] = actions[i]
            count += 1
    return count, best


@kernel
def _duel_move(
    game: Game, values: Estimator, tree: Tree, after: State, reward: float, depth: int, floor: float
) -> float:
    """A move at the root. Unless it ends the game it is searched, so that of two plain losses the later one wins."""
    if game.over(after):
        return _at_a_glance(game, tree, after, reward, depth)[1]
    return reward + tree.carry * _alpha_beta(
        game, values, tree, after, depth - 1, -np.inf, (floor - reward) / tree.carry
    )


@kernel
def _alpha_beta(game: Game, values: Estimator, tree: Tree, state: State, depth: int, low: float, high: float) -> float:
    """The value of an open position to its mover if it is between `low` and `high`; otherwise a bound beyond them."""
    values, tree = borrowed((values, tree))
    key = game.key(state)
    known = tree.recall(key, depth)
    if known["low"] >= high or known["low"] == known["high"]:
        return known["low"]
    if known["high"] <= low:
        return known["high"]

    actions, promise = tree.actions[depth], tree.promise[depth]
    count, best = _open_moves(game, tree, state, depth)
    for i in range(count if best < high else 0):
        if depth >= _ORDERED_BY_TABLE and count > 1:
            after, reward = game.play(state, actions[i])
            promise[i] = tree.q(game, values, state, actions[i], after, reward)
        else:
            promise[i] = tree.refuted_at[depth & 1, actions[i] % _REFUTATIONS]
    for tried in range(count if best < high else 0):
        pick = 0
        for i in range(count):
            pick = i if promise[i] > promise[pick] else pick
        promise[pick], action, floor = -np.inf, actions[pick], max(low, best)
        after, reward = game.play(state, action)
        if depth == 1:
            q = tree.q(game, values, state, action, after, reward)
        else:  # a later move is asked only whether it is better, and by how much only if it is
            ceiling = min(high, floor + SOONER / 4 * (1 + abs(floor) + abs(reward))) if tried else high
            while True:
                window = (ceiling - reward) / tree.carry, (floor - reward) / tree.carry
                q = reward + tree.carry * _alpha_beta(game, values, tree, after, depth - 1, window[0], window[1])
                if not ceiling <= q < high:
                    break
                ceiling = high
        best = max(best, q)
        if best >= high:
            tree.note_refutation(depth, action)
            break

    known = tree.recall(key, depth)
    if best > low:
        known["low"] = best
    if best < high:
        known["high"] = best
    return best


@kernel
def _expectimax(game: Game, values: Estimator, tree: Tree, after: State, depth: int) -> float:
    """What an afterstate is worth to the player who made it, with `depth` more moves to look at."""
    values, tree = borrowed((values, tree))
    plain, value = game.glance(after)
    if plain:
        return tree.carry * value
    key = game.key(after)
    known = tree.recall(key, depth)
    if known["low"] == known["high"]:
        return known["low"]

    actions, expected = tree.actions[depth], 0.0
    for number in range(game.outcomes(after)):
        state, probability = game.outcome(after, number)
        count = game.legal(state, actions)
        best = -np.inf if count else 0.0
        for i in range(count):
            following, reward = game.play(state, actions[i])
            if depth == 1:
                best = max(best, values.q(game, state, actions[i], following, reward))
            else:
                best = max(best, reward + _expectimax(game, values, tree, following, depth - 1))
        expected += probability * best

    known = tree.recall(key, depth)
    known["low"] = known["high"] = tree.carry * expected
    return known["low"]
