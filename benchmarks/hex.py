"""Hex on a 7x7 board, which lists its cells and their shape but no tuples. X joins top and bottom, O left and right."""

from typing import NamedTuple

import numpy as np

from qarena.games.kit import Facts, InputError, Random, count_ones, game, inline, lowest_one, mix, read_marks

Stones = tuple[int, int, int]
"""X's stones, O's, and 1 once the game is won. Cell `7 * row + column` is that bit."""

FULL, TOP = 2**49 - 1, 2**7 - 1
LEFT = sum(1 << 7 * row for row in range(7))
BOTTOM, RIGHT = TOP << 42, LEFT << 6


@inline
def group_of(stone: int, stones: int) -> int:
    group = 0
    while stone != group:
        group, leftward, rightward = stone, stone & ~LEFT, stone & ~RIGHT
        stone |= (group << 7 | group >> 7 | leftward >> 1 | leftward << 6 | rightward << 1 | rightward >> 6) & stones
    return group


@inline
def joins(stone: int, stones: int, edge: int, other_edge: int) -> int:
    group = group_of(stone, stones)
    return int(group & edge != 0 and group & other_edge != 0)


@game
class Hex(NamedTuple):
    def facts(self) -> Facts:
        return Facts("hex", players=2, actions=49, cells=(3,) * 49 + (2,), shape=(7, 7))

    def start(self, random: Random) -> Stones:
        return 0, 0, 0

    def over(self, state: Stones) -> bool:
        return state[2] == 1

    def legal(self, state: Stones, actions: np.ndarray) -> int:
        empty, count = 0 if state[2] else FULL & ~(state[0] | state[1]), 0
        while empty:
            actions[count] = lowest_one(empty)
            empty &= empty - 1
            count += 1
        return count

    def play(self, state: Stones, action: int) -> tuple[Stones, float]:
        crosses, noughts, stone = state[0], state[1], 1 << action
        if count_ones(crosses | noughts) & 1:
            after = crosses, noughts | stone, joins(stone, noughts | stone, LEFT, RIGHT)
        else:
            after = crosses | stone, noughts, joins(stone, crosses | stone, TOP, BOTTOM)
        return after, float(after[2])

    def key(self, state: Stones) -> int:
        return mix(mix(state[0]) ^ state[1])

    def cell(self, state: Stones, number: int) -> int:
        if number == 49:
            return count_ones(state[0] | state[1]) & 1
        return (state[0] >> number & 1) + 2 * (state[1] >> number & 1)

    def parse(self, text: str) -> Stones:
        marks = read_marks(text, 7, 7)
        if marks is None or marks.count(1) - marks.count(2) not in (0, 1):
            raise InputError("write 49 cells by rows, as X, O or a dot")
        crosses, noughts = (sum(1 << cell for cell, mark in enumerate(marks) if mark == side) for side in (1, 2))
        won = group_of(crosses & TOP, crosses) & BOTTOM or group_of(noughts & LEFT, noughts) & RIGHT
        return crosses, noughts, int(won != 0)

    def show(self, state: Stones) -> str:
        return "".join(".XO"[self.cell(state, number)] for number in range(49))
