"""A level: a board in XSB that is known to be well formed.

#  wall      $  box              @  player
.  goal      *  box on a goal    +  player on a goal
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from qarena.core.errors import InputError
from qarena.render.boards import board_style, titled_board

MAX_SIDE = 200
MAX_BOXES = 25_000
"""With these limits a cell fits in 16 bits, and a move of the solver in 32."""

_FOREIGN = re.compile(r"[^ #.$*@+]")
_SYMBOLS = " #.$*@+"


class BoardError(InputError):
    """What is wrong with a board, and in which of its rows, counted from 0."""

    def __init__(self, cause: str, row: int = 0) -> None:
        super().__init__(cause)
        self.row = row


@dataclass(frozen=True)
class Level:
    """Making one checks the board, and trims it: no common indent, no trailing spaces, no empty rows around it."""

    number: int
    """Its place in its file, from 1."""
    title: str
    rows: tuple[str, ...]

    def __post_init__(self) -> None:
        object.__setattr__(self, "rows", checked_rows(self.rows))

    @property
    def position(self) -> str:
        return "|".join(self.rows)

    @property
    def label(self) -> str:
        plain = f"Level {self.number}"
        return plain if self.title.strip() in ("", str(self.number), plain) else f"{plain}: {self.title}"

    def _repr_html_(self) -> str:
        grid = [[symbol.strip() for symbol in row] for row in self.rows]
        return titled_board("sokoban", self.title, grid, board_style(__package__))

    def to_json(self) -> dict[str, object]:
        return {"level": self.number, "title": self.title, "rows": list(self.rows)}


def checked_rows(rows: Sequence[str]) -> tuple[str, ...]:
    """The rows, trimmed. Raises `BoardError` unless they make a board that can be played, though perhaps not won."""
    rows = [row.rstrip(" ") for row in rows]
    drawn = [number for number, row in enumerate(rows) if row]
    if not drawn:
        raise BoardError("the board is empty")
    indent = min(len(row) - len(row.lstrip(" ")) for row in rows if row)
    board = tuple(row[indent:] for row in rows[drawn[0] : drawn[-1] + 1])
    try:
        _check_cells(board)
        _check_pieces(board)
        _check_walls(board)
    except BoardError as error:
        error.row += drawn[0]
        raise
    return board


def too_large(row: int = 0) -> BoardError:
    return BoardError(f"the board is larger than the limit of {MAX_SIDE} by {MAX_SIDE} cells", row)


def _check_cells(rows: Sequence[str]) -> None:
    for number, row in enumerate(rows):
        if len(row) > MAX_SIDE or number == MAX_SIDE:
            raise too_large(number)
        if foreign := _FOREIGN.search(row):
            if foreign[0] == "\t":
                raise BoardError("a tab in a row could stand for any number of cells: use spaces", number)
            raise BoardError(f"{foreign[0]!r} is not a cell: draw boards with # @ + $ * . and spaces", number)


def _check_pieces(rows: Sequence[str]) -> None:
    players = [number for number, row in enumerate(rows) for _ in range(row.count("@") + row.count("+"))]
    if not players:
        raise BoardError("there is no player: add an @")
    if len(players) > 1:
        raise BoardError(f"there are {len(players)} players: keep one, and put a blank line between boards", players[1])
    cells = "".join(rows)
    boxes, goals = cells.count("$") + cells.count("*"), cells.count(".") + cells.count("*") + cells.count("+")
    if boxes != goals:
        more, fewer = ("boxes", "goals") if boxes > goals else ("goals", "boxes")
        counts = f"{max(boxes, goals)} and {min(boxes, goals)}"
        raise BoardError(f"there are more {more} than {fewer} ({counts}): each box needs one goal")
    if boxes > MAX_BOXES:
        raise BoardError(f"there are {boxes:,} boxes, more than the limit of {MAX_BOXES:,}")
    if not boxes:
        raise BoardError("there is no box: add a $ and a goal")


def _check_walls(rows: Sequence[str]) -> None:
    """Floods the board from the player, with a bit for each cell. Boxes on goals that can never move count as wall."""
    width = max(map(len, rows)) + 2
    edge = "~" * width
    cells = edge + "".join(row.lstrip(" ").rjust(len(row) + 1, "~").ljust(width, "~") for row in rows) + edge
    walls, parked, outside, reached = (_bits(cells, symbols) for symbols in ("#", "*", "~", "@+"))
    while True:
        free = ~(walls | parked)
        reached = flood_fill(reached, free & ~outside, width)
        if escaped := _neighbours(reached, width) & outside:
            row = (escaped.bit_length() - 1) // width - 1
            raise BoardError("there is a gap in the wall, so the player can walk off the board", _clamp(row, len(rows)))
        movable = 0
        for step in (1, width):
            movable |= parked & (reached << step & free >> step | reached >> step & free << step)
        if not movable:
            return
        parked &= ~movable


def flood_fill(reached: int, free: int, width: int) -> int:
    """The cells that a walk over `free` ones gets to from those `reached`. Each cell is a bit, row by row."""
    while new := _neighbours(reached, width) & free & ~reached:
        reached |= new
    return reached


def _neighbours(cells: int, width: int) -> int:
    return cells << 1 | cells >> 1 | cells << width | cells >> width


def _clamp(row: int, rows: int) -> int:
    return min(max(row, 0), rows - 1)


def _bits(cells: str, symbols: str) -> int:
    digits = bytes(ord("1" if symbol in symbols else "0") for symbol in _SYMBOLS + "~")
    return int(cells.encode().translate(bytes.maketrans(f"{_SYMBOLS}~".encode(), digits))[::-1], 2)
