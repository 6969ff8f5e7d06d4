"""Random play in compiled code, and what it shows about how a game pays."""

from typing import NamedTuple

import numpy as np

from qarena.core.jit.decorators import compiled, kernel
from qarena.core.jit.intrinsics import borrowed
from qarena.core.random import Random, seeded
from qarena.core.watchdog import Watch
from qarena.games.contract import Game, State
from qarena.games.rules import Rules
from qarena.games.turns import Turns
from qarena.search.policy import SOONER

LONGEST_ROLLOUT = 10_000
PROOF_MARGIN = 1e-6
"""In a game that is won or lost, a timed search keeps the table's estimates this far from a win and from a loss. So a
proved win comes before any estimate, and a proved loss after."""
_SAMPLE_GAMES, _SAMPLE_CALLS = 200, 10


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
        if turns.players == 1:  # In a puzzle, only the known value tells a dead end from a solution.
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
    rollout = borrowed(rollout)
    for later in range(ply, ply + LONGEST_ROLLOUT):
        action = rollout.actions[rollout.random.below(game.legal(state, rollout.actions))]
        state, ended, _ = rollout.play(game, state, action, rollout.turns.mover(game, state, later))
        if ended:
            return True
    return False


def rollout_for(rules: Rules, random: Random) -> Rollout:
    return Rollout(rules.turns, random, rules.action_buffer(), np.zeros(rules.facts.players), np.zeros(2, np.int64))


class Stakes(NamedTuple):
    """How a game pays. No game declares this, so `sample_stakes` infers it from random play."""

    opposed: bool = False
    """Whether the game is for two, and what one gains the other loses."""
    even: float = 0.0
    """Half of what two opposed players get together."""
    win_or_lose: bool = False
    """Whether the game pays only at its end, from `loss` to a win of 1."""
    loss: float = -1.0

    def haste(self) -> float:
        """The share by which each move shrinks a value, so that wins are hastened and losses put off.

        It is smaller where values can be large, so that it does not show in their six decimals.
        """
        return SOONER if self.win_or_lose else SOONER / 100


def sample_stakes(rules: Rules) -> Stakes:
    if rules.facts.players == 1:
        return Stakes()
    rollout, ends = rollout_for(rules, seeded(0)), []
    with Watch(rules.facts.name, rollout.counts):
        for _ in range(_SAMPLE_GAMES):
            rollout.returns[:], state = 0, rules.start(rollout.random)
            if rules.legal(state) and play_randomly(rules.game, rollout, state, 0):
                ends.append(rollout.returns.copy())
            if rollout.counts[0] > _SAMPLE_CALLS * rules.definition.moves_per_call:
                break
    if not ends or rollout.counts[1]:
        return Stakes(opposed=rules.turns.zero_sum)
    returns, sums = np.array(ends), np.sum(ends, axis=1)
    opposed = rules.facts.players == 2 and bool(np.ptp(sums) < 1e-12)
    win_or_lose = bool(returns.max() == 1 and -1 <= returns.min() <= 0)
    return Stakes(opposed, float(sums[0]) / 2 if opposed else 0.0, win_or_lose, float(returns.min()))
