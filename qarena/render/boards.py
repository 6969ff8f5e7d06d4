"""Draws boards as HTML. A board is a table, so it can still be read where styles are stripped."""

from collections.abc import Collection, Mapping, Sequence
from functools import cache
from html import escape
from importlib.resources import files
from typing import NamedTuple

Cell = tuple[int, int]
Grid = Sequence[Sequence[str]]


class Look(NamedTuple):
    """What a game adds to the labels of its grid."""

    style: str = ""
    row_names: Sequence[str] = ()
    column_names: Sequence[str] = ()
    winning: Collection[Cell] = ()
    moves: Mapping[Cell, str] = {}
    """The move that a click on each cell asks for."""


PLAIN = Look()


@cache
def stylesheet(name: str) -> str:
    return files("qarena.render").joinpath(f"templates/{name}.css").read_text(encoding="utf-8")


def board_style(package: str) -> str:
    """The `board.css` in a game's folder."""
    return files(package).joinpath("board.css").read_text(encoding="utf-8")


def standalone(markup: str) -> str:
    """Adds the styles of boards to `markup`, because a notebook has no stylesheet of ours."""
    return f"<style>{stylesheet('boards')}</style>{markup}"


def board_html(game: str, grid: Grid, look: Look = PLAIN, inserts: Mapping[Cell, str] = {}) -> str:
    """`inserts` are markup for some cells, by row and column. Labels and the game's name are text."""

    def cell(y: int, x: int, label: str) -> str:
        data = {
            "piece": label,
            "move": look.moves.get((y, x)),
            "winning": "" if (y, x) in look.winning else None,
            "row": look.row_names[y] if look.row_names and x == 0 else None,
            "column": look.column_names[x] if look.column_names and y == len(grid) - 1 else None,
        }
        attributes = "".join(f' data-{name}="{escape(value)}"' for name, value in data.items() if value is not None)
        return f"<td{attributes}><span>{escape(label)}</span>{inserts.get((y, x), '')}</td>"

    rows = "".join(
        f"<tr>{''.join(cell(y, x, label) for x, label in enumerate(row))}</tr>" for y, row in enumerate(grid)
    )
    columns = max(map(len, grid), default=1)
    wordy = " qa-wordy" if any(len(label) > 6 or " " in label for row in grid for label in row) else ""
    style = f"<style>{look.style}</style>" if look.style else ""
    return (
        f'<div class="qa-board{wordy}" data-game="{escape(game)}" style="--columns:{columns};--rows:{len(grid)}">'
        f"{style}<table>{rows}</table></div>"
    )


def level_html(game: str, title: str, grid: Grid, style: str) -> str:
    return standalone(f"<p>{escape(title)}</p>{board_html(game, grid, Look(style))}")
