"""Connect Four. A state is two sets of cells: the discs of the player to move, and all discs.

Each column has a seventh bit that stays clear, so that no line wraps round an edge:

    .  .  .  .  .  .  .
    5 12 19 26 33 40 47
    4 11 18 25 32 39 46
    3 10 17 24 31 38 45
    2  9 16 23 30 37 44
    1  8 15 22 29 36 43
    0  7 14 21 28 35 42
"""

from functools import cache
from typing import NamedTuple

import numpy as np

from qarena.core.bits import count_ones
from qarena.core.errors import InputError
from qarena.core.jit.decorators import inline
from qarena.core.random import Random, seeded
from qarena.games.contract import Facts, game
from qarena.games.notation import quoted, read_marks

Board = tuple[int, int]

_COLUMN = 0b111111
_BOTTOM = sum(1 << 7 * column for column in range(7))
_FULL = _BOTTOM * _COLUMN
_CENTRE = _COLUMN << 21
_DIRECTIONS = (1, 7, 6, 8)  # up, across, and the two diagonals
_COLUMNS = {str(column + 1): column for column in range(7)}
_SIDE = 6
"""For n-tuples, cells are numbered as the bits are. This spare bit's number stands for whose turn it is."""


@inline
def _has_four(discs: int) -> bool:
    fours = 0
    for step in _DIRECTIONS:
        pairs = discs & discs >> step
        fours |= pairs & pairs >> 2 * step
    return fours != 0


@inline
def _playable(discs: int) -> int:
    """The lowest free cell of each column: adding the bottom row carries up through the discs."""
    return (discs + _BOTTOM) & _FULL


@inline
def _threats(own: int, discs: int) -> int:
    """The free cells that would complete four of `own`."""
    cells = own << 1 & own << 2 & own << 3
    for step in _DIRECTIONS[1:]:
        before, behind = own << step & own << 2 * step, own >> step & own >> 2 * step
        cells |= before & (own << 3 * step | own >> step) | behind & (own >> 3 * step | own << step)
    return cells & (_FULL ^ discs)


@inline
def _mirrored(cells: int) -> int:
    image = 0
    for column in range(7):
        image |= (cells >> 7 * column & _COLUMN) << 7 * (6 - column)
    return image


@inline
def _neighbours(cells: int) -> int:
    around = 0
    for step in _DIRECTIONS:
        around |= cells << step | cells >> step
    return around & _FULL


@game
class ConnectFour(NamedTuple):
    def facts(self) -> Facts:
        mirror = tuple(_SIDE if cell == _SIDE else 7 * (6 - cell // 7) + cell % 7 for cell in range(48))
        cells = tuple(2 if cell == _SIDE else 1 if cell % 7 == 6 else 4 for cell in range(48))
        return Facts(
            "connect4",
            players=2,
            actions=7,
            symmetries=2,
            cells=cells,
            tuples=random_walks(152, 8),
            cell_images=(mirror,),
        )

    def start(self, random: Random) -> Board:
        return 0, 0

    def over(self, state: Board) -> bool:
        mine, discs = state
        return _has_four(mine ^ discs) or discs == _FULL

    def legal(self, state: Board, actions: np.ndarray) -> int:
        count = 0
        if not self.over(state):
            for column in range(7):
                actions[count] = column
                count += 1 - (state[1] >> 7 * column + 5 & 1)
        return count

    def play(self, state: Board, action: int) -> tuple[Board, float]:
        mine, discs = state
        disc = _playable(discs) & _COLUMN << 7 * action
        return (mine ^ discs, discs | disc), 1.0 if _has_four(mine | disc) else 0.0

    def key(self, state: Board) -> int:
        """The mover's discs, and a bit on top of each column to mark its height."""
        return state[0] | state[1] + _BOTTOM

    def apply_symmetry(self, state: Board, symmetry: int) -> Board:
        return (_mirrored(state[0]), _mirrored(state[1])) if symmetry else state

    def cell(self, state: Board, number: int) -> int:
        """0 empty, 1 the first player's, 2 the second player's, 3 empty and playable."""
        mine, discs = state
        side, playable = count_ones(discs) & 1, _playable(discs)
        first = mine ^ discs & -side
        low, high = first | playable | side << _SIDE, first ^ discs | playable
        return low >> number & 1 | (high >> number & 1) << 1

    def known_value(self, after: Board) -> tuple[bool, float]:
        """Won if a move makes four; lost if every move lets the other player make four."""
        mine, discs = after
        if self.over(after):
            return True, 0.0
        playable = _playable(discs)
        if _threats(mine, discs) & playable:
            return True, 1.0
        threats = _threats(mine ^ discs, discs)
        forced = threats & playable
        if count_ones(forced) > 1 or not (forced if forced else playable) & ~(threats >> 1):
            return True, -1.0
        return False, 0.0

    def heuristic_value(self, after: Board) -> float:
        mine, discs = after
        theirs = mine ^ discs
        threats = count_ones(_threats(mine, discs)) - count_ones(_threats(theirs, discs))
        centre = count_ones(mine & _CENTRE) - count_ones(theirs & _CENTRE)
        return np.tanh(0.15 * threats + 0.05 * centre)

    def move_heuristic(self, state: Board, action: int) -> float:
        """The nearer the disc lands to one of the mover's own, the better."""
        mine, discs = state
        reach, distance = _playable(discs) & _COLUMN << 7 * action, 0.0
        while mine and not reach & mine:
            reach |= _neighbours(reach)
            distance += 1
        return -distance

    def result(self, state: Board) -> str:
        mine, discs = state
        if not _has_four(mine ^ discs):
            return "draw"
        return "first" if count_ones(discs) % 2 else "second"

    def name_action(self, state: Board, action: int) -> str:
        return str(action + 1)

    def append_move(self, position: str, state: Board, action: int) -> str | None:
        return position + str(action + 1) if _is_move_list(position) else None

    def parse(self, text: str) -> Board:
        if _is_move_list(text):
            return _replay(text, text)
        if marks := read_marks(text, 7, 6):
            return _from_grid(marks)
        return _replay(text.translate(str.maketrans("", "", " \t\n,;[]\"'")), text)

    def show(self, state: Board) -> str:
        """One order of moves that reaches the position."""
        return _order_of_moves(state, set()) or "start"

    def grid(self, state: Board) -> list[list[str]]:
        labels = ("", "X", "O", "")
        return [[labels[self.cell(state, 7 * column + row)] for column in range(7)] for row in range(5, -1, -1)]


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
        walks.append((*map(int, cells), _SIDE))
    return tuple(walks)


def _is_move_list(text: str) -> bool:
    # A grid of 42 digits holds no 3 to 7, which a list of 42 moves must.
    return text.isascii() and text.isdigit() and not (len(text) == 42 and max(text) < "3")


def _replay(moves: str, text: str) -> Board:
    mine = discs = 0
    for number, move in enumerate(moves, 1):
        column = _COLUMNS.get(move)
        if column is None:
            fault = "there is no such column: write the columns played, 1 to 7, like 4453"
        elif number > 7 and _has_four(mine ^ discs):
            fault = "the game is already over"
        elif discs >> 7 * column + 5 & 1:
            fault = "that column is full"
        else:
            mine, discs = mine ^ discs, discs | discs + (1 << 7 * column)
            continue
        raise InputError(f"move {number} of {quoted(text)} is {move!r}, but {fault}")
    return mine, discs


def _from_grid(marks: list[int]) -> Board:
    first, second = (
        sum(1 << 7 * (at % 7) + 5 - at // 7 for at, mark in enumerate(marks) if mark == side) for side in (1, 2)
    )
    discs, lead = first | second, count_ones(first) - count_ones(second)
    if (discs + _BOTTOM) & discs:
        raise InputError("this Connect Four board cannot arise: a disc has an empty cell below it")
    if lead not in (0, 1):
        raise InputError("this Connect Four board cannot arise: X starts, so X has as many discs as O or one more")
    state = (second if lead else first, discs)
    if _order_of_moves(state, set()) is None:
        raise InputError("this Connect Four board cannot arise: no order of moves leads to it")
    return state


def _order_of_moves(state: Board, dead_ends: set[int]) -> str | None:
    """Takes discs back in turn, the tallest column first, until the board is empty."""
    mine, discs = state
    if not discs:
        return ""
    if discs in dead_ends or _has_four(mine):
        return None
    theirs, tops = mine ^ discs, (discs + _BOTTOM) >> 1 & discs
    for column in sorted(range(7), key=lambda column: -(discs >> 7 * column & _COLUMN)):
        disc = tops & theirs & _COLUMN << 7 * column
        if disc and (earlier := _order_of_moves((theirs ^ disc, discs ^ disc), dead_ends)) is not None:
            return earlier + str(column + 1)
    dead_ends.add(discs)
    return None
