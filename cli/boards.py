"""Draws a board in the terminal, with the value of each move."""

from rich import box
from rich.console import Group, RenderableType
from rich.table import Table
from rich.text import Text

from qarena.games.rules import Rules
from qarena.learning.agent import Answer
from qarena.render.answers import RESULTS, show_value
from qarena.render.boards import Cell, move_cells

_STYLES = {"X": "bold red", "O": "bold yellow", "#": "dim", "$": "yellow", "*": "green", ".": "cyan"}
_BEST = "bold green"
_LARGEST_RULED_BOARD = 12


def draw_answer(rules: Rules, answer: Answer) -> RenderableType:
    """The board, and beside it the moves from best to worst."""
    layout = Table.grid(padding=(0, 3))
    if answer.terminal:
        result = str(answer.result)
        layout.add_row(draw_board(answer.grid), Text(RESULTS.get(result, result)))
    else:
        layout.add_row(draw_board(answer.grid, _hints(rules, answer)), _moves(answer))
    return Group(Text(answer.position if "\n" not in answer.position else "", style="bold"), layout)


def draw_board(grid: list[list[str]], hints: dict[Cell, Text] | None = None) -> RenderableType:
    """`hints` are written into empty cells, by row and column."""
    columns = max(map(len, grid))
    if columns > _LARGEST_RULED_BOARD or any("#" in row for row in grid):  # walls draw their own lines
        lines = [Text.assemble(*((label or " ", _STYLES.get(label, "")) for label in row)) for row in grid]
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


def _hints(rules: Rules, answer: Answer) -> dict[Cell, Text]:
    """In a game of placing marks, each move's value goes into the cell that it fills."""
    cells = move_cells(rules, rules.parse(answer.position))
    return {
        cells[move.action]: Text(show_value(move.q), _BEST if move.action == answer.best else "dim")
        for move in sorted(answer.actions, key=lambda move: move.q)
        if move.action in cells
    }


def _moves(answer: Answer) -> Table:
    moves = sorted(answer.actions, key=lambda move: (move.action != answer.best, -move.q))
    counted, rewarded = moves[0].visits is not None, any(move.reward for move in moves)
    table = Table(box=None, header_style="dim", pad_edge=False)
    table.add_column("move", overflow="fold")
    for title in ["value", *["reward"] * rewarded, *["visits"] * counted]:
        table.add_column(title, justify="right", no_wrap=True)
    table.add_column()
    for move in moves:
        best = move.action == answer.best
        figures = [show_value(move.q), *[f"{move.reward:,g}"] * rewarded, *[f"{move.visits or 0:,}"] * counted]
        table.add_row(Text(move.action), *figures, "best" * best, style=_BEST if best else "")
    return table
