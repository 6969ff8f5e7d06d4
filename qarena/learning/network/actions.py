"""Values moves without trying them: each action has a row of its own, which is added to the sums of the position.

It reads one position a move, so it suits rules that are slow or can only be stepped. Its values include the reward.
"""

from typing import Any

import numpy as np

from qarena.core.jit.decorators import compiled
from qarena.games.contract import Game, State
from qarena.learning.network.form import Form
from qarena.learning.network.layer import END


@compiled
class ActionNetwork(Form):
    def read(self, game: Game, state: State, mover: int) -> None:
        self.inputs.read(game, state, self.rows)

    def q_for(self, game: Game, state: State, action: int, after: State, reward: float, player: int) -> float:
        mover = self.turns.mover(game, state, 0)
        self.read(game, state, mover)
        return self.value(self.accumulate(mover)[0], action, self.seat(player, mover))

    def value(self, head: int, action: int, seat: int) -> float:
        """The position must have been accumulated."""
        self.list_action(0, head, action, seat)
        self.value_changes(1)
        return self.outputs[0]

    def list_action(self, at: int, head: int, action: int, seat: int) -> None:
        """Nothing is ever removed, so those lists stay empty."""
        self.added[2 * at], self.added[2 * at + 1], self.heads[at] = self.action_row(head, action), END, head + seat

    def action_row(self, head: int, action: int) -> int:
        turn = (head - self.first_head) // self.turns.players
        return self.first_action + turn * self.action_rows + action % self.action_rows

    def rate(self, game: Game, state: State, mover: int) -> int:
        count = game.legal(state, self.actions)
        self.read(game, state, mover)
        self.seen[0] = head = self.accumulate(mover)[0]
        for i in range(count):
            self.list_action(i, head, self.actions[i], 0)
        self.value_changes(count)
        for i in range(count):
            self.scores[i] = self.outputs[i]
        return count

    def follow(self, game: Game, state: State, option: int) -> tuple[State, float, int]:
        after, reward = game.play(state, self.actions[option])
        return after, 1.0 * reward, 1

    def value_option(self, game: Game, state: State, option: int, mover: int, returns: np.ndarray) -> None:
        for player in range(self.turns.players):
            returns[player] = self.value(self.seen[0], self.actions[option], self.seat(player, mover))

    def describe(self, option: int, mover: int, sample: Any, filled: np.ndarray) -> None:
        self.fill_sample(sample, filled, self.rows, mover, self.action_row(self.seen[0], self.actions[option]))


@compiled
class ViewNetwork(ActionNetwork):
    """For a game with hidden cards. It reads nothing but the mover's view."""

    def read(self, game: Game, state: State, mover: int) -> None:
        self.inputs.read_view(game, state, mover, self.rows)

    def knows_for(self, player: int, mover: int) -> bool:
        return player == mover
