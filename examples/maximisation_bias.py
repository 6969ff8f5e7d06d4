"""The problem of Sutton and Barto's example 6.7, in which Q-learning prefers a move that loses.

From A, `right` ends the episode with nothing, and `left` leads to B. There, each of many bets ends it with a reward of
mean -0.1 and variance 1. So `left` is worth -0.1, but the best of the bets' estimates is nearly always above 0.

    qarena train examples/maximisation_bias.py:MaximisationBias --set algorithm=double_q --episodes 300

A position is `A` or `B`. The book's rewards are normal. Here chance must list its outcomes, so they are binomial.
"""

import math
from typing import NamedTuple

import numpy as np

from qarena.games.kit import Facts, InputError, Random, game

A, B, BET, END = range(4)
"""A state from END on is finished: END itself pays nothing, and END + 1 + k is a bet that got k heads."""
COINS = 16
CHANCES = tuple(math.comb(COINS, heads) / 2**COINS for heads in range(COINS + 1))


@game
class MaximisationBias(NamedTuple):
    bets: int = 10

    def facts(self) -> Facts:
        return Facts("bias", players=1, actions=max(2, self.bets), chance=True)

    def start(self, random: Random) -> int:
        return A

    def over(self, state: int) -> bool:
        return state >= END

    def legal(self, state: int, actions: np.ndarray) -> int:
        count = 0 if state >= END else 2 if state == A else self.bets
        for action in range(count):
            actions[action] = action
        return count

    def play(self, state: int, action: int) -> tuple[int, float]:
        return BET if state != A else END if action else B, 0.0

    def outcomes(self, after: int) -> int:
        return COINS + 1 if after == BET else 1

    def outcome(self, after: int, number: int) -> tuple[int, float]:
        return (END + 1 + number, CHANCES[number]) if after == BET else (after, 1.0)

    def payoff(self, state: int, player: int) -> float:
        heads = state - END - 1
        return 0.0 if state == END else -0.1 + (2 * heads - COINS) / math.sqrt(COINS)

    def key(self, state: int) -> int:
        return state

    def name_action(self, state: int, action: int) -> str:
        return ("left", "right")[action] if state == A else f"bet{action}"

    def parse(self, text: str) -> int:
        names = [self.show(state) for state in range(END + COINS + 2)]
        if text not in names:
            raise InputError("write A or B")
        return names.index(text)

    def show(self, state: int) -> str:
        return ("A", "B", "bet", "end")[state] if state <= END else f"heads{state - END - 1}"
