"""What an n-tuple network sees of Connect Four. Cells are numbered as the bits of a state are."""

from functools import cache
from itertools import cycle, islice, product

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
def line_tuples(count: int, length: int) -> tuple[tuple[int, ...], ...]:
    """Each tuple is one of the 69 lines of four, filled up from random lines that cross it or pass just above or below.

    Games are decided by threats that share a cell or lie one over the other, and such a tuple sees both. It has the
    turn as one more cell, so that either side has its own weights.
    """
    lines = [
        [7 * (column + step * across) + row + step * up for step in range(4)]
        for column, row, (across, up) in product(range(7), range(6), ((1, 0), (0, 1), (1, 1), (1, -1)))
        if column + 3 * across < 7 and 0 <= row + 3 * up < 6
    ]
    random, tuples = seeded(count, length), []
    for line in islice(cycle(lines), count):
        near = [other for other in lines if any(abs(one - two) <= 1 for one, two in product(line, other))]
        cells = dict.fromkeys(line)
        while len(cells) < length:
            cells |= dict.fromkeys(near[random.below(len(near))])
        tuples.append((*islice(cells, length), _TURN))
    return tuple(tuples)
