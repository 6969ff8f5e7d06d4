"""Reads all the cells of a position at once, in the way that is quickest for the kind of game."""

from collections.abc import Callable
from typing import Any

import numpy as np

from qarena.core.jit.decorators import compiled_version
from qarena.core.jit.objects import ObjectType
from qarena.games.contract import Game, State

MOST_UNROLLED = 256


def read_cells(
    game: Game,
    state: State,
    player: int | None,
    unrolled: tuple[int, ...],
    sizes: np.ndarray,
    offsets: np.ndarray,
    cells: np.ndarray,
) -> bool:
    """Fills `cells` with each value plus its offset, and says if one is beyond its size. Only kernels can call it.

    With a `player`, they are the cells of that player's view. `unrolled` has an item for each cell, or none. A tuple's
    length is a constant to the compiler, which can then read many cells in one instruction. Rules in Python are asked
    once for all cells.
    """
    raise NotImplementedError


@compiled_version(read_cells)
def _compiled_reader(game: Any, state: Any, *others: Any) -> Callable[..., Any]:
    return _at_once if isinstance(state, ObjectType) else _one_by_one


def _at_once(game: Any, state: Any, player: int | None, unrolled: Any, sizes: Any, offsets: Any, cells: Any) -> bool:
    values, stray = state.cells() if player is None else game.views.cells(state, player), False
    for number in range(len(offsets)):
        cells[number], stray = offsets[number] + values[number], stray | (values[number] >= sizes[number])
    return stray


def _one_by_one(game: Any, state: Any, player: int | None, unrolled: Any, sizes: Any, offsets: Any, cells: Any) -> Any:
    stray: Any = False
    for number in range(len(unrolled) or len(offsets)):
        value = np.uint16(game.cell(state, number) if player is None else game.view_cell(state, player, number))
        cells[number], stray = offsets[number] + value, stray | (value >= sizes[number])
    return stray
