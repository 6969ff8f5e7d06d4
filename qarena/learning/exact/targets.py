"""Rates the moves of a position, and works out a move's TD targets by the rules.

Each player's value of a move learns from the reply that is best for whoever makes it (max^n).
"""

from typing import NamedTuple

import numpy as np

from qarena.core.jit.decorators import compiled, inline
from qarena.games.contract import Game, State
from qarena.learning.exact.q_function import ExactQ
from qarena.tables.exact import EMPTY

TIE = 1e-9
"""Moves this close are equal. Merging rounds leaves rounding errors, which must not decide what the others get."""


@compiled
class Targets(NamedTuple):
    table: ExactQ
    discount: float
    actions: np.ndarray
    scores: np.ndarray
    by_seat: np.ndarray
    """The TD target of each of a move's rows."""

    def rate(self, game: Game, state: State) -> tuple[int, bool]:
        """Fills in the legal actions and the mover's Q of each. Returns their number, and whether any had a row."""
        table = self.table
        count, mover, seen = game.legal(state, self.actions), table.turns.mover(game, state, 0), False
        for i in range(count):
            after, reward = (state, 0.0) if table.by_action else game.play(state, self.actions[i])
            slot = table.slot(table.key(game, state, self.actions[i], after), mover)
            self.scores[i] = table.value(game, slot, after, reward, mover, mover)
            seen |= table.slots.records[slot]["mark"] != EMPTY
        return count, seen

    def greedy(self, game: Game, state: State) -> int:
        """Equal moves may pay the others differently, so ties must always fall one way, or values would never settle.

        They fall to the first move. Symmetric positions list their moves in different orders, so there keys decide.
        """
        actions, best = self.actions, 0
        for i in range(1, self.rate(game, state)[0]):
            lead = self.scores[i] - self.scores[best]
            if self.table.symmetries > 1 and abs(lead) <= TIE:
                best = i if self.key(game, state, actions[i]) < self.key(game, state, actions[best]) else best
            elif lead > TIE:
                best = i
        return actions[best]

    def key(self, game: Game, state: State, action: int) -> int:
        return self.table.key(game, state, action, game.play(state, action)[0])

    def fill(self, game: Game, state: State, action: int, outcomes: int, came: State, given: bool, reply: int) -> None:
        """Fills `by_seat` with the mean over a move's `outcomes` or, if those are 0, from the one that `came`.

        The reply to each outcome is `reply` if that is `given`, and else the greedy one.
        """
        table, turns = self.table, self.table.turns
        mover, (after, reward) = turns.mover(game, state, 0), game.play(state, action)
        for seat in range(table.seats()):  # Q(s, a) includes the move's reward, and an afterstate's value does not.
            self.by_seat[seat] = turns.reward_to(seat if table.per_seat else mover, mover, reward) * table.by_action
        for number in range(max(outcomes, 1)):
            following, probability = outcome(game, after, number) if outcomes else (came, 1.0)
            if game.over(following):
                for seat in range(table.seats()):
                    self.by_seat[seat] += probability * turns.payoff(game, following, seat)
                continue
            answer = reply if given else self.greedy(game, following)
            later, gain = game.play(following, answer)
            key, replier = table.key(game, following, answer, later), turns.mover(game, following, mover + 1)
            for seat in range(table.seats()):
                player = seat if table.per_seat else mover
                q = table.value(game, table.slot(key, player), later, gain, replier, player)
                self.by_seat[seat] += probability * self.discount * table.sign(game, after, mover, player) * q


@inline
def outcome(game: Game, after: State, number: int) -> tuple[State, float]:
    """Chance does not act once the game is over."""
    return (after, 1.0) if game.over(after) else game.outcome(after, number)
