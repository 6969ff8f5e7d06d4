"""Reads and writes a Connect Four position as the columns played, from 1. It also reads a drawn grid."""

import re

from qarena.core.bits import count_ones
from qarena.core.errors import InputError
from qarena.games.connect4.features import ConnectFourFeatures
from qarena.games.connect4.rules import BOTTOM, COLUMN, Board, has_four
from qarena.games.notation import grid_fault, listed_marks, quoted, read_marks

_COLUMNS = {str(column + 1): column for column in range(7)}
_FIELD = re.compile(r"""([^\s,;\[\]"']++)([\s,;\[\]"']*+)""")
_MOVES = re.compile("[1-7]{2,}")
_ZERO_DECIMALS = re.compile(r"(?<=\d)(?<!\d{17})\.0*(?!\d)")
"""A column of numbers may be printed as floats, which hold 16 such digits exactly."""
_HIGHEST_SCORE = 21
"""Solvers score a win by the discs that the winner has left."""


class ConnectFourNotation(ConnectFourFeatures):
    def name_action(self, state: Board, action: int) -> str:
        return str(action + 1)

    def append_move(self, position: str, state: Board, action: int) -> str | None:
        return position + str(action + 1) if _is_move_list(position) else None

    def parse(self, text: str) -> Board:
        if _is_move_list(text):
            return _replay(text, text)
        if marks := read_marks(text, 7, 6):
            return _from_grid(marks)
        if marks := listed_marks(text, 42):  # That data set lists each column from the bottom up.
            return _from_grid([marks[6 * column + row] for row in range(5, -1, -1) for column in range(7)])
        try:
            return _replay(_without_labels(text), text)
        except InputError:
            if fault := grid_fault(text, 7, 6):
                raise InputError(f"a Connect Four board has 6 rows of 7 cells, but {fault}") from None
            raise

    def show(self, state: Board) -> str:
        """One order of moves that reaches the position."""
        return _order_of_moves(state, set()) or "start"

    def grid(self, state: Board) -> list[list[str]]:
        labels = ("", "X", "O", "")
        return [[labels[self.cell(state, 7 * column + row)] for column in range(7)] for row in range(5, -1, -1)]


def _is_move_list(text: str) -> bool:
    # A grid of 42 digits holds no 3 to 7, which a list of 42 moves must.
    return text.isascii() and text.isdigit() and not (len(text) == 42 and max(text) < "3")


def _without_labels(text: str) -> str:
    """The moves in a line of several fields. In `4453 2` and `4 4 5 3,2` the last field is a label, and not a move."""
    found = _FIELD.findall(text)
    fields, separators = [field for field, _ in found], [re.sub(r"[ \n]", "", separator) for _, separator in found]
    count = 1
    if fields and len(fields[0]) == 1 and (len(fields) > 2 or text.rstrip().endswith("]")):  # A field is a move.
        while count < len(fields) and separators[count - 1] == separators[0] and not _MOVES.fullmatch(fields[count]):
            count += 1
    moves, labels = _ZERO_DECIMALS.sub("", "".join(fields[:count])), fields[count:]
    if labels and _MOVES.fullmatch(moves + labels[0]):
        could_be_score = len(labels[0]) < min(3, len(moves)) and int(labels[0]) <= _HIGHEST_SCORE
        if not could_be_score or (len(labels) > 1 and _MOVES.fullmatch("".join(labels))):
            raise InputError(
                f"{quoted(text)} could be the moves {quoted(moves + labels[0])}, or {quoted(moves)} and a label: "
                "write the moves first, with nothing between them"
            )
    return moves


def _replay(moves: str, text: str) -> Board:
    mine = discs = 0
    for number, move in enumerate(moves, 1):
        column = _COLUMNS.get(move)
        if column is None:
            fault = "there is no such column: write the columns played, 1 to 7, like 4453"
        elif number > 7 and has_four(mine ^ discs):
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
    if (discs + BOTTOM) & discs:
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
    if discs in dead_ends or has_four(mine):
        return None
    theirs, tops = mine ^ discs, (discs + BOTTOM) >> 1 & discs
    for column in sorted(range(7), key=lambda column: -(discs >> 7 * column & COLUMN)):
        disc = tops & theirs & COLUMN << 7 * column
        if disc and (earlier := _order_of_moves((theirs ^ disc, discs ^ disc), dead_ends)) is not None:
            return earlier + str(column + 1)
    dead_ends.add(discs)
    return None
