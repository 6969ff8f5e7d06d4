"""Choosing a move without search: at random, by the game's heuristic, or by a table."""

from typing import NamedTuple

import numpy as np

from qarena.core.jit.decorators import compiled, inline, kernel
from qarena.core.jit.intrinsics import borrowed
from qarena.core.random import Random
from qarena.games.contract import Game, State
from qarena.games.rules import Rules
from qarena.games.turns import Turns
from qarena.tables.value_table import QFunction

RANDOM, HEURISTIC, TABLE, BARE, LEVEL = range(5)
"""`TABLE` takes a win at once and avoids a loss at once, whatever its table says. `BARE` is the table alone. `LEVEL` is
`TABLE`, but takes a win at once at any temperature."""
SOONER = 1e-9
"""This is added to an outcome for each ply by which it comes sooner, so that a win now beats a later one."""
_DECISIVE = 1e12


@compiled
class HeuristicQ(NamedTuple):
    """The `QFunction` of a player without a table, where players alternate. Make one with `heuristic_q`."""

    sign: float
    """What a point to the next mover is worth to this one: 1 for one player, -1 for two."""

    def q(self, game: Game, state: State, action: int, after: State, reward: float) -> float:
        solved, value = game.known_value(after)
        return reward + self.sign * (value if solved else game.heuristic_value(after))


@compiled
class AnyOrderHeuristicQ(NamedTuple):
    """The same for a game with `current_player` or `payoff`."""

    turns: Turns

    def q(self, game: Game, state: State, action: int, after: State, reward: float) -> float:
        return self.q_for(game, state, action, after, reward, self.turns.mover(game, state, 0))

    def q_for(self, game: Game, state: State, action: int, after: State, reward: float, player: int) -> float:
        mover = self.turns.mover(game, state, 0)
        solved, value = self.turns.known_value(game, after, mover, player, 1.0)
        if not solved:
            value = self.turns.heuristic_value(game, after, mover, player)
        return self.turns.reward_to(player, mover, reward) + value


def heuristic_q(rules: Rules) -> QFunction:
    return AnyOrderHeuristicQ(rules.turns) if rules.any_order else HeuristicQ(rules.sign)


@compiled
class Policy(NamedTuple):
    """A player that kernels can call. Make one with `policy`."""

    kind: int
    values: QFunction
    turns: Turns
    chance: bool
    actions: np.ndarray
    scores: np.ndarray
    replies: np.ndarray
    temperature: float

    def rate(self, game: Game, state: State) -> int:
        """Fills `actions` and their `scores`, and returns how many there are."""
        count = game.legal(state, self.actions)
        for i in range(count if self.kind != RANDOM else 0):
            self.scores[i] = self.score(game, state, self.actions[i])
        return count

    def choose(self, game: Game, state: State, random: Random) -> int:
        """The best move of a game that is not over, with ties broken at random."""
        return self.best(self.rate(game, state), random)

    def best(self, count: int, random: Random) -> int:
        return self.actions[random.below(count) if self.kind == RANDOM else best_of(self.scores, count, random)]

    def draw(self, game: Game, state: State, count: int, random: Random) -> int:
        """One of the `count` moves just rated, drawn at the policy's temperature.

        A lone player has nobody to beat, so its win at once is a best move that ends the game.
        """
        best = best_of(self.scores, count, random)
        for i in range(count if self.kind == LEVEL else 0):
            after, reward = game.play(state, self.actions[i])
            if game.over(after) and (
                i == best if self.turns.players == 1 else self.lead(game, state, after, reward) > 0
            ):
                return self.actions[i]
        return self.actions[softmax_draw(self.scores, count, self.temperature, random)]

    def lead(self, game: Game, state: State, after: State, reward: float) -> float:
        """How much more a move that ends the game pays its mover than the best paid of the others."""
        mover, others = self.turns.mover(game, state, 0), -np.inf
        for player in range(self.turns.players):
            if player != mover:
                others = max(
                    others, self.turns.reward_to(player, mover, reward) + self.turns.payoff(game, after, player)
                )
        return reward + self.turns.payoff(game, after, mover) - others

    def score(self, game: Game, state: State, action: int) -> float:
        if self.kind == HEURISTIC and self.turns.players == 1:
            return game.move_heuristic(state, action)
        after, reward = game.play(state, action)
        ends, outcome = self.immediate_outcome(game, after, reward)
        if self.kind == HEURISTIC:
            return game.move_heuristic(state, action) + (_DECISIVE * outcome if ends else 0.0)
        return outcome if ends and self.kind != BARE else self.values.q(game, state, action, after, reward)

    def immediate_outcome(self, game: Game, after: State, reward: float) -> tuple[bool, float]:
        """Whether a move wins at once or lets the game be lost at once, and what it is then worth."""
        two_players = self.turns.players == 2
        if two_players and game.over(after):
            return reward != 0, reward + np.sign(reward) * 2 * SOONER
        if two_players and not self.chance:
            for i in range(game.legal(after, self.replies)):
                following, gain = game.play(after, self.replies[i])
                if gain > 0 and game.over(following):
                    return True, reward - gain - SOONER
        if self.chance and not two_players:
            number, outcomes = 0, game.outcomes(after)
            while number < outcomes and game.over(game.outcome(after, number)[0]):
                number += 1
            return number == outcomes, 1.0 * reward
        return False, 0.0


@compiled
class AnyOrderPolicy(Policy):
    """The policy in a game with `current_player` or `payoff`. As its own class, it costs others no compiling."""

    def score(self, game: Game, state: State, action: int) -> float:
        mover, (after, reward) = self.turns.mover(game, state, 0), game.play(state, action)
        if self.kind == HEURISTIC:
            return game.move_heuristic(state, action) + _DECISIVE * self.prospect(game, state, after, reward)
        if self.kind != BARE and game.over(after):
            outcome = reward + self.turns.payoff(game, after, mover)
            return outcome + np.sign(outcome) * 2 * SOONER
        value = self.values.q(game, state, action, after, reward)
        return value if self.kind == BARE else min(value, reward - self.threat(game, after, mover) - SOONER)

    def prospect(self, game: Game, state: State, after: State, reward: float) -> float:
        """It is 1 for a move that wins at once, and -1 for one that loses or lets the next player win at once."""
        if self.turns.players == 1:
            return 0.0
        if game.over(after):
            return np.sign(self.lead(game, state, after, reward))
        for i in range(self.list_replies(game, after, self.turns.mover(game, state, 0))):
            following, gain = game.play(after, self.replies[i])
            if game.over(following) and self.lead(game, after, following, gain) > 0:
                return -1.0
        return 0.0

    def threat(self, game: Game, after: State, mover: int) -> float:
        """The most that the one opponent can win at once, or minus infinity.

        Only an end that costs the mover just what it pays the opponent counts. Where payoffs do not add up to 0, an
        opponent may do better by playing on, and the table is left to judge that.
        """
        most = -np.inf
        for i in range(self.list_replies(game, after, mover) if self.turns.players == 2 else 0):
            following, reward = game.play(after, self.replies[i])
            if game.over(following):
                gain = reward + self.turns.payoff(game, following, 1 - mover)
                own = self.turns.reward_to(mover, 1 - mover, reward) + self.turns.payoff(game, following, mover)
                if gain > 0 and own == -gain:
                    most = max(most, gain)
        return most

    def list_replies(self, game: Game, after: State, mover: int) -> int:
        """Fills `replies` with the next player's moves. There are none if chance or the mover itself comes next."""
        return 0 if self.chance or self.turns.mover(game, after, 0) == mover else game.legal(after, self.replies)


def policy(rules: Rules, kind: int, values: QFunction | None = None, temperature: float = 0.0) -> Policy:
    """Policies with the same type of `values` share their kernels, whatever their `kind`."""
    values = heuristic_q(rules) if values is None else values
    scratch = rules.action_buffer(), np.empty(rules.facts.actions + 1), rules.action_buffer()
    cls = AnyOrderPolicy if rules.any_order else Policy
    return cls(kind, values, rules.turns, rules.facts.chance, *scratch, float(temperature))


@kernel
def choose_move(game: Game, player: Policy, state: State, random: Random) -> int:
    player, random = borrowed((player, random))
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
