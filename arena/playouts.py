"""Plays one game to its end: in compiled code where no player searches."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from qarena.core.intrinsics import borrowed
from qarena.core.jit import kernel
from qarena.core.random import Random
from qarena.games.contract import Game, State
from qarena.games.rules import Rules
from qarena.learning.agent import Agent
from qarena.learning.policy import TABLE, Policy, policy

MAX_MOVES = 100_000

Chooser = Policy | Callable[[State], int]


class Playout(NamedTuple):
    actions: np.ndarray
    score: float
    """The rewards of the player who moved first, less those of the other."""
    end: State


def chooser(agent: Agent, depth: int) -> Chooser:
    if depth == 1:
        return policy(agent.rules, TABLE, agent.values.estimator())

    def search(state: State) -> int:
        actions, scores = agent.rate(state, depth, only_best=True)
        return actions[scores.index(max(scores))]

    return search


def play_out(
    rules: Rules, seats: Sequence[Chooser], state: State, chance: Random, ties: Random, max_moves: int = MAX_MOVES
) -> Playout:
    """`chance` serves the game and `ties` the players, so that one's draws do not shift the other's."""
    first, second, actions = seats[0], seats[-1], np.empty(max_moves, np.int64)
    if isinstance(first, Policy) and isinstance(second, Policy):
        moves, score, state = _play_out(rules.game, first, second, state, rules.sign, chance, ties, actions)
        return Playout(actions[:moves].copy(), score, state)
    moves, score = 0, 0.0
    while moves < max_moves and rules.legal(state):
        seat = second if moves % 2 else first
        action = _choose(rules.game, seat, state, ties) if isinstance(seat, Policy) else seat(state)
        after, reward = rules.play(state, action)
        score += reward * rules.sign**moves
        state = rules.roll(after, chance) if rules.legal(after) else after
        actions[moves] = action
        moves += 1
    return Playout(actions[:moves].copy(), score, state)


@kernel
def _choose(game: Game, player: Policy, state: State, ties: Random) -> int:
    return player.choose(game, state, ties)


@kernel
def _play_out(
    game: Game,
    first: Policy,
    second: Policy,
    state: State,
    sign: float,
    chance: Random,
    ties: Random,
    actions: np.ndarray,
) -> tuple[int, float, State]:
    first, second, chance, ties = borrowed((first, second, chance, ties))
    moves, score = 0, 0.0
    while moves < len(actions) and not game.over(state):
        actions[moves] = _choose(game, second, state, ties) if moves % 2 else _choose(game, first, state, ties)
        after, reward = game.play(state, actions[moves])
        score += reward * sign if moves % 2 else reward
        state = after if game.over(after) else game.roll(after, chance)
        moves += 1
    return moves, score, state
