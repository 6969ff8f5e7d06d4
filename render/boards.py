"""Draws boards as HTML. A board is a table, so it can still be read where styles are stripped."""

from collections.abc import Mapping, Sequence
from functools import cache
from html import escape
from importlib.resources import files

Cell = tuple[int, int]
Grid = Sequence[Sequence[str]]


@cache
def stylesheet(name: str) -> str:
    return files("qarena.render").joinpath(f"templates/{name}.css").read_text(encoding="utf-8")


def standalone(markup: str) -> str:
    """Adds the styles of boards to `markup`, because a notebook has no stylesheet of ours."""
    return f"<style>{stylesheet('boards')}</style>{markup}"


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


def level_html(game: str, title: str, grid: Grid) -> str:
    return standalone(f"<p>{escape(title)}</p>{board_html(game, grid)}")


def _cell(label: str, insert: str) -> str:
    return f'<td data-piece="{escape(label)}"><span>{escape(label)}</span>{insert}</td>'
