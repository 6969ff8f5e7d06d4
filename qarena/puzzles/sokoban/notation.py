"""A Sokoban position is XSB rows joined by `|`. A move is the walk and the push in LURD, such as `drruL`."""

import re

import numpy as np

from qarena.core.errors import InputError
from qarena.puzzles.sokoban import board
from qarena.puzzles.sokoban.board import PLAYER, offset, walks
from qarena.puzzles.sokoban.level import BoardError, checked_rows
from qarena.puzzles.sokoban.rules import SokobanRules
from qarena.puzzles.sokoban.spellings import xsb_rows

LETTERS = "lurd"


class SokobanNotation(SokobanRules):
    __slots__ = ()  # This lets a game inherit from two subclasses of one tuple.

    def name_action(self, state: np.ndarray, action: int) -> str:
        steps = walks(state)
        cell = (action >> 2) - offset(state, action & 3)
        letters = [LETTERS[action & 3].upper()]
        while cell != state[PLAYER]:
            direction = next(way for way in range(4) if steps[cell - offset(state, way)] == steps[cell] - 1)
            letters.append(LETTERS[direction])
            cell -= offset(state, direction)
        return "".join(reversed(letters))

    def parse(self, text: str) -> np.ndarray:
        """Reads a board, a level's number, or `start` for the first level."""
        word = text.strip().lower()
        if word == "start":
            return self.opening(0)
        number = word.removeprefix("level").strip()
        if not (number.isdecimal() and len(number) < 10):
            return _parse_rows(text)
        places = np.flatnonzero(self.numbers == int(number))
        if not len(places):
            raise InputError(f"there is no level {number} among these {self.openings()}: give another, or XSB rows")
        return self.opening(int(places[0]))

    def show(self, state: np.ndarray) -> str:
        return "|".join(row.rstrip() for row in board.draw(state))

    def grid(self, state: np.ndarray) -> list[list[str]]:
        return [[symbol.strip() for symbol in row] for row in board.draw(state)]


def _parse_rows(text: str) -> np.ndarray:
    """Reads rows on lines of their own or joined by `|`, in any spelling that level files use."""
    try:
        lines = [line for line in re.split(r"\r\n?|\n", text) if line.strip()]
        rows = checked_rows([row for line in lines for row in xsb_rows(line)])
    except BoardError as error:
        raise InputError(f"not a Sokoban position (XSB rows joined by |): row {error.row + 1}: {error}") from None
    return board.unpack(np.frombuffer(bytearray(board.encode(rows)), np.uint8))
