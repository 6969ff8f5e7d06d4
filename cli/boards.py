"""Draws a board in the terminal, with the value of each move."""

from typing import TYPE_CHECKING

from rich import box
from rich.console import Group, RenderableType
from rich.table import Table
from rich.text import Text

if TYPE_CHECKING:
    from qarena.games.rules import Rules
    from qarena.learning.agent import Answer

Cell = tuple[int, int]

_STYLES = {"X": "bold red", "O": "bold yellow", "#": "dim", "$": "yellow", "*": "green", ".": "cyan"}
_BEST = "bold green"
_RESULTS = {
    "first": "The first player has won.",
    "second": "The second player has won.",
    "draw": "The game is drawn.",
    "over": "The game is over.",
    "solved": "The level is solved.",
    "stuck": "No push is left.",
}
_LARGEST_RULED_BOARD = 12


def draw_answer(rules: "Rules", answer: "Answer") -> RenderableType:
    """The board, and beside it the moves from best to worst."""
    layout = Table.grid(padding=(0, 3))
    if answer.terminal:
        result = str(answer.result)
        layout.add_row(draw_board(answer.grid), Text(_RESULTS.get(result, result)))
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


def show_value(value: float) -> str:
    return f"{value:,.0f}" if abs(value) >= 100 else f"{round(value, 2) + 0.0:+.2f}"


def _hints(rules: "Rules", answer: "Answer") -> dict[Cell, Text]:
    """In a game of placing marks, each move's value goes into the cell that it fills."""
    if rules.facts.players != 2:
        return {}
    state, hints = rules.parse(answer.position), {}
    actions = rules.moves(state)
    for move in answer.actions:
        after = rules.game.grid(rules.play(state, actions[move.action])[0])
        filled = _occupied(after) - _occupied(answer.grid)
        if len(filled) == 1 and _occupied(answer.grid) <= _occupied(after):
            hints[filled.pop()] = Text(show_value(move.q), _BEST if move.action == answer.best else "dim")
    return hints


def _occupied(grid: list[list[str]]) -> set[Cell]:
    return {(y, x) for y, row in enumerate(grid) for x, label in enumerate(row) if label}


def _moves(answer: "Answer") -> Table:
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
