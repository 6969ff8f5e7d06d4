"""The cliff walk of Sutton and Barto's example 6.6: get from S to G. A step costs 1, and a fall 100 and a return to S.

    . . . . . . . . . . . .
    . . . . . . . . . . . .
    . . . . . . . . . . . .
    S C C C C C C C C C C G

    qarena train examples/cliff_walk.py:CliffWalk --set algorithm=sarsa --episodes 5000 --name sarsa

A position is the row and the column, from the top left: the start is `3,0`.
"""

from typing import NamedTuple

import numpy as np

from qarena.games.kit import Facts, InputError, Random, game

ROWS, COLUMNS = 4, 12
START, GOAL = 36, 47
"""A state is the number of a cell, counted by rows. The cliff is the cells between these two."""
MOVES = ("up", "right", "down", "left")


@game
class CliffWalk(NamedTuple):
    def facts(self) -> Facts:
        return Facts("cliff", players=1, actions=4)

    def start(self, random: Random) -> int:
        return START

    def over(self, state: int) -> bool:
        return state == GOAL

    def legal(self, state: int, actions: np.ndarray) -> int:
        for action in range(4):
            actions[action] = action
        return 0 if state == GOAL else 4

    def play(self, state: int, action: int) -> tuple[int, float]:
        row = min(max(state // COLUMNS + (-1, 0, 1, 0)[action], 0), ROWS - 1)
        column = min(max(state % COLUMNS + (0, 1, 0, -1)[action], 0), COLUMNS - 1)
        after = row * COLUMNS + column
        return (START, -100.0) if START < after < GOAL else (after, -1.0)

    def key(self, state: int) -> int:
        return state

    def name_action(self, state: int, action: int) -> str:
        return MOVES[action]

    def parse(self, text: str) -> int:
        row, column = map(int, text.split(","))
        if not (0 <= row < ROWS and 0 <= column < COLUMNS) or START < row * COLUMNS + column < GOAL:
            raise InputError("write the row and the column of a cell that is not cliff, like 3,0")
        return row * COLUMNS + column

    def show(self, state: int) -> str:
        return f"{state // COLUMNS},{state % COLUMNS}"

    def grid(self, state: int) -> list[list[str]]:
        labels = [""] * START + ["S"] + ["C"] * (GOAL - START - 1) + ["G"]
        labels[state] = "@"
        return [labels[row * COLUMNS : (row + 1) * COLUMNS] for row in range(ROWS)]
