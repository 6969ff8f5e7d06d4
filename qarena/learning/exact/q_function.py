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
    per_seat: bool
    win: float
    draw: float
    loss: float
    """These three count only in a zero-sum game."""

    def seats(self) -> int:
        """How many rows a move has."""
        return self.turns.players if self.per_seat else 1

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
        if not self.turns.zero_sum:
            return reward
        return self.draw if over and reward == 0 else abs(reward) * (self.win if reward > 0 else self.loss)

    def slot(self, key: int, player: int) -> int:
        """Where the row that speaks for `player` is, given a move's key."""
        return self.slots.find(key + player if self.per_seat else key)

    def sign(self, game: Game, after: State, mover: int, player: int) -> float:
        """What a point in that row is worth to `player`."""
        if self.per_seat:
            return 1.0
        side = 1.0 if self.by_action else self.turns.side(game, after, mover)
        return side if player == mover else -side

    def value(self, game: Game, slot: int, after: State, reward: float, mover: int, player: int) -> float:
        """What a move is worth to `player`, whose row for it is in `slot`, on the table's own scale."""
        if self.by_action:
            return self.sign(game, after, mover, player) * self.estimate(slot)
        reward = self.turns.reward_to(player, mover, reward)
        if game.over(after):
            return self.payoff(reward, True) + self.turns.payoff(game, after, player)
        return self.payoff(reward, False) + self.sign(game, after, mover, player) * self.estimate(slot)

    def q_for(self, game: Game, state: State, action: int, after: State, reward: float, player: int) -> float:
        slot = self.slot(self.key(game, state, action, after), player)
        value = self.value(game, slot, after, reward, self.turns.mover(game, state, 0), player)
        return (2 * value - self.win - self.loss) / (self.win - self.loss) if self.turns.zero_sum else value

    def q(self, game: Game, state: State, action: int, after: State, reward: float) -> float:
        return self.q_for(game, state, action, after, reward, self.turns.mover(game, state, 0))
