"""How pages draw tic-tac-toe."""

from qarena.games.drawing import InARowDrawing
from qarena.render.boards import Cell, board_style


class TicTacToeDrawing(InARowDrawing):
    style = board_style(__package__)
    seats = ("X", "O")
    help = "Click a cell."
    length = 3

    def move_at(self, cell: Cell) -> str:
        return str(3 * cell[0] + cell[1])
