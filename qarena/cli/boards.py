"""Draws a board in the terminal, with the value of each move."""

from itertools import islice

from rich import box
from rich.columns import Columns
from rich.console import Group, RenderableType
from rich.table import Table
from rich.text import Text

from qarena.games.rules import Rules
from qarena.play.answers import Answer
from qarena.render.answers import AnswerView, move_columns, move_figure, result_text, unit_note
from qarena.render.boards import Cell

_STYLES = {"X": "bold red", "O": "bold yellow", "#": "dim", "$": "yellow", "*": "green", ".": "cyan"}
_BEST = "bold green"
_LARGEST_RULED_BOARD = 12


def draw_answer(rules: Rules, answer: Answer, most: int | None = None) -> RenderableType:
    """Draws the board with each move's value in the cell that it fills, and lists the `most` best moves, or all."""
    view = answer.view(rules)
    moves = view.moves
    hints = {
        move.cell: Text(move_figure(view, move), _BEST if move is moves[0] else "dim")
        for move in reversed(moves)
        if move.cell
    }
    listed = _move_table(view, most) if moves else Text(result_text(view.result, view.winners))
    layout = Columns([draw_board(answer.grid, hints), listed], padding=(0, 3))
    notes = [Text(note, style) for note, style in [(unit_note(view), "dim"), (answer.remark(), "")] if note]
    title = answer.position if answer.seen is None else answer.seen
    return Group(Text("" if "\n" in title else title, style="bold"), layout, *notes)


def draw_board(grid: list[list[str]], hints: dict[Cell, Text] | None = None) -> RenderableType:
    """`hints` are written into empty cells, by row and column."""
    columns = max(map(len, grid))
    if columns > _LARGEST_RULED_BOARD or any("#" in row for row in grid):  # A board with walls needs no grid lines.
        longest = max(len(label) for row in grid for label in row)
        width = longest + 1 if longest > 1 else 1
        lines = [Text.assemble(*((label.rjust(width), _STYLES.get(label[:1], "")) for label in row)) for row in grid]
        return Text("\n", no_wrap=True).join(lines)
    cells = [
        [(hints or {}).get((y, x)) or Text(label, _STYLES.get(label, "")) for x, label in enumerate(row)]
        for y, row in enumerate(grid)
    ]
    board = Table(box=box.SQUARE, show_header=False, show_lines=True, border_style="dim", padding=0)
    width = max(3, *(cell.cell_len for row in cells for cell in row))
    for _ in range(columns):
        board.add_column(justify="center", width=width + 1 - width % 2, no_wrap=True)
    for row in cells:
        board.add_row(*row)
    return board


def _move_table(view: AnswerView, most: int | None) -> Table:
    table, columns = Table(box=None, header_style="dim", pad_edge=False), move_columns(view)
    table.add_column("move", overflow="fold")
    for title in columns:
        table.add_column(title, justify="right", no_wrap=True)
    for move, *figures in islice(zip(view.moves, *columns.values(), strict=True), most):
        table.add_row(Text(move.action), *figures, style=_BEST if view.valued and move is view.moves[0] else "")
    if left_out := len(view.moves) - table.row_count:
        table.add_row(f"and {left_out:,} more", style="dim")
    return table
