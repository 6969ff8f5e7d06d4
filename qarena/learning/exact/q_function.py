"""Reads Q-values out of an exact table in compiled code."""

from typing import NamedTuple

from qarena.core.jit.decorators import compiled
from qarena.core.random import mix
from qarena.games.contract import Game, State
from qarena.games.turns import Turns
from qarena.tables.exact import Slots


@compiled
class ExactQ(NamedTuple):
    slots: Slots
    by_action: bool
    symmetries: int
    running_mean: bool
    """With a running mean the `value` column holds the sum of all targets, which workers can simply add."""
    initial: float
    turns: Turns
    two_players: bool
    """Whether two players alternate. Only then do `win`, `draw` and `loss` count."""
    win: float
    draw: float
    loss: float

    def seats(self) -> int:
        """How many rows a move has: one for each player or, where they alternate, just the mover's."""
        return self.turns.players if self.turns.any_order() else 1

    def mover(self, game: Game, state: State) -> int:
        """Which of a move's rows is the mover's."""
        return self.turns.mover(game, state, 0)

    def key(self, game: Game, state: State, action: int, after: State) -> int:
        """A move's first row. Those of further seats and actions get adjacent keys, so that they share cache lines."""
        if self.by_action:
            return mix(game.key(state)) + action * self.seats()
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

    def value_for(self, game: Game, slot: int, after: State, reward: float, mover: int, player: int) -> float:
        """What a move is worth to `player`, whose row for it is in `slot`."""
        if self.by_action:
            return self.estimate(slot)
        future = self.turns.payoff(game, after, player) if game.over(after) else self.estimate(slot)
        return self.turns.reward_to(player, mover, reward) + future

    def q_for(self, game: Game, state: State, action: int, after: State, reward: float, player: int) -> float:
        slot = self.slots.find(self.key(game, state, action, after) + player)
        return self.value_for(game, slot, after, reward, self.mover(game, state), player)

    def q(self, game: Game, state: State, action: int, after: State, reward: float) -> float:
        if self.turns.any_order():
            return self.q_for(game, state, action, after, reward, self.mover(game, state))
        value = self.value(game, self.slots.find(self.key(game, state, action, after)), after, reward)
        return (2 * value - self.win - self.loss) / (self.win - self.loss) if self.two_players else value
