"""An n-tuple network in which each player has weights of their own, for each player who may be to move.

A weight's copies for the players lie side by side, so learning all of them fetches no more cache lines than one.
"""

from typing import NamedTuple

import numpy as np

from qarena.core.jit.decorators import compiled
from qarena.core.jit.simd import load_vector, store_vector
from qarena.core.memory import reserve
from qarena.games.contract import Game, State
from qarena.learning.ntuple.network import Network, TupleLayout


@compiled
class SeatNetwork(NamedTuple):
    net: Network
    """It locates the first player's weights with the first player to move."""
    turn_offsets: np.ndarray
    seat_offsets: np.ndarray
    """For each player, the vector that leads from the first player's look-ups to that player's."""
    rows: np.ndarray

    def locate(self, game: Game, after: State) -> np.ndarray:
        """The first player's look-ups. Before chance has acted, a game may name anybody or nobody as the mover."""
        turn = min(max(self.net.turns.mover(game, after, 0), 0), self.net.turns.players - 1)
        return self.net.locate(game, after) + load_vector(self.turn_offsets, turn * self.net.width(), self.net.blocks)

    def total(self, rows: np.ndarray, first: int, player: int) -> float:
        """The sum of a player's weights, from the first player's look-ups. It leaves that player's in `self.rows`."""
        net = self.net
        offsets = load_vector(self.seat_offsets, player * net.width(), net.blocks)
        store_vector(self.rows, 0, load_vector(rows, first, net.blocks) + offsets)
        return net.total(self.rows, 0)

    def known_q(self, game: Game, after: State, reward: float, mover: int, player: int) -> tuple[bool, float]:
        """Whether the game knows what a move is worth to `player`, and that or else just the player's reward."""
        solved, value = self.net.turns.known_value(game, after, mover, player, self.net.discount)
        return solved, self.net.turns.reward_to(player, mover, reward) + value

    def q_for(self, game: Game, state: State, action: int, after: State, reward: float, player: int) -> float:
        solved, q = self.known_q(game, after, reward, self.net.turns.mover(game, state, 0), player)
        if solved:
            return q
        store_vector(self.rows, 0, self.locate(game, after))
        return q + self.net.activation(self.total(self.rows, 0, player))

    def q(self, game: Game, state: State, action: int, after: State, reward: float) -> float:
        return self.q_for(game, state, action, after, reward, self.net.turns.mover(game, state, 0))


def seat_network(layout: TupleLayout, net: Network) -> SeatNetwork:
    stride, in_use = len(net.weights) // (layout.rows + 1), np.arange(layout.width) < layout.lookups
    offsets = np.outer(np.arange(net.turns.players) * stride, in_use).astype(np.int32).ravel()
    rows = reserve(layout.width, np.int32, huge_pages=False)
    return SeatNetwork(net, offsets * np.int32(layout.turn_stride), offsets, rows)
