"""Expectimax, for games of one player and games with chance."""

import numpy as np

from qarena.core.jit.decorators import kernel
from qarena.core.jit.intrinsics import borrowed
from qarena.games.contract import Game, State
from qarena.learning.algorithm import QFunction
from qarena.learning.search.context import SearchContext


@kernel
def expectimax(game: Game, values: QFunction, context: SearchContext, after: State, depth: int) -> float:
    """What an afterstate is worth to the player who made it, with `depth` more moves to look at."""
    values, context = borrowed((values, context))
    if not context.visit():
        return 0.0
    solved, value = game.known_value(after)
    if solved:
        return context.signed_discount * value
    key = game.key(after)
    known = context.probe(key, depth)
    if known["low"] == known["high"]:
        return known["low"]

    actions, expected = context.actions[depth], 0.0
    for number in range(game.outcomes(after)):
        state, probability = game.outcome(after, number)
        count = game.legal(state, actions)
        best = -np.inf if count else 0.0
        for i in range(count):
            following, reward = game.play(state, actions[i])
            if depth == 1:
                best = max(best, values.q(game, state, actions[i], following, reward))
            else:
                best = max(best, reward + expectimax(game, values, context, following, depth - 1))
        expected += probability * best

    if context.stopped():
        return 0.0
    known = context.probe(key, depth)
    known["low"] = known["high"] = context.signed_discount * expected
    return known["low"]
