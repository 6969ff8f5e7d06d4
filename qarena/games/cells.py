"""Reads all the cells of a position at once, in the way that is quickest for the kind of game."""

import numpy as np
from numba.extending import overload

from qarena.core.jit.objects import ObjectType
from qarena.games.contract import Game, State

MOST_UNROLLED = 256


def read_cells(
    game: Game, state: State, unrolled: tuple[int, ...], sizes: np.ndarray, offsets: np.ndarray, cells: np.ndarray
) -> bool:
    """Fills `cells` with each value plus its offset, and says if one is beyond its size. Only kernels can call it.

    `unrolled` has an item for each cell, or none. A tuple's length is a constant to the compiler, which can then read
    many cells in one instruction. Rules in Python are asked once for all cells.
    """
    raise NotImplementedError


@overload(read_cells, jit_options={"forceinline": True})
def _compiled_reader(game, state, unrolled, sizes, offsets, cells):  # type: ignore[no-untyped-def]  # Numba wants both signatures alike
    def at_once(game, state, unrolled, sizes, offsets, cells):  # type: ignore[no-untyped-def]
        values, stray = state.cells(), False
        for number in range(len(offsets)):
            cells[number], stray = offsets[number] + values[number], stray | (values[number] >= sizes[number])
        return stray

    def one_by_one(game, state, unrolled, sizes, offsets, cells):  # type: ignore[no-untyped-def]
        stray = False
        for number in range(len(unrolled) or len(offsets)):
            value = np.uint16(game.cell(state, number))
            cells[number], stray = offsets[number] + value, stray | (value >= sizes[number])
        return stray

    return at_once if isinstance(state, ObjectType) else one_by_one


def read_view_cells(
    game: Game, state: State, player: int, sizes: np.ndarray, offsets: np.ndarray, cells: np.ndarray
) -> bool:
    """The same for the cells as `player` sees them."""
    raise NotImplementedError


@overload(read_view_cells, jit_options={"forceinline": True})
def _compiled_view_reader(game, state, player, sizes, offsets, cells):  # type: ignore[no-untyped-def]  # As above
    def at_once(game, state, player, sizes, offsets, cells):  # type: ignore[no-untyped-def]
        values = game.views.cells(state, player)  # They have been checked.
        for number in range(len(offsets)):
            cells[number] = offsets[number] + values[number]
        return False

    def one_by_one(game, state, player, sizes, offsets, cells):  # type: ignore[no-untyped-def]
        stray = False
        for number in range(len(offsets)):
            value = np.uint16(game.view_cell(state, player, number))
            cells[number], stray = offsets[number] + value, stray | (value >= sizes[number])
        return stray

    return at_once if isinstance(state, ObjectType) else one_by_one
