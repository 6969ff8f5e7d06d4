"""Reads and writes a 2048 position as sixteen tiles by rows."""

import re

from qarena.core.bits import signed
from qarena.core.errors import InputError
from qarena.games.notation import bare_board, quoted, separated_cells, without_decimals

_NAMES = ("left", "right", "up", "down")
_EXPONENTS = {str(1 << power): power for power in range(1, 16)} | dict.fromkeys((*"0.-·", "", "null", "None"), 0)
_WORD = re.compile(r"""(?:e\+|[^\s,;/|\[\]()"'+=\u2500-\u257f-])+|(?<![+-])-\w*(?![+-])|""|\'\'""")


class Twenty48Notation:
    def name_action(self, state: int, action: int) -> str:
        return _NAMES[action]

    def parse(self, text: str) -> int:
        text = bare_board(text)
        words = _WORD.findall(text)
        if len(words) != 16:
            words = separated_cells(text, 4)
        if len(words) != 16:
            raise InputError(
                f"{quoted(text)} is not a 2048 position: write 16 tiles by rows, like 2,0,0,0/0,4,0,0/0,0,0,0/0,0,0,0"
            )
        board = 0
        for cell, word in enumerate(map(without_decimals, words)):
            if (exponent := _EXPONENTS.get(word.strip("_\"'"))) is None:
                raise InputError(f"{quoted(word)} is not a 2048 tile: use 0, or a power of two from 2 to 32768")
            board |= exponent << 4 * cell
        if not board:
            raise InputError("an empty 2048 board cannot arise: a game starts with two tiles")
        return signed(board)

    def show(self, state: int) -> str:
        return "/".join(",".join(tile or "0" for tile in row) for row in self.grid(state))

    def grid(self, state: int) -> list[list[str]]:
        exponents = [state >> 4 * cell & 15 for cell in range(16)]
        tiles = [str(1 << exponent) if exponent else "" for exponent in exponents]
        return [tiles[row : row + 4] for row in range(0, 16, 4)]
