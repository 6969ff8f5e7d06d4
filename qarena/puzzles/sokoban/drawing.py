"""How pages draw Sokoban. Cells are named as in a spreadsheet, and a push by its box's cell and an arrow: `D4 →`."""

from collections.abc import Collection, Sequence
from string import ascii_uppercase

import numpy as np

from qarena.games.contract import Game
from qarena.games.drawing import ARROWS, Drawing
from qarena.puzzles.sokoban.board import PLAYER, is_free, offset
from qarena.puzzles.sokoban.notation import LETTERS
from qarena.puzzles.sokoban.steps import SokobanSteps
from qarena.render.boards import Cell, Grid, board_style
from qarena.render.numbers import counted

_ARROWS = dict(zip(LETTERS, ARROWS.values(), strict=True))
_STEPS = dict(zip(LETTERS, [(0, -1), (-1, 0), (0, 1), (1, 0)], strict=True))


class SokobanDrawing(Drawing):
    style = board_style(__package__)
    help = "Walk by arrow keys or swipes, or click a push."
    arrows = True

    def axes(self, grid: Grid) -> tuple[Sequence[str], Sequence[str]]:
        return [str(row + 1) for row in range(len(grid))], [_column_name(column) for column in range(len(grid[0]))]

    def move_label(self, move: str, cell: Cell | None) -> str:
        letter = move[-1].lower()
        if cell is None:
            return _ARROWS[letter]
        down, right = _STEPS[letter]
        return f"{_column_name(cell[1] - right)}{cell[0] - down + 1} {_ARROWS[letter]}"

    def arrow_move(self, direction: str, moves: Collection[str]) -> str | None:
        return next((move for move in moves if move.lower() == direction[0]), None)

    def walk(self, state: np.ndarray, direction: str) -> np.ndarray | None:
        walked = state.copy()
        walked[PLAYER] += offset(state, LETTERS.index(direction[0]))
        return walked if is_free(state, walked[PLAYER]) else None

    def score_text(self, game: Game, score: float) -> str:
        return counted(abs(score), *(("step", "steps") if isinstance(game, SokobanSteps) else ("push", "pushes")))

    def progress(self, moves: Sequence[str], score: float) -> str:
        letters = "".join(moves)
        return f"{counted(len(letters), 'move', 'moves')}, {counted(sum(map(str.isupper, letters)), 'push', 'pushes')}"


def _column_name(column: int) -> str:
    """A to Z, then AA and so on."""
    return (_column_name(column // 26 - 1) if column >= 26 else "") + ascii_uppercase[column % 26]
