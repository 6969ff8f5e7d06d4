"""How a position becomes rows of the network: one for what each cell holds, and one for what each tuple holds.

The row of a cell's commonest value is called blank. It stays zero and is skipped, so a sparse board is cheap. So is
the row of a tuple whose cells are all blank.
"""

from typing import Any, NamedTuple

import numpy as np

from qarena.core.bits import lowest_one
from qarena.core.errors import RulesFault
from qarena.core.jit.decorators import compiled, inline
from qarena.core.jit.intrinsics import differences
from qarena.games.cells import read_cells
from qarena.games.contract import Game, State
from qarena.learning.network.layer import END

LINE = 64
"""Rows are compared so many at a time, and their arrays are padded to a multiple of it."""
NO_CLUE, PARITY = -1, -2
"""Values of `turn_clue`: the cells do not tell whose turn it is, or the parity of the filled ones does."""
_I: Any = np.int64
_U: Any = np.uint64


@compiled
class Inputs(NamedTuple):
    """It holds scratch space, so each thread needs its own."""

    unrolled: tuple[int, ...]
    """See `read_cells`."""
    first_rows: np.ndarray
    sizes: np.ndarray
    blank: np.ndarray
    turn_clue: int
    """In a game that names no mover, the cell that tells whose turn it is."""
    codes: np.ndarray
    """What each row of a cell adds to the row of each tuple."""
    blank_tuples: np.ndarray
    tuples: np.ndarray
    """The tuples' rows in the position that was given to `add_tuples` last."""
    changed_tuples: np.ndarray

    def read(self, game: Game, state: State, rows: np.ndarray) -> None:
        """Good play can reach positions that the checker's random games never do, so each one is checked."""
        if read_cells(game, state, None, self.unrolled, self.sizes, self.first_rows, rows):
            raise RulesFault("`cell` gave a value beyond the size that `Facts.cells` has for it: make that larger")

    def read_view(self, game: Game, state: State, player: int, rows: np.ndarray) -> None:
        if read_cells(game, state, player, (), self.sizes, self.first_rows, rows):
            raise RulesFault("`view_cell` gave a value beyond the size that `Facts.cells` has for it: make that larger")

    def list_filled(self, rows: np.ndarray, filled: np.ndarray) -> int:
        """Lists the cells' rows that are not blank, and returns their number."""
        return _list_filled(rows, self.blank, filled, 0)

    def add_tuples(self, filled: np.ndarray, count: int) -> int:
        """Appends the tuples' rows to such a list, and ends it."""
        if len(self.tuples):
            self.recode(self.blank_tuples, filled[:0], filled[:count], self.tuples)
            count = _list_filled(self.tuples, self.blank_tuples, filled, count)
        filled[_U(count)] = END
        return count

    def list_changes(
        self, old: np.ndarray, new: np.ndarray, removed: np.ndarray, gone: int, added: np.ndarray, come: int
    ) -> tuple[int, int, int]:
        """Lists the filled rows that only `old` has from `removed[gone]` on, and those of `new` from `added[come]` on.

        Returns where the two lists stop, and how many more cells are filled in `new`.
        """
        lost, gained = _list_changes(old, new, self.blank, removed, gone, added, come)
        growth = (gained - come) - (lost - gone)
        if len(self.tuples):
            self.recode(self.tuples, removed[gone:lost], added[come:gained], self.changed_tuples)
            tuples = self.tuples, self.changed_tuples, self.blank_tuples
            lost, gained = _list_changes(*tuples, removed, lost, added, gained)
        return lost, gained, growth

    def recode(self, old: np.ndarray, removed: np.ndarray, added: np.ndarray, new: np.ndarray) -> None:
        for at in range(len(new)):
            new[at] = old[at]
        for row in removed:
            code = self.codes[_U(row)]
            for at in range(len(new)):
                new[at] -= code[at]
        for row in added:
            code = self.codes[_U(row)]
            for at in range(len(new)):
                new[at] += code[at]

    def turn(self, rows: np.ndarray, filled: int) -> int:
        if self.turn_clue < 0:
            return filled & (self.turn_clue == PARITY)
        return _I(rows[_U(self.turn_clue)]) - _I(self.first_rows[_U(self.turn_clue)])


@inline
def _list_filled(rows: np.ndarray, blank: np.ndarray, filled: np.ndarray, count: int) -> int:
    for first in range(0, len(blank), LINE):
        count = _list_marked(differences(rows, first, blank, first), rows, first, filled, count)
    return count


@inline
def _list_changes(
    old: np.ndarray, new: np.ndarray, blank: np.ndarray, removed: np.ndarray, gone: int, added: np.ndarray, come: int
) -> tuple[int, int]:
    for first in range(0, len(blank), LINE):
        changed = differences(old, first, new, first)
        gone = _list_marked(changed & differences(old, first, blank, first), old, first, removed, gone)
        come = _list_marked(changed & differences(new, first, blank, first), new, first, added, come)
    return gone, come


@inline
def _list_marked(marks: int, rows: np.ndarray, first: int, listed: np.ndarray, count: int) -> int:
    while marks:
        listed[_U(count)] = rows[_U(first + lowest_one(marks))]
        count, marks = count + 1, marks & marks - 1
    return count
