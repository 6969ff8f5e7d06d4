"""Reads and writes a tic-tac-toe position as nine cells by rows."""

from qarena.core.bits import count_ones
from qarena.core.errors import InputError
from qarena.games.notation import listed_marks, quoted, read_marks
from qarena.games.tictactoe.rules import Board, first_to_move, has_line


class TicTacToeNotation:
    def parse(self, text: str) -> Board:
        marks = read_marks(text, 3, 3) or listed_marks(text, 9)
        if marks is None:
            raise InputError(f"{quoted(text)} is not a tic-tac-toe position: write nine cells by rows, like X..O.....")
        crosses, noughts = (sum(1 << cell for cell, mark in enumerate(marks) if mark == side) for side in (1, 2))
        lead = count_ones(crosses) - count_ones(noughts)
        if lead not in (0, 1):
            raise InputError(f"{quoted(text)} cannot arise: X starts, so X has as many marks as O or one more")
        state = (noughts, crosses) if lead else (crosses, noughts)
        if has_line(state[0]):
            raise InputError(f"{quoted(text)} cannot arise: a move was made after the game had been won")
        return state

    def show(self, state: Board) -> str:
        crosses, noughts = state if first_to_move(state) else state[::-1]
        return "".join("X" if crosses >> cell & 1 else "O" if noughts >> cell & 1 else "." for cell in range(9))

    def grid(self, state: Board) -> list[list[str]]:
        marks = [mark.strip(".") for mark in self.show(state)]
        return [marks[:3], marks[3:6], marks[6:]]
