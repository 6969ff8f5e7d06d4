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
    picks: Mapping[Cell, str] = {}
    """For a move that is made in parts: where a piece can go `from`, which is `picked`, and where that can go `to`."""


PLAIN = Look()
_LARGEST_COARSE_BOARD = 9


@cache
def stylesheet(name: str) -> str:
    return files("qarena.render").joinpath(f"templates/{name}.css").read_text(encoding="utf-8")


def board_style(package: str) -> str:
    """The `board.css` in a game's folder."""
    return files(package).joinpath("board.css").read_text(encoding="utf-8")


def standalone(markup: str) -> str:
    """Adds the styles of boards to `markup`, because a notebook has no stylesheet of ours."""
    return f"<style>{stylesheet('boards')}</style>{markup}"


def changed_cells(before: Grid, after: Grid) -> list[Cell]:
    """A board of a single cell has none."""
    rows = enumerate(zip(before, after, strict=False))
    cells = [(y, x) for y, pair in rows for x, (old, new) in enumerate(zip(*pair, strict=False)) if old != new]
    return cells if sum(map(len, after)) > 1 else []


def board_html(game: str, grid: Grid, look: Look = PLAIN, inserts: Mapping[Cell, str] = {}) -> str:
    """`inserts` are markup for some cells, by row and column. Labels and the game's name are text."""

    def cell(y: int, x: int, label: str) -> str:
        data = {
            "piece": label,
            "move": look.moves.get((y, x)),
            "pick": look.picks.get((y, x)),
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
    kinds = {
        "qa-wordy": any(len(label) > 6 or " " in label for row in grid for label in row),
        "qa-fine": max(columns, len(grid)) > _LARGEST_COARSE_BOARD,
        "qa-unnamed": not (look.column_names or look.moves),
    }
    classes = " ".join(["qa-board", *filter(kinds.get, kinds)])
    style = f"<style>{look.style}</style>" if look.style else ""
    return (
        f'<div class="{classes}" data-game="{escape(game)}" style="--columns:{columns};--rows:{len(grid)}">'
        f"{style}<table>{rows}</table></div>"
    )


def titled_board(game: str, title: str, grid: Grid, style: str) -> str:
    return standalone(f"<p>{escape(title)}</p>{board_html(game, grid, Look(style))}")
