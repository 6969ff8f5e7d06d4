"""Principal variation search, for games of two players without chance."""

import numpy as np

from qarena.core.jit.decorators import inline, kernel
from qarena.core.jit.intrinsics import borrowed
from qarena.games.contract import Game, State
from qarena.learning.algorithm import QFunction
from qarena.learning.policy import SOONER
from qarena.learning.search.context import KILLER_SLOTS, SearchContext

_ORDERED_BY_TABLE = 6
"""Nearer the leaves, asking the table which move to try first costs more than it saves."""


@inline
def _known_q(game: Game, context: SearchContext, after: State, reward: float, depth: int) -> tuple[bool, float]:
    solved, value = game.known_value(after)
    q = reward + context.signed_discount * value
    return solved, q + np.sign(q) * SOONER * (2 * depth + (value == 0))


@inline
def _unsolved_moves(game: Game, context: SearchContext, state: State, depth: int) -> tuple[int, float]:
    """Lists the moves whose value the game does not know. Returns their number, and the best value among the others."""
    actions, count, best = context.actions[depth], 0, -np.inf
    for i in range(game.legal(state, actions)):
        after, reward = game.play(state, actions[i])
        solved, q = _known_q(game, context, after, reward, depth)
        if solved:
            best = max(best, q)
        else:
            actions[count] = actions[i]
            count += 1
    return count, best


@kernel
def root_move(
    game: Game, values: QFunction, context: SearchContext, after: State, reward: float, depth: int, floor: float
) -> float:
    """Values a move at the root. A known loss is searched too, so that the later of two losses is preferred."""
    if game.over(after):
        return _known_q(game, context, after, reward, depth)[1]
    return reward + context.signed_discount * _alpha_beta(
        game, values, context, after, depth - 1, -np.inf, (floor - reward) / context.signed_discount
    )


@kernel
def _alpha_beta(
    game: Game, values: QFunction, context: SearchContext, state: State, depth: int, low: float, high: float
) -> float:
    """The value of an open position to its mover if it is between `low` and `high`; otherwise a bound beyond them."""
    values, context = borrowed((values, context))
    if not context.visit():
        return 0.0
    key = game.key(state)
    known = context.probe(key, depth)
    if known["low"] >= high or known["low"] == known["high"]:
        return known["low"]
    if known["high"] <= low:
        return known["high"]

    actions, priorities = context.actions[depth], context.priorities[depth]
    count, best = _unsolved_moves(game, context, state, depth)
    for i in range(count if best < high else 0):
        if depth >= _ORDERED_BY_TABLE and count > 1:
            after, reward = game.play(state, actions[i])
            priorities[i] = context.q(game, values, state, actions[i], after, reward)
        else:
            priorities[i] = context.killers[depth & 1, actions[i] % KILLER_SLOTS]
    for tried in range(count if best < high else 0):
        pick = 0
        for i in range(count):
            pick = i if priorities[i] > priorities[pick] else pick
        priorities[pick], action, floor = -np.inf, actions[pick], max(low, best)
        after, reward = game.play(state, action)
        if depth == 1:
            q = context.q(game, values, state, action, after, reward)
        else:  # A later move gets a null window first, and the full window only if it turns out better.
            ceiling = min(high, floor + SOONER / 4 * (1 + abs(floor) + abs(reward))) if tried else high
            while True:
                window = (ceiling - reward) / context.signed_discount, (floor - reward) / context.signed_discount
                q = reward + context.signed_discount * _alpha_beta(
                    game, values, context, after, depth - 1, window[0], window[1]
                )
                if not ceiling <= q < high:
                    break
                ceiling = high
        best = max(best, q)
        if best >= high:
            context.note_cutoff(depth, action)
            break

    if context.stopped():
        return 0.0
    known = context.probe(key, depth)
    if best > low:
        known["low"] = best
    if best < high:
        known["high"] = best
    return best
