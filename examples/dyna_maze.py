"""The maze of Sutton and Barto's example 8.1: get from S to G. Only the last step pays, so train with a discount.

    . . . . . . . # G
    . . # . . . . # .
    S . # . . . . # .
    . . # . . . . . .
    . . . . . # . . .
    . . . . . . . . .

The more Dyna-Q plans, the sooner its episodes come down to the 14 moves of the shortest path:

    qarena sweep examples/dyna_maze.py:DynaMaze --set algorithm=dyna_q --set discount=0.95 \\
        --vary planning_steps=0,5,50 --episodes 20 --seeds 10 --measure episode_length --in-process

A position is the row and the column, from the top left: the start is `2,0`.
"""

from qarena.games.kit import Facts, InputError, Random, game

MAZE = (".......#G", "..#....#.", "S.#....#.", "..#......", ".....#...", ".........")
OPEN = {(row, column) for row, line in enumerate(MAZE) for column, mark in enumerate(line) if mark != "#"}
START, GOAL = (2, 0), (0, 8)
MOVES = {"up": (-1, 0), "right": (0, 1), "down": (1, 0), "left": (0, -1)}

Cell = tuple[int, int]


@game(compiled=False)
class DynaMaze:
    def facts(self) -> Facts:
        return Facts("maze", players=1, actions=4)

    def start(self, random: Random) -> Cell:
        return START

    def legal(self, state: Cell) -> list[str]:
        return [] if state == GOAL else list(MOVES)

    def play(self, state: Cell, move: str) -> tuple[Cell, float]:
        """A move into a wall or off the edge goes nowhere."""
        after = state[0] + MOVES[move][0], state[1] + MOVES[move][1]
        return (after, float(after == GOAL)) if after in OPEN else (state, 0.0)

    def parse(self, text: str) -> Cell:
        row, column = map(int, text.split(","))
        if (row, column) not in OPEN:
            raise InputError("write the row and the column of a cell that is not a wall, like 2,0")
        return row, column

    def show(self, state: Cell) -> str:
        return f"{state[0]},{state[1]}"

    def grid(self, state: Cell) -> list[list[str]]:
        rows = [[mark.strip(".") for mark in line] for line in MAZE]
        rows[state[0]][state[1]] = "@"
        return rows
