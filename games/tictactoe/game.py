"""Tic-tac-toe. A state is two sets of cells: those of the player to move, and those of the other.

0 1 2
3 4 5        cell n is bit n
6 7 8
"""

from typing import NamedTuple

import numpy as np

from qarena.core.bits import count_ones
from qarena.core.errors import InputError
from qarena.core.jit.decorators import inline
from qarena.core.random import Random
from qarena.games.contract import Facts, game, square_images
from qarena.games.notation import quoted, read_marks

Board = tuple[int, int]

_FULL = 0o777
_LINES = (0o007, 0o070, 0o700, 0o111, 0o222, 0o444, 0o421, 0o124)
_IMAGES = np.array([range(9), *square_images(3)])


@inline
def _has_line(cells: int) -> bool:
    found = False
    for line in _LINES:
        found |= cells & line == line
    return found


@inline
def _turned(cells: int, symmetry: int) -> int:
    image = 0
    for cell in range(9):
        image |= (cells >> cell & 1) << _IMAGES[symmetry, cell]
    return image


@game
class TicTacToe(NamedTuple):
    def facts(self) -> Facts:
        return Facts("tictactoe", players=2, actions=9, symmetries=8)

    def start(self, random: Random) -> Board:
        return 0, 0

    def over(self, state: Board) -> bool:
        mine, theirs = state
        return _has_line(theirs) or mine | theirs == _FULL

    def legal(self, state: Board, actions: np.ndarray) -> int:
        count = 0
        if not self.over(state):
            for cell in range(9):
                if not (state[0] | state[1]) >> cell & 1:
                    actions[count] = cell
                    count += 1
        return count

    def play(self, state: Board, action: int) -> tuple[Board, float]:
        mine = state[0] | 1 << action
        return (state[1], mine), 1.0 if _has_line(mine) else 0.0

    def key(self, state: Board) -> int:
        return state[0] << 9 | state[1]

    def apply_symmetry(self, state: Board, symmetry: int) -> Board:
        return _turned(state[0], symmetry), _turned(state[1], symmetry)

    def move_heuristic(self, state: Board, action: int) -> float:
        """The more lines through a cell the better: the centre, then a corner, then a side."""
        lines = 0.0
        for line in _LINES:
            lines += line >> action & 1
        return lines

    def result(self, state: Board) -> str:
        if not _has_line(state[1]):
            return "draw"
        return "second" if _first_to_move(state) else "first"

    def parse(self, text: str) -> Board:
        marks = read_marks(text, 3, 3)
        if marks is None:
            raise InputError(f"{quoted(text)} is not a tic-tac-toe position: write nine cells by rows, like X..O.....")
        crosses, noughts = (sum(1 << cell for cell, mark in enumerate(marks) if mark == side) for side in (1, 2))
        lead = count_ones(crosses) - count_ones(noughts)
        if lead not in (0, 1):
            raise InputError(f"{quoted(text)} cannot arise: X starts, so X has as many marks as O or one more")
        state = (noughts, crosses) if lead else (crosses, noughts)
        if _has_line(state[0]):
            raise InputError(f"{quoted(text)} cannot arise: a move was made after the game had been won")
        return state

    def show(self, state: Board) -> str:
        crosses, noughts = state if _first_to_move(state) else state[::-1]
        return "".join("X" if crosses >> cell & 1 else "O" if noughts >> cell & 1 else "." for cell in range(9))

    def grid(self, state: Board) -> list[list[str]]:
        marks = [mark.strip(".") for mark in self.show(state)]
        return [marks[:3], marks[3:6], marks[6:]]


def _first_to_move(state: Board) -> bool:
    return count_ones(state[0]) == count_ones(state[1])
