"""What a page needs of a game beside its grid: the names of its seats, its controls, and what to mark on its board.

A game's definition holds one `Drawing`. The defaults suit any game, and each built-in game has a subclass, in the
`drawing.py` of its folder. A user's game may have one too, as its class attribute `drawing`.
"""

from collections.abc import Collection, Sequence
from itertools import product
from typing import ClassVar

from qarena.games.contract import Game, State
from qarena.render.boards import Cell, Grid, Look
from qarena.render.numbers import counted

ARROWS = {"left": "←", "up": "↑", "right": "→", "down": "↓"}


class Drawing:
    style: ClassVar[str] = ""
    """CSS for the board, on top of `render/templates/boards.css`."""
    seats: ClassVar[tuple[str, ...]] = ()
    """What the players are called, in the order of their turns. By default, by their marks or numbers."""
    help: ClassVar[str] = "Click a move to make it."
    """One short sentence on how to play."""
    arrows: ClassVar[bool] = False
    """Whether arrow keys and swipes play the game. They also do wherever a legal move is named after a direction."""

    def look(self, grid: Grid) -> Look:
        cells = [(y, x) for y, row in enumerate(grid) for x in range(len(row))]
        moves = {cell: move for cell in cells if (move := self.move_at(cell))}
        return Look(self.style, *self.axes(grid), self.winning_cells(grid), moves)

    def axes(self, grid: Grid) -> tuple[Sequence[str], Sequence[str]]:
        """The names of the rows and of the columns, to write beside the board."""
        return (), ()

    def move_at(self, cell: Cell) -> str | None:
        """The move that a click on this cell asks for, legal or not. None leaves it to the cells that moves fill."""
        return None

    def move_label(self, move: str, cell: Cell | None) -> str:
        """What a person reads in place of a move's name. `cell` is the one that the move fills."""
        return move

    def arrow_move(self, direction: str, moves: Collection[str]) -> str | None:
        """The one of the legal `moves` that an arrow key makes."""
        return direction if direction in moves else None

    def walk(self, state: State, direction: str) -> State | None:
        """The position after an arrow key that makes no move, in a game where walking is free."""
        return None

    def parts(self, position: str) -> dict[str, str]:
        """For moves that are made piece by piece: each legal first part, as `FROM/TO`, with the position after it.

        A part that ends a move leads to that move's afterstate, which has no parts.
        """
        return {}

    def place(self, grid: Grid, cell: Cell) -> str | None:
        """What `parts` calls the place that a cell belongs to."""
        return None

    def routes(self, position: str, source: str) -> dict[str, str]:
        """The places that the piece on `source` can reach by one part or several, each with the position then."""
        parts = ((part.partition("/"), following) for part, following in self.parts(position).items())
        near = {target: following for (start, _, target), following in parts if start == source}
        return {far: end for step in near.items() for far, end in self.routes(step[1], step[0]).items()} | near

    def scores(self, position: str) -> Sequence[str]:
        """How each seat of a game for several stands, in a word or two. By default that is worked out."""
        return ()

    def winning_cells(self, grid: Grid) -> set[Cell]:
        return set()

    def score_text(self, game: Game, score: float) -> str:
        """The rewards so far of a game for one."""
        return f"Score {score:,.10g}"

    def progress(self, moves: Sequence[str], score: float) -> str:
        """How far a game for one has got by these moves, for the terminal."""
        return f"score {score:,.10g}, {counted(len(moves), 'move', 'moves')}"


class InARowDrawing(Drawing):
    """For a game in which two players place a piece by turns, and win by a straight line of `length` pieces."""

    length: ClassVar[int]

    def winning_cells(self, grid: Grid) -> set[Cell]:
        pieces = {(y, x): label for y, row in enumerate(grid) for x, label in enumerate(row) if label}
        lines = (
            [(y + down * step, x + right * step) for step in range(self.length)]
            for (y, x), (down, right) in product(pieces, [(0, 1), (1, 0), (1, 1), (1, -1)])
        )
        return {cell for line in lines if len(set(map(pieces.get, line))) == 1 for cell in line}
