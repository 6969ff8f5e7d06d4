"""What an n-tuple network sees of Connect Four. Cells are numbered as the bits of a state are."""

from functools import cache

from qarena.core.bits import count_ones
from qarena.core.random import seeded
from qarena.games.connect4.rules import Board, playable_cells

_TURN = 6
"""The number of the first column's spare bit is the cell that says whose turn it is."""
CELLS = tuple(2 if cell == _TURN else 1 if cell % 7 == 6 else 4 for cell in range(48))
MIRROR = tuple(_TURN if cell == _TURN else 7 * (6 - cell // 7) + cell % 7 for cell in range(48))


class ConnectFourFeatures:
    def cell(self, state: Board, number: int) -> int:
        """Cell 7 * column + row, counted from 0 at the bottom left, is 0 if empty, 1 for the first player's disc, 2 for
        the second player's, and 3 if it is the lowest empty cell of its column. Cell 6 is the number of discs modulo 2.
        Cells 13, 20, 27, 34 and 41 are always 0.
        """
        mine, discs = state
        side, playable = count_ones(discs) & 1, playable_cells(discs)
        first = mine ^ discs & -side
        low, high = first | playable | side << _TURN, first ^ discs | playable
        return low >> number & 1 | (high >> number & 1) << 1


@cache
def random_walks(count: int, length: int) -> tuple[tuple[int, ...], ...]:
    """Tuples of neighbouring cells, each with the turn as one more cell so that either side has its own weights."""
    random = seeded(count, length)
    walks = []
    for _ in range(count):
        column, row = random.below(7), random.below(6)
        cells = {7 * column + row: None}
        while len(cells) < length:
            to = column + random.below(3) - 1, row + random.below(3) - 1
            if 0 <= to[0] < 7 and 0 <= to[1] < 6:
                column, row = to
                cells[7 * column + row] = None
        walks.append((*map(int, cells), _TURN))
    return tuple(walks)
