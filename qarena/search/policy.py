"""Choosing a move without search: at random, by the game's heuristic, or by a table."""

from typing import NamedTuple

import numpy as np

from qarena.core.jit.decorators import compiled, inline, kernel
from qarena.core.random import Random
from qarena.games.contract import Game, State
from qarena.games.rules import Rules
from qarena.games.turns import Turns
from qarena.tables.value_table import QFunction

RANDOM, HEURISTIC, TABLE, BARE, LEVEL, LIKING = range(6)
"""The kinds of policy:

RANDOM      plays any legal move.
HEURISTIC   wins at once if it can, else avoids losing at once, and else follows the game's `move_heuristic`.
TABLE       plays by a table's values, but gives a move that wins or loses at once its true value.
BARE        plays by a table's values alone.
LEVEL       is TABLE for a level of difficulty: however high its temperature, it never misses a win at once.
LIKING      follows the game's `move_heuristic` alone.
"""
SOONER = 1e-9
"""This is added to an outcome for each ply by which it comes sooner, so that a win now beats a later one."""
MOST_SLOW_MOVES = 40
"""With more legal moves than this, rules in Python are too slow for trying every reply to every move."""
_DECISIVE = 1e12


@compiled
class HeuristicQ(NamedTuple):
    """The `QFunction` of a player without a table."""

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
    return HeuristicQ(rules.turns)


@compiled
class Policy(NamedTuple):
    """A player that kernels can call. Make one with `policy`."""

    kind: int
    values: QFunction
    turns: Turns
    chance: bool
    slow: bool
    actions: np.ndarray
    scores: np.ndarray
    replies: np.ndarray
    temperature: float

    def rate(self, game: Game, state: State) -> int:
        """Fills `actions` and their `scores`, and returns how many there are."""
        count = game.legal(state, self.actions)
        looks_at_replies = self.kind != BARE and not (self.slow and count > MOST_SLOW_MOVES)
        for i in range(count if self.kind != RANDOM else 0):
            self.scores[i] = self.score(game, state, self.actions[i], looks_at_replies)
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
        best, mover = best_of(self.scores, count, random), self.turns.mover(game, state, 0)
        for i in range(count if self.kind == LEVEL else 0):
            after, reward = game.play(state, self.actions[i])
            if game.over(after) and (
                i == best if self.turns.players == 1 else self.lead(game, mover, after, reward) > 0
            ):
                return self.actions[i]
        return self.actions[softmax_draw(self.scores, count, self.temperature, random)]

    def score(self, game: Game, state: State, action: int, looks_at_replies: bool) -> float:
        turns = self.turns
        if self.kind == LIKING or (self.kind == HEURISTIC and turns.players == 1):
            return game.move_heuristic(state, action)
        mover, (after, reward) = turns.mover(game, state, 0), game.play(state, action)
        ends = self.kind != BARE and game.over(after)
        threat = self.threat(game, after, mover) if looks_at_replies and not ends else -np.inf
        if self.kind == HEURISTIC:
            prospect = np.sign(self.lead(game, mover, after, reward)) if ends else -1.0 if threat > -np.inf else 0.0
            return game.move_heuristic(state, action) + _DECISIVE * prospect
        # A table with one value may rate a draw or a lone player's end in its own way, so those are left to it.
        if ends and (not turns.one_value or (turns.zero_sum and reward != 0)):
            outcome = self.paid(game, mover, mover, after, reward)
            return outcome + np.sign(outcome) * 2 * SOONER
        if self.kind != BARE and turns.players == 1 and turns.one_value and self.chance and _always_ends(game, after):
            return 1.0 * reward
        return min(self.values.q(game, state, action, after, reward), reward - threat - SOONER)

    def threat(self, game: Game, after: State, mover: int) -> float:
        """The most that another player who moves next can win at once, or minus infinity.

        Against a table's value, only an end counts that costs the mover just what it pays its one opponent. Otherwise
        the next player may do better by playing on, and the table is left to judge that.
        """
        turns, most = self.turns, -np.inf
        if self.chance or (turns.players != 2 and self.kind != HEURISTIC):
            return most
        rival = turns.mover(game, after, mover + 1)
        for i in range(game.legal(after, self.replies) if rival != mover else 0):
            end, reward = game.play(after, self.replies[i])
            if (reward > 0 or not turns.zero_sum) and game.over(end):
                gain, own = self.paid(game, rival, rival, end, reward), self.paid(game, mover, rival, end, reward)
                if self.lead(game, rival, end, reward) > 0 and (self.kind == HEURISTIC or own == -gain):
                    most = max(most, gain)
        return most

    def paid(self, game: Game, player: int, mover: int, end: State, reward: float) -> float:
        """What a move that ends the game pays `player`."""
        return self.turns.reward_to(player, mover, reward) + self.turns.payoff(game, end, player)

    def lead(self, game: Game, mover: int, end: State, reward: float) -> float:
        """How much more a move that ends the game pays its mover than the best paid of the others."""
        others = -np.inf
        for player in range(self.turns.players):
            if player != mover:
                others = max(others, self.paid(game, player, mover, end, reward))
        return self.paid(game, mover, mover, end, reward) - others


@inline
def _always_ends(game: Game, after: State) -> bool:
    """Whether the game is over whatever chance does."""
    number, outcomes = 0, game.outcomes(after)
    while number < outcomes and game.over(game.outcome(after, number)[0]):
        number += 1
    return number == outcomes


def policy(rules: Rules, kind: int, values: QFunction | None = None, temperature: float = 0.0) -> Policy:
    """Policies with the same type of `values` share their kernels, whatever their `kind`.

    In a game with hidden cards, the end of a move would give them away. So no kind looks for wins or threats there.
    """
    if rules.has_views and kind != RANDOM:
        kind = BARE if kind != HEURISTIC else LIKING if rules.definition.has_heuristic(rules.game) else RANDOM
    values = heuristic_q(rules) if values is None else values
    scratch = rules.action_buffer(), np.empty(rules.facts.actions + 1), rules.action_buffer()
    slow = not rules.definition.compiled
    return Policy(kind, values, rules.turns, rules.facts.chance, slow, *scratch, float(temperature))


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
