"""Boards as HTML, for notebooks and pages. A board is a table, so it can still be read where styles are stripped."""

from collections.abc import Mapping, Sequence
from functools import cache
from html import escape
from importlib.resources import files
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from qarena.games.rules import Rules

Cell = tuple[int, int]
Grid = Sequence[Sequence[str]]


@cache
def board_styles() -> str:
    return files("qarena.render").joinpath("templates/boards.css").read_text(encoding="utf-8")


def standalone(markup: str) -> str:
    """`markup` with its styles, as a notebook needs it."""
    return f"<style>{board_styles()}</style>{markup}"


def board_html(game: str, grid: Grid, inserts: Mapping[Cell, str] = {}) -> str:
    """`inserts` are markup for some cells, by row and column. Labels and the game's name are text."""
    rows = "".join(
        "<tr>" + "".join(_cell(label, inserts.get((y, x), "")) for x, label in enumerate(row)) + "</tr>"
        for y, row in enumerate(grid)
    )
    columns = max(map(len, grid), default=1)
    wordy = " qa-wordy" if any(len(label) > 5 for row in grid for label in row) else ""
    return (
        f'<div class="qa-board{wordy}" data-game="{escape(game)}" style="--columns:{columns};--rows:{len(grid)}">'
        f"<table>{rows}</table></div>"
    )


def move_cells(rules: "Rules", state: Any) -> dict[str, Cell]:
    """For each move that puts a piece on one cell, that cell: where a mark is placed, or a box is pushed to."""
    if (is_piece := rules.definition.placed_pieces(rules.facts.players)) is None:
        return {}

    def pieces(state: Any) -> set[Cell]:
        labels = [((y, x), label) for y, row in enumerate(rules.game.grid(state)) for x, label in enumerate(row)]
        return {cell for cell, label in labels if is_piece(label)}

    before = pieces(state)
    filled = {name: pieces(rules.play(state, action)[0]) - before for name, action in rules.moves(state).items()}
    return {name: cells.pop() for name, cells in filled.items() if len(cells) == 1}


def _cell(label: str, insert: str) -> str:
    return f'<td data-piece="{escape(label)}"><span>{escape(label)}</span>{insert}</td>'
