"""Nim with six heaps of up to 11 sticks. Its 3 million positions are too many to settle in a short run."""

from typing import NamedTuple

import numpy as np

from qarena.games.kit import Facts, InputError, Random, game

HEAPS, STICKS = 6, 11


@game
class LargeNim(NamedTuple):
    """A state is one integer with four bits for each heap. A game starts from any position, and a move takes 1 to 3."""

    def facts(self) -> Facts:
        return Facts("large-nim", players=2, actions=3 * HEAPS)

    def start(self, random: Random) -> int:
        state = 1 + random.below(STICKS)
        for _ in range(1, HEAPS):
            state = state << 4 | random.below(STICKS + 1)
        return state

    def over(self, state: int) -> bool:
        return state == 0

    def legal(self, state: int, actions: np.ndarray) -> int:
        count = 0
        for heap in range(HEAPS):
            for taken in range(1, min(state >> 4 * heap & 15, 3) + 1):
                actions[count] = taken << 4 * heap
                count += 1
        return count

    def play(self, state: int, action: int) -> tuple[int, float]:
        return state - action, 1.0 if state == action else 0.0

    def key(self, state: int) -> int:
        return state

    def parse(self, text: str) -> int:
        if len(text) != HEAPS:
            raise InputError(f"write {HEAPS} hexadecimal digits")
        return int(text, 16)

    def show(self, state: int) -> str:
        return f"{state:0{HEAPS}x}"
