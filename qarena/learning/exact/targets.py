"""Max^n targets: each player's row of a move learns from the reply that is best for whoever makes it.

Where the players alternate, the mover's row stands for both.
"""

from typing import NamedTuple

import numpy as np

from qarena.core.jit.decorators import compiled
from qarena.games.contract import Game, State
from qarena.learning.exact.q_function import ExactQ
from qarena.tables.exact import EMPTY

TIE = 1e-9
"""Moves this close are equal. Merging rounds leaves rounding errors, which must not decide what the others get."""


@compiled
class Targets(NamedTuple):
    table: ExactQ
    signed_discount: float
    actions: np.ndarray
    scores: np.ndarray
    by_seat: np.ndarray
    """The TD target of each of a move's rows."""

    def rate(self, game: Game, state: State) -> tuple[int, bool]:
        """Fills in the legal actions and the mover's Q of each. Returns their number, and whether any had a row."""
        table = self.table
        count, mover, seen = game.legal(state, self.actions), table.mover(game, state), False
        for i in range(count):
            after, reward = game.play(state, self.actions[i])
            slot = table.slots.find(table.key(game, state, self.actions[i], after) + mover)
            self.scores[i] = table.value_for(game, slot, after, reward, mover, mover)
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

    def begin(self, game: Game, state: State, reward: float) -> None:
        """Q(s, a) includes the move's reward, and an afterstate's value leaves it out."""
        table = self.table
        for seat in range(table.seats()):
            self.by_seat[seat] = table.turns.reward_to(seat, table.mover(game, state), reward) * table.by_action

    def add(self, game: Game, state: State, probability: float, given: bool, action: int) -> None:
        """Adds one outcome of the move. The reply to it is `action` if that is `given`, and else the greedy one."""
        table = self.table
        if game.over(state):
            for seat in range(table.seats()):
                self.by_seat[seat] += probability * table.turns.payoff(game, state, seat)
            return
        action = action if given else self.greedy(game, state)
        after, reward = game.play(state, action)
        key, mover = table.key(game, state, action, after), table.mover(game, state)
        for seat in range(table.seats()):
            q = table.value_for(game, table.slots.find(key + seat), after, reward, mover, seat)
            self.by_seat[seat] += probability * self.signed_discount * q
