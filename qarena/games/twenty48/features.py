"""What an n-tuple network sees of 2048: the exponent in each cell, and the stage of the game."""

from qarena.games.contract import square_images
from qarena.games.notation import hex_tuples
from qarena.games.twenty48.rules import ALL_CELLS, State, empty_cells

_STAGE = 16
CELLS = (16,) * 16 + (2,)
CELL_IMAGES = tuple((*image, _STAGE) for image in square_images(4))
TUPLES = hex_tuples("012345 456789 012456 45689a")


class Twenty48Features:
    def cell(self, state: State, number: int) -> int:
        """Cells 0 to 15 are the board by rows from the top left: 0 if empty, n for the tile 2**n, and 15 for any tile
        beyond 32768. Cell 16 is 1 if the board has a tile of 16384 or more, and otherwise 0.
        """
        if number == _STAGE:
            return int(empty_cells(~(state[0] | ALL_CELLS)) != 0)
        return state[0] >> 4 * number & 15
