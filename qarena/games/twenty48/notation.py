"""Reads and writes a 2048 position as sixteen tiles by rows."""

import re

from qarena.core.errors import InputError
from qarena.games.notation import bare_board, quoted, separated_cells, without_decimals
from qarena.games.twenty48.rules import MAX_EXPONENT, State, exponent_at, with_tile

_NAMES = ("left", "right", "up", "down")
_EXPONENTS = {str(1 << power): power for power in range(1, MAX_EXPONENT + 1)} | dict.fromkeys(
    (*"0.-·", "", "null", "None"), 0
)
_WORD = re.compile(r"""(?:e\+|[^\s,;/|\[\]()"'+=\u2500-\u257f-])+|(?<![+-])-\w*(?![+-])|""|\'\'""")


class Twenty48Notation:
    def name_action(self, state: State, action: int) -> str:
        return _NAMES[action]

    def parse(self, text: str) -> State:
        text = bare_board(text)
        words = _WORD.findall(text)
        if len(words) != 16:
            words = separated_cells(text, 4)
        if len(words) != 16:
            raise InputError(
                f"{quoted(text)} is not a 2048 position: write 16 tiles by rows, like 2,0,0,0/0,4,0,0/0,0,0,0/0,0,0,0"
            )
        state = 0, 0
        for cell, word in enumerate(map(without_decimals, words)):
            if (exponent := _EXPONENTS.get(word.strip("_\"'"))) is None:
                raise InputError(f"{quoted(word)} is not a 2048 tile: use 0, or a power of two from 2 to 131072")
            state = with_tile(state, cell, exponent)
        if not state[0]:
            raise InputError("an empty 2048 board cannot arise: a game starts with two tiles")
        return state

    def show(self, state: State) -> str:
        return "/".join(",".join(tile or "0" for tile in row) for row in self.grid(state))

    def grid(self, state: State) -> list[list[str]]:
        exponents = [exponent_at(state, cell) for cell in range(16)]
        tiles = [str(1 << exponent) if exponent else "" for exponent in exponents]
        return [tiles[row : row + 4] for row in range(0, 16, 4)]
