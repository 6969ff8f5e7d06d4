"""How pages draw Connect Four."""

from collections.abc import Sequence

from qarena.games.drawing import InARowDrawing
from qarena.render.boards import Cell, Grid, board_style


class ConnectFourDrawing(InARowDrawing):
    style = board_style(__package__)
    seats = ("Red", "Yellow")
    help = "Click a column."
    length = 4

    def axes(self, grid: Grid) -> tuple[Sequence[str], Sequence[str]]:
        return (), "1234567"

    def move_at(self, cell: Cell) -> str:
        return str(cell[1] + 1)
