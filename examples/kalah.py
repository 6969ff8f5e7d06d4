"""Kalah with six pits of four seeds. A last seed in your store earns another turn, and one in an empty pit captures.

    qarena train examples/kalah.py:Kalah --time 2m --name kalah
    qarena tournament examples/kalah.py:Kalah kalah mcts:1000
    qarena play examples/kalah.py:Kalah human kalah

A position is the first player's six pits and store, the same for the second, and the player to move, from 0. A move is
one of the mover's pits, from 0 to 5 in the order of sowing.
"""

from typing import NamedTuple

import numpy as np

from qarena.games.kit import Facts, InputError, Random, game, mix

SEEDS, TURN = 48, 14
"""A state is an array of a position's 15 numbers. Player p's pits begin at 7 * p, and the store is at 7 * p + 6."""


@game
class Kalah(NamedTuple):
    def facts(self) -> Facts:
        return Facts("kalah", players=2, actions=6, cells=(SEEDS + 1,) * 14)

    def start(self, random: Random) -> np.ndarray:
        return np.array([4, 4, 4, 4, 4, 4, 0, 4, 4, 4, 4, 4, 4, 0, 0], np.int8)

    def current_player(self, state: np.ndarray) -> int:
        return int(state[TURN])

    def over(self, state: np.ndarray) -> bool:
        return state[:6].sum() == 0 or state[7:13].sum() == 0

    def payoff(self, state: np.ndarray, player: int) -> float:
        """Each player keeps the seeds that are left on their side."""
        return float(np.sign(state[7 * player : 7 * player + 7].sum() - SEEDS // 2))

    def legal(self, state: np.ndarray, actions: np.ndarray) -> int:
        count = 0
        for pit in range(0 if self.over(state) else 6):
            if state[7 * state[TURN] + pit]:
                actions[count] = pit
                count += 1
        return count

    def play(self, state: np.ndarray, action: int) -> tuple[np.ndarray, float]:
        after, own = state.copy(), 7 * int(state[TURN])
        pit, store = own + action, own + 6
        seeds, after[pit] = int(after[pit]), 0
        while seeds:
            pit = (pit + 1) % 14
            if pit != 13 - own:  # The other player's store is passed over.
                after[pit] += 1
                seeds -= 1
        if own <= pit < store and after[pit] == 1 and after[12 - pit]:
            after[store] += 1 + after[12 - pit]
            after[pit] = after[12 - pit] = 0
        if pit != store:
            after[TURN] = 1 - after[TURN]
        return after, 0.0

    def key(self, state: np.ndarray) -> int:
        key = 0
        for number in state:
            key = mix(key ^ int(number))
        return key

    def cell(self, state: np.ndarray, number: int) -> int:
        return int(state[number])

    def parse(self, text: str) -> np.ndarray:
        *pits, turn = map(int, text.split(","))
        if len(pits) != 14 or min(pits) < 0 or sum(pits) != SEEDS or turn not in (0, 1):
            raise InputError(f"write 14 numbers that add up to {SEEDS}, and then 0 or 1 for the mover")
        return np.array([*pits, turn], np.int8)

    def show(self, state: np.ndarray) -> str:
        return ",".join(map(str, state))

    def grid(self, state: np.ndarray) -> list[list[str]]:
        return [[*map(str, state[13:6:-1]), ""], ["", *map(str, state[:7])]]
