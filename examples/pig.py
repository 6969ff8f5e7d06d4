"""Pig: roll a die as often as you dare, and hold to bank the sum. A 1 loses the sum and the turn. First to 100 wins.

    qarena train examples/pig.py:Pig --time 2m --name pig
    qarena query pig pig 40,55,18,0
    qarena play examples/pig.py:Pig human pig

A position is both scores, the sum of this turn, and the player to move, from 0.
"""

from typing import NamedTuple

import numpy as np

from qarena.games.kit import Facts, InputError, Random, game

State = tuple[int, int, int, int, int]
"""A position's four numbers, and then 1 while the die is in the air."""

HOLD, ROLL = 0, 1


@game
class Pig(NamedTuple):
    goal: int = 100

    def facts(self) -> Facts:
        return Facts("pig", players=2, actions=2, chance=True)

    def start(self, random: Random) -> State:
        return 0, 0, 0, 0, 0

    def current_player(self, state: State) -> int:
        return state[3]

    def over(self, state: State) -> bool:
        return state[state[3]] + state[2] >= self.goal

    def payoff(self, state: State, player: int) -> float:
        return 1.0 if player == state[3] else -1.0

    def legal(self, state: State, actions: np.ndarray) -> int:
        actions[0], actions[1] = ROLL, HOLD
        return 0 if self.over(state) else 2 if state[2] else 1

    def play(self, state: State, action: int) -> tuple[State, float]:
        first, second, total, turn, _ = state
        if action == ROLL:
            return (first, second, total, turn, 1), 0.0
        return (first, second + total, 0, 0, 0) if turn else (first + total, second, 0, 1, 0), 0.0

    def outcomes(self, after: State) -> int:
        return 6 if after[4] else 1

    def outcome(self, after: State, number: int) -> tuple[State, float]:
        first, second, total, turn, rolling = after
        if not rolling:
            return after, 1.0
        return (first, second, total + number + 1, turn, 0) if number else (first, second, 0, 1 - turn, 0), 1 / 6

    def key(self, state: State) -> int:
        first, second, total, turn, rolling = state
        return first << 42 | second << 22 | total << 2 | turn << 1 | rolling

    def name_action(self, state: State, action: int) -> str:
        return "roll" if action == ROLL else "hold"

    def parse(self, text: str) -> State:
        first, second, total, turn = map(int, text.removesuffix("?").split(","))
        if not (0 <= first < self.goal and 0 <= second < self.goal and 0 <= total < self.goal + 6 and turn in (0, 1)):
            raise InputError(f"write two scores below {self.goal}, the sum of this turn, and 0 or 1 for the mover")
        return first, second, total, turn, int(text.endswith("?"))

    def show(self, state: State) -> str:
        return ",".join(map(str, state[:4])) + "?" * state[4]
