"""Reads Q-values out of an exact table in compiled code."""

from typing import NamedTuple

from qarena.core.jit.decorators import compiled
from qarena.core.random import mix
from qarena.games.contract import Game, State
from qarena.learning.tabular.table import Slots


@compiled
class ExactQ(NamedTuple):
    slots: Slots
    by_action: bool
    symmetries: int
    running_mean: bool
    """With a running mean the `value` column holds the sum of all targets, which workers can simply add."""
    initial: float
    two_players: bool
    win: float
    draw: float
    loss: float

    def key(self, game: Game, state: State, action: int, after: State) -> int:
        """The rows of one position's actions get adjacent keys, so that they share cache lines."""
        if self.by_action:
            return mix(game.key(state)) + action
        least = game.key(after)
        for symmetry in range(1, self.symmetries):
            least = min(least, game.key(game.apply_symmetry(after, symmetry)))
        return mix(least)

    def estimate(self, slot: int) -> float:
        record = self.slots.records[slot]
        return (self.initial + record["value"]) / (1 + record["visits"]) if self.running_mean else record["value"]

    def payoff(self, reward: float, over: bool) -> float:
        if not self.two_players:
            return reward
        return self.draw if over and reward == 0 else abs(reward) * (self.win if reward > 0 else self.loss)

    def value(self, game: Game, slot: int, after: State, reward: float) -> float:
        """Q, on the table's own scale, of the move whose row is in `slot`."""
        if self.by_action:
            return self.estimate(slot)
        over = game.over(after)
        return self.payoff(reward, over) + (0.0 if over else self.estimate(slot))

    def q(self, game: Game, state: State, action: int, after: State, reward: float) -> float:
        value = self.value(game, self.slots.find(self.key(game, state, action, after)), after, reward)
        return (2 * value - self.win - self.loss) / (self.win - self.loss) if self.two_players else value
