"""Looks for a position in which a game's rules hang, crash or raise, by random play.

The kernels that train and evaluate do not record where they are, since that would slow them.
"""

import time
from contextlib import suppress
from itertools import count

import numpy as np

from qarena.core.jit.decorators import kernel
from qarena.core.random import Random, seeded
from qarena.core.threads import run_watched
from qarena.core.watchdog import Watch, Watchdog, stall_limit
from qarena.games import registry
from qarena.games.contract import Game, State
from qarena.games.plain.methods import names_position
from qarena.games.rules import Rules

_SEARCH_SECONDS, _STALL_SECONDS = 3.0, 1.5
_MOST_MOVES = 10_000
_SEED, _MOVES, _ACTION = range(3)
_NONE = -(2**63)


def with_position(message: str, rules: Rules) -> str:
    """Adds to the message a position in which a user's game fails, if a few seconds of play find one."""
    if registry.is_built_in(rules.game) or names_position(message):
        return message
    trail = np.full(3, _NONE)
    watchdog = Watchdog(rules.facts.name, min(stall_limit(), _STALL_SECONDS))
    with suppress(Exception):
        run_watched(lambda: _play_games(rules, trail), watchdog)
        return message
    seed, moves, action = trail.tolist()
    if moves != _NONE:
        with suppress(Exception):  # Such a game may also fail to show its position.
            return f"{message}. {run_watched(lambda: _describe(rules, seed, moves, action), watchdog)}"
    return message


def _play_games(rules: Rules, trail: np.ndarray) -> None:
    actions, began = rules.action_buffer(), None
    for seed in count():
        trail[:] = seed, _NONE, _NONE
        with Watch(rules.facts.name, trail):
            _play_randomly(rules.game, seeded(seed), _MOST_MOVES, actions, trail)
        began = began or time.monotonic()  # The first game includes compiling.
        if time.monotonic() - began > _SEARCH_SECONDS:
            return


def _describe(rules: Rules, seed: int, moves: int, action: int) -> str:
    with Watch(rules.facts.name):
        state, _ = _play_randomly(rules.game, seeded(seed), moves, rules.action_buffer(), np.zeros(3, np.int64))
        move = "" if action == _NONE else f", at the move {rules.game.name_action(state, action)}"
        return f"Random play fails too, in the position {rules.game.show(state)}{move}"


@kernel
def _play_randomly(
    game: Game, random: Random, moves: int, actions: np.ndarray, trail: np.ndarray
) -> tuple[State, float]:
    """It returns the rewards so that the compiler keeps the code that computes them."""
    state, rewards = game.start(random), 0.0
    for move in range(moves):
        trail[_MOVES], trail[_ACTION] = move, _NONE
        if game.over(state):
            break
        trail[_ACTION] = action = actions[random.below(game.legal(state, actions))]
        after, reward = game.play(state, action)
        state = after if game.over(after) else game.sample_outcome(after, random)
        rewards += reward
    return state, rewards
