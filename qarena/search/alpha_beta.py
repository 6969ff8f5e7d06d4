"""Principal variation search to a fixed depth, for two opposed players without chance."""

from typing import Any, NamedTuple

import numpy as np

from qarena.core.jit.decorators import compiled, inline, kernel
from qarena.core.jit.intrinsics import borrowed
from qarena.core.memory import reserve
from qarena.core.random import mix
from qarena.games.contract import Game, State
from qarena.games.rules import Rules
from qarena.search.analysis import Analysis
from qarena.search.budget import SearchBudget, new_budget
from qarena.search.duel import Duel, Killers, new_killers, window
from qarena.search.limits import MAX_DEPTH
from qarena.search.policy import SOONER
from qarena.tables.value_table import QFunction

_ORDERED_BY_TABLE = 6
"""Nearer the leaves, asking the table which move to try first costs more than it saves."""
_ENTRY = np.dtype([("key", "i8"), ("low", "f8"), ("high", "f8"), ("search", "i4"), ("depth", "i4")])
_TRANSPOSITION_SLOTS = 2**17


@compiled
class AlphaBetaContext(NamedTuple):
    duel: Duel
    budget: SearchBudget
    killers: Killers
    actions: np.ndarray
    priorities: np.ndarray
    transpositions: np.ndarray
    search: int
    """The number of this search. Entries of earlier ones are ignored."""
    cache_values: bool

    def probe(self, key: int, depth: int) -> Any:
        """The entry with the bounds on a position's value. A new position takes an entry over, without bounds."""
        entry = self.transpositions[mix(key + depth) & len(self.transpositions) - 1]
        if entry["key"] != key or entry["depth"] != depth or entry["search"] != self.search:
            entry["key"], entry["depth"], entry["search"] = key, depth, self.search
            entry["low"], entry["high"] = -np.inf, np.inf
        return entry

    def q(self, game: Game, values: QFunction, state: State, action: int, mover: int) -> float:
        after, reward = game.play(state, action)
        if not self.cache_values:
            return values.q(game, state, action, after, reward) - self.duel.even
        known = self.probe(game.key(after), -mover if self.duel.turns.names_mover else 0)
        if known["low"] != known["high"]:
            known["low"] = known["high"] = values.q(game, state, action, after, reward) - reward
        return reward + known["low"] - self.duel.even


class AlphaBeta:
    """It holds scratch space, so it is for one thread."""

    def __init__(self, rules: Rules, duel: Duel, cache_values: bool) -> None:
        self._rules, self.budget = rules, new_budget()
        by_depth = (MAX_DEPTH, rules.facts.actions + 1)
        scratch = np.zeros(by_depth, np.int64), np.zeros(by_depth), reserve(_TRANSPOSITION_SLOTS, _ENTRY)
        self._context = AlphaBetaContext(duel, self.budget, new_killers(), *scratch, 0, cache_values)

    def forget(self) -> None:
        if self._context.search == 2**31 - 1:
            self._context.transpositions["search"] = 0
        self._context = self._context._replace(search=self._context.search % (2**31 - 1) + 1)

    def rate(self, values: QFunction, state: State, analysis: Analysis, depth: int, only_best: bool) -> list[float]:
        """The value of each of the analysis's actions. With `only_best`, a worse one gets just an upper bound."""
        scores, floor = analysis.scores.copy(), -np.inf
        for i in sorted(range(len(scores)), key=scores.__getitem__, reverse=True):
            scores[i] = _root_move(self._rules.game, values, self._context, state, analysis.actions[i], depth, floor)
            if only_best:
                floor = max(floor, scores[i] - SOONER / 2)
        return [score + self._context.duel.even for score in scores]


@inline
def _known_q(
    game: Game, context: AlphaBetaContext, after: State, mover: int, reward: float, depth: int
) -> tuple[bool, float]:
    solved, value = context.duel.known_value(game, context.budget, after, mover, reward)
    q = reward + value
    return solved, q + np.sign(q) * SOONER * (2 * depth + (value == 0))


@inline
def _unsolved_moves(game: Game, context: AlphaBetaContext, state: State, mover: int, depth: int) -> tuple[int, float]:
    """Lists the moves whose value the game does not know. Returns their number, and the best value among the others."""
    actions, count, best = context.actions[depth], 0, -np.inf
    for i in range(game.legal(state, actions)):
        after, reward = game.play(state, actions[i])
        solved, q = _known_q(game, context, after, mover, reward, depth)
        if solved:
            best = max(best, q)
        else:
            actions[count] = actions[i]
            count += 1
    return count, best


@kernel
def _root_move(
    game: Game, values: QFunction, context: AlphaBetaContext, state: State, action: int, depth: int, floor: float
) -> float:
    """A known loss is searched too, so that the later of two losses is preferred."""
    after, reward = game.play(state, action)
    mover = context.duel.turns.mover(game, state, depth)
    q = _known_q(game, context, after, mover, reward, depth)[1]
    if game.over(after):
        return q
    factor = context.duel.factor(game, after, mover, depth)
    low, high = window(floor, np.inf, reward, factor)
    return reward + factor * _alpha_beta(game, values, context, after, depth - 1, low, high)


@kernel
def _alpha_beta(
    game: Game, values: QFunction, context: AlphaBetaContext, state: State, depth: int, low: float, high: float
) -> float:
    """The value of an open position to its mover if it is between `low` and `high`; otherwise a bound beyond them."""
    values, context = borrowed((values, context))
    if not context.budget.visit():
        return 0.0
    key = game.key(state)
    known = context.probe(key, depth)
    if known["low"] >= high or known["low"] == known["high"]:
        return known["low"]
    if known["high"] <= low:
        return known["high"]

    actions, priorities = context.actions[depth], context.priorities[depth]
    mover = context.duel.turns.mover(game, state, depth)  # Where turns alternate, only the ply's parity matters.
    count, best = _unsolved_moves(game, context, state, mover, depth)
    for i in range(count if best < high else 0):
        if depth >= _ORDERED_BY_TABLE and count > 1:
            priorities[i] = context.q(game, values, state, actions[i], mover)
        else:
            priorities[i] = context.killers.priority(mover, actions[i])
    for tried in range(count if best < high else 0):
        pick = 0
        for i in range(count):
            pick = i if priorities[i] > priorities[pick] else pick
        priorities[pick], action, floor = -np.inf, actions[pick], max(low, best)
        if depth == 1:
            q = context.q(game, values, state, action, mover)
        else:  # A later move gets a null window first, and the full window only if it turns out better.
            after, reward = game.play(state, action)
            factor = context.duel.factor(game, after, mover, depth)
            ceiling = min(high, floor + SOONER / 4 * (1 + abs(floor) + abs(reward))) if tried else high
            while True:
                below, above = window(floor, ceiling, reward, factor)
                q = reward + factor * _alpha_beta(game, values, context, after, depth - 1, below, above)
                if not ceiling <= q < high:
                    break
                ceiling = high
        best = max(best, q)
        if best >= high:
            context.killers.note_cutoff(mover, action)
            break

    if context.budget.stopped():
        return 0.0
    known = context.probe(key, depth)
    if best > low:
        known["low"] = best
    if best < high:
        known["high"] = best
    return best
