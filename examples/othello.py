"""Othello on a 6x6 board, with passes, learned by an n-tuple network.

    qarena train examples/othello.py:Othello --time 2m --name othello
    qarena play examples/othello.py:Othello human othello

A position is 36 cells by rows, then the player to move; X starts. A move is a cell from `a1`, top left, or `pass`.
"""

from typing import NamedTuple

import numpy as np

from qarena.games.kit import Facts, InputError, Random, count_ones, game, inline, lowest_one, read_marks, square_images

Board = tuple[int, int, int]
"""The mover's discs, the other player's, and 1 if O is to move. Cell `6 * row + column` is that bit."""

PASS = 36
FULL = 2**36 - 1
INNER = 0b011110_011110_011110_011110_011110_011110
LINES = ((1, INNER), (5, INNER), (6, FULL), (7, INNER))
"""A step along each line, and the cells that can be turned on it: leaving out the side columns stops it wrapping."""
IMAGES = np.array([range(36), *square_images(6)])
TUPLES = (
    (0, 1, 2, 3, 4, 5, 7, 10),  # an edge, and the cells diagonal to its corners
    (6, 7, 8, 9, 10, 11),  # the second row
    (12, 13, 14, 15, 16, 17),  # the third
    (0, 7, 14, 21, 28, 35),  # a diagonal
    (0, 1, 2, 6, 7, 8, 12, 13, 14),  # a corner
    (1, 2, 3, 4, 7, 8, 9, 10, 14, 15),  # from an edge to the centre
)


@inline
def moves(mine: int, theirs: int) -> int:
    """The empty cells at the far end of a run of their discs that starts at one of mine."""
    ends = 0
    for step, turnable in LINES:
        up = down = mine
        for _ in range(4):
            up, down = up << step & theirs & turnable, down >> step & theirs & turnable
            ends |= up << step | down >> step
    return ends & FULL & ~(mine | theirs)


@inline
def turned(mine: int, theirs: int, disc: int) -> int:
    discs = 0
    for step, turnable in LINES:
        up = down = 0
        for _ in range(4):
            up |= (up | disc) << step & theirs & turnable
            down |= (down | disc) >> step & theirs & turnable
        discs |= (up if up << step & mine else 0) | (down if down >> step & mine else 0)
    return discs


@game
class Othello(NamedTuple):
    def facts(self) -> Facts:
        return Facts(
            "othello", players=2, actions=32, symmetries=8, cells=(3,) * 36, tuples=TUPLES, cell_images=square_images(6)
        )

    def start(self, random: Random) -> Board:
        return 1 << 15 | 1 << 20, 1 << 14 | 1 << 21, 0

    def over(self, state: Board) -> bool:
        mine, theirs, _ = state
        return not moves(mine, theirs) and not moves(theirs, mine)

    def legal(self, state: Board, actions: np.ndarray) -> int:
        cells, count = moves(state[0], state[1]), 0
        if not cells and not self.over(state):
            cells = 1 << PASS
        while cells:
            actions[count] = lowest_one(cells)
            cells &= cells - 1
            count += 1
        return count

    def play(self, state: Board, action: int) -> tuple[Board, float]:
        mine, theirs, side = state
        if action != PASS:
            discs = turned(mine, theirs, 1 << action)
            mine, theirs = mine | discs | 1 << action, theirs ^ discs
        after = theirs, mine, 1 - side
        return after, float(np.sign(count_ones(mine) - count_ones(theirs))) if self.over(after) else 0.0

    def key(self, state: Board) -> int:
        """The cells as digits in base 3, which just fits in 64 bits. The colours make no difference to the play."""
        key = 0
        for number in range(36):
            key = 3 * key + self.cell(state, number)
        return key

    def cell(self, state: Board, number: int) -> int:
        return (state[0] >> number & 1) + 2 * (state[1] >> number & 1)

    def apply_symmetry(self, state: Board, symmetry: int) -> Board:
        mine = theirs = 0
        for cell in range(36):
            mine |= (state[0] >> cell & 1) << int(IMAGES[symmetry, cell])
            theirs |= (state[1] >> cell & 1) << int(IMAGES[symmetry, cell])
        return mine, theirs, state[2]

    def move_heuristic(self, state: Board, action: int) -> float:
        """Leave the other player few moves."""
        after = self.play(state, action)[0]
        return -count_ones(moves(after[0], after[1]))

    def result(self, state: Board) -> str:
        marks = self.show(state)[:-1]
        lead = marks.count("X") - marks.count("O")
        return "first" if lead > 0 else "second" if lead < 0 else "draw"

    def name_action(self, state: Board, action: int) -> str:
        return "pass" if action == PASS else f"{'abcdef'[action % 6]}{action // 6 + 1}"

    def parse(self, text: str) -> Board:
        text = text.strip().upper()
        marks = read_marks(text[:-1], 6, 6)
        if marks is None or text[-1] not in "XO":
            raise InputError("write 36 cells by rows, as X, O or a dot, and then X or O for the player to move")
        crosses, noughts = (sum(1 << cell for cell, mark in enumerate(marks) if mark == side) for side in (1, 2))
        return (crosses, noughts, 0) if text[-1] == "X" else (noughts, crosses, 1)

    def show(self, state: Board) -> str:
        return "/".join("".join(mark or "." for mark in row) for row in self.grid(state)) + "/" + "XO"[state[2]]

    def grid(self, state: Board) -> list[list[str]]:
        marks = ("", "O", "X") if state[2] else ("", "X", "O")
        return [[marks[self.cell(state, 6 * row + column)] for column in range(6)] for row in range(6)]
