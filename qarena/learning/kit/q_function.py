"""Reads the values of moves out of a kit algorithm's table. It runs none of the algorithm's code."""

from typing import NamedTuple

from qarena.core.jit.decorators import compiled, inline
from qarena.core.random import mix
from qarena.games.contract import Game, State
from qarena.games.turns import Turns
from qarena.learning.kit.columns import Storage


@inline
def row_origin(position_key: int, seats_on: int) -> int:
    """A position's rows are this plus each action, so that they share cache lines.

    They hold the values to the player who sits `seats_on` places after the mover.
    """
    origin = mix(position_key)
    return mix(origin + seats_on) if seats_on else origin


@compiled
class KitQ(NamedTuple):
    storage: Storage
    turns: Turns
    columns: tuple[tuple[int, int, float], ...]
    """For each column that players go by: its place, the place of its count or else 0, and its initial value."""

    def value(self, slot: int) -> float:
        total = 0.0
        for place, count_place, initial in self.columns:
            number = self.storage.numbers[slot, place]
            if count_place:
                count = self.storage.numbers[slot, count_place]
                number = number / count if count else initial
            total += number
        return total / len(self.columns)

    def q(self, game: Game, state: State, action: int, after: State, reward: float) -> float:
        return self.value(self.storage.find(row_origin(game.key(state), 0) + action))

    def q_for(self, game: Game, state: State, action: int, after: State, reward: float, player: int) -> float:
        mover = self.turns.mover(game, state, 0)
        if self.turns.zero_sum:
            return self.turns.reward_to(player, mover, self.q(game, state, action, after, reward))
        origin = row_origin(game.key(state), (player - mover) % self.turns.players)
        return self.value(self.storage.find(origin + action))
