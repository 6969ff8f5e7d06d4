"""Random play in compiled code."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from qarena.core.jit.decorators import compiled, compiled_version, kernel, subroutine
from qarena.core.random import Random
from qarena.games.contract import Game, State
from qarena.games.plain.states import PlainState
from qarena.games.rules import Rules
from qarena.games.turns import Turns

LONGEST_ROLLOUT = 10_000


@compiled
class Rollout(NamedTuple):
    """A game in progress. Make one with `rollout_for`."""

    turns: Turns
    random: Random
    actions: np.ndarray
    returns: np.ndarray
    """What each player has been paid so far."""
    counts: np.ndarray
    """The moves made, and how many of them paid a reward without ending the game."""

    def play(self, game: Game, state: State, action: int, mover: int) -> tuple[State, bool, bool]:
        """Makes a move and chance's reply. Returns the position, whether play ends there, and whether chance chose."""
        turns, returns = self.turns, self.returns
        state, reward = game.play(state, action)
        ended, by_chance = game.over(state), False
        if turns.players == 1:  # Only the known value may tell a lone player's dead end from a good end.
            known, value = turns.known_value(game, state, 0, 0, 1.0)
            if known:
                returns[0] += reward + value
                self.counts[0] += 1
                return state, True, False
        if not ended:
            by_chance = game.outcomes(state) > 1
            state = game.sample_outcome(state, self.random)
            ended = game.over(state)
        self.counts[0] += 1
        if ended or reward != 0:
            self.counts[1] += not ended
            for player in range(turns.players):
                returns[player] += turns.reward_to(player, mover, reward)
                if ended:
                    returns[player] += turns.payoff(game, state, player)
        return state, ended, by_chance


@kernel
def play_randomly(game: Game, rollout: Rollout, state: State, ply: int) -> bool:
    """Plays on from a position that is not over. Returns whether the game ended within `LONGEST_ROLLOUT` moves."""
    for later in range(ply, ply + LONGEST_ROLLOUT):
        action = rollout.actions[rollout.random.below(game.legal(state, rollout.actions))]
        state, ended, _ = rollout.play(game, state, action, rollout.turns.mover(game, state, later))
        if ended:
            return True
    return False


_play_randomly = subroutine(play_randomly)


def roll_out(game: Game, rollout: Rollout, state: State, ply: int) -> None:
    """For kernels that need only the returns. A library's game may find those in a quicker way of its own."""
    _play_randomly(game, rollout, state, ply)


@compiled_version(roll_out)
def _compiled_roll_out(game: Any, rollout: Any, state: Any, ply: Any) -> Callable[..., None]:
    return _ask_the_library if state == PlainState._numba_type_ else roll_out


def _ask_the_library(game: Game, rollout: Rollout, state: PlainState, ply: int) -> None:
    moves = state.roll_out(rollout.random.below(2**31), LONGEST_ROLLOUT, rollout.returns)
    rollout.counts[0] += moves
    if not moves:
        _play_randomly(game, rollout, state, ply)


def rollout_for(rules: Rules, random: Random) -> Rollout:
    return Rollout(rules.turns, random, rules.action_buffer(), np.zeros(rules.facts.players), np.zeros(2, np.int64))
