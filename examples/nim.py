"""Nim: take any number of sticks from one heap. Whoever takes the last stick wins.

    qarena check-game examples/nim.py:Nim
    qarena train examples/nim.py:Nim --name nim
    qarena query nim nim 1,2,4,7

A position is the four heaps, like `1,3,5,7`. The move `b2` takes two sticks from the second heap.
"""

from typing import NamedTuple

import numpy as np

from qarena.games.kit import Facts, InputError, Random, game, inline

HEAPS = "abcd"
START = 0x7531
"""A state is one integer with four bits for each heap, the first heap lowest."""


@inline
def sticks(state: int, heap: int) -> int:
    return state >> 4 * heap & 15


@game
class Nim(NamedTuple):
    misere: bool = False
    """With `--set game.misere=true`, whoever takes the last stick loses."""

    def facts(self) -> Facts:
        return Facts("nim", players=2, actions=16)

    def start(self, random: Random) -> int:
        return START

    def over(self, state: int) -> bool:
        return state == 0

    def legal(self, state: int, actions: np.ndarray) -> int:
        count = 0
        for heap in range(4):
            for taken in range(1, sticks(state, heap) + 1):
                actions[count] = 16 * heap + taken
                count += 1
        return count

    def play(self, state: int, action: int) -> tuple[int, float]:
        heap, taken = divmod(action, 16)
        after = state - (taken << 4 * heap)
        if after:
            return after, 0.0
        return after, -1.0 if self.misere else 1.0

    def key(self, state: int) -> int:
        return state

    def name_action(self, state: int, action: int) -> str:
        heap, taken = divmod(action, 16)
        return f"{HEAPS[heap]}{taken}"

    def parse(self, text: str) -> int:
        sizes = [int(word) for word in text.replace(",", " ").split()]
        if len(sizes) != 4 or not all(0 <= size <= sticks(START, heap) for heap, size in enumerate(sizes)):
            raise InputError(f"write four heaps, of at most {self.show(START)} sticks")
        return sum(size << 4 * heap for heap, size in enumerate(sizes))

    def show(self, state: int) -> str:
        return ",".join(str(sticks(state, heap)) for heap in range(4))

    def grid(self, state: int) -> list[list[str]]:
        return [[HEAPS[heap], *("|" * (place < sticks(state, heap)) for place in range(7))] for heap in range(4)]
