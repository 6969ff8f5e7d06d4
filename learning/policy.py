"""Choosing a move without search: at random, by the game's heuristic, or by a table."""

from typing import NamedTuple

import numpy as np

from qarena.core.jit.decorators import compiled, inline, kernel
from qarena.core.random import Random
from qarena.games.contract import Game, State
from qarena.games.rules import Rules
from qarena.learning.algorithm import QFunction

RANDOM, HEURISTIC, TABLE, BARE, LEVEL = range(5)
"""`TABLE` takes a win at once and avoids a loss at once, whatever its table says. `BARE` is the table alone. `LEVEL` is
`TABLE`, but takes a win at once at any temperature."""
SOONER = 1e-9
"""This is added to an outcome for each ply by which it comes sooner, so that a win now beats a later one."""
_DECISIVE = 1e12


@compiled
class HeuristicQ(NamedTuple):
    """The `QFunction` of a player without a table."""

    sign: float
    """What a point to the next mover is worth to this one: 1 for one player, -1 for two."""

    def q(self, game: Game, state: State, action: int, after: State, reward: float) -> float:
        solved, value = game.known_value(after)
        return reward + self.sign * (value if solved else game.heuristic_value(after))


@compiled
class Policy(NamedTuple):
    """A player that kernels can call. Make one with `policy`."""

    kind: int
    values: QFunction
    two_players: bool
    chance: bool
    actions: np.ndarray
    scores: np.ndarray
    replies: np.ndarray
    temperature: float

    def rate(self, game: Game, state: State) -> int:
        """Fills `actions` and their `scores`, and returns how many there are."""
        count = game.legal(state, self.actions)
        for i in range(count if self.kind != RANDOM else 0):
            action = self.actions[i]
            after, reward = game.play(state, action)
            ends, outcome = self.immediate_outcome(game, after, reward)
            if self.kind == HEURISTIC:
                bonus = _DECISIVE * outcome if ends and self.two_players else 0.0
                self.scores[i] = game.move_heuristic(state, action) + bonus
            else:
                overruled = ends and self.kind != BARE
                self.scores[i] = outcome if overruled else self.values.q(game, state, action, after, reward)
        return count

    def choose(self, game: Game, state: State, random: Random) -> int:
        """The best move of a game that is not over, with ties broken at random."""
        return self.best(self.rate(game, state), random)

    def best(self, count: int, random: Random) -> int:
        return self.actions[random.below(count) if self.kind == RANDOM else best_of(self.scores, count, random)]

    def draw(self, game: Game, state: State, count: int, random: Random) -> int:
        """One of the `count` moves just rated, drawn at the policy's temperature."""
        best = best_of(self.scores, count, random)
        for i in range(count if self.kind == LEVEL else 0):
            after, reward = game.play(state, self.actions[i])
            if game.over(after) and (reward > 0 if self.two_players else i == best):
                return self.actions[i]
        return self.actions[softmax_draw(self.scores, count, self.temperature, random)]

    def immediate_outcome(self, game: Game, after: State, reward: float) -> tuple[bool, float]:
        """Whether a move wins at once or lets the game be lost at once, and what it is then worth."""
        if self.two_players and game.over(after):
            return reward != 0, reward + np.sign(reward) * 2 * SOONER
        if self.two_players and not self.chance:
            for i in range(game.legal(after, self.replies)):
                following, gain = game.play(after, self.replies[i])
                if gain > 0 and game.over(following):
                    return True, reward - gain - SOONER
        if self.chance and not self.two_players:
            number, outcomes = 0, game.outcomes(after)
            while number < outcomes and game.over(game.outcome(after, number)[0]):
                number += 1
            return number == outcomes, float(reward)
        return False, 0.0


def policy(rules: Rules, kind: int, values: QFunction | None = None, temperature: float = 0.0) -> Policy:
    """Policies with the same type of `values` share their kernels, whatever their `kind`."""
    facts = rules.facts
    values = HeuristicQ(rules.sign) if values is None else values
    scores = np.empty(facts.actions + 1)
    actions, replies = rules.action_buffer(), rules.action_buffer()
    return Policy(kind, values, facts.players == 2, facts.chance, actions, scores, replies, float(temperature))


@kernel
def choose_move(game: Game, player: Policy, state: State, random: Random) -> int:
    count = player.rate(game, state)
    return player.draw(game, state, count, random) if player.temperature > 0 else player.best(count, random)


@inline
def best_of(scores: np.ndarray, count: int, random: Random) -> int:
    """The place of the highest of the first `count` scores, with ties broken at random."""
    best, ties = 0, 1
    for i in range(1, count):
        if scores[i] > scores[best]:
            best, ties = i, 1
        elif scores[i] == scores[best]:
            ties += 1
            if random.below(ties) == 0:
                best = i
    return best


@inline
def softmax_draw(scores: np.ndarray, count: int, temperature: float, random: Random) -> int:
    """A place among the first `count` scores, drawn with a probability in proportion to exp(score / temperature)."""
    top, total, drawn = scores[0], 0.0, 0
    for i in range(1, count):
        top = max(top, scores[i])
    for i in range(count):  # This is weighted reservoir sampling, which needs no array of the weights.
        weight = np.exp((scores[i] - top) / temperature)
        total += weight
        if random.uniform() * total < weight:
            drawn = i
    return drawn
