"""Positions in bulk: their cells as an array, and a table's own values of them."""

from collections.abc import Iterable, Sequence

import numpy as np
from numpy.typing import ArrayLike

from qarena.core.errors import InputError
from qarena.core.jit.decorators import kernel
from qarena.games.contract import Game, State, defines
from qarena.games.rules import Rules
from qarena.tables.value_table import ValueTable

Positions = Iterable[str] | ArrayLike


def cell_sizes(rules: Rules) -> tuple[int, ...]:
    """How many values each column of `cells_of` can take."""
    return rules.facts.cells + (rules.facts.players,) * 2 * rules.names_mover


def cells_of(rules: Rules, positions: Iterable[str], player: int | None = None) -> np.ndarray:
    if not rules.facts.cells or (rules.has_views and not defines(type(rules.game), "view_cell")):
        raise InputError(f"{rules.facts.name} lists no cells: use its positions as text")
    states = [rules.parse(position) for position in _listed(positions)]
    return cells_of_states(rules, states, _players(rules, states, player))


def cells_of_states(rules: Rules, states: Sequence[State], players: Sequence[int]) -> np.ndarray:
    """A game with its own turn order gets two more columns: the current player, and the player whose value is meant.

    With hidden cards, the cells are that player's view.
    """
    cells, count = np.empty((len(states), len(cell_sizes(rules))), np.int64), len(rules.facts.cells)
    for state, player, row in zip(states, players, cells, strict=True):
        if rules.has_views:
            _fill_view(rules.game, state, player, row[:count])
        else:
            _fill(rules.game, state, row[:count])
    if rules.names_mover:
        cells[:, count], cells[:, count + 1] = [rules.mover(state) for state in states], players
    return cells


def values_of(rules: Rules, table: ValueTable, positions: Positions, player: int | None = None) -> np.ndarray:
    given = positions if isinstance(positions, np.ndarray) and positions.dtype.kind not in "OTU" else _listed(positions)
    are_texts = isinstance(given, list) and (not given or isinstance(given[0], str))
    if network := table.plain_network():
        if player is not None and not are_texts:
            raise InputError("an array of cells says whose value is meant: give `player` to `cells` instead")
        return network.values(_checked(rules, cells_of(rules, given, player) if are_texts else given))
    if not are_texts:
        raise InputError(
            "only a network or an n-tuple table reads cells: give this table its positions as a list of texts"
        )
    states = [rules.parse(position) for position in given]
    if (values := table.afterstate_values(states, _players(rules, states, player))) is None:
        raise InputError(
            "this table has values for moves, and none for positions: "
            "use `agent.query` or `run.table()`, or train with rows=afterstates"
        )
    return values


def _listed(positions: object) -> list:
    if hasattr(positions, "__array__"):  # Iterating over a data frame would give the names of its columns.
        positions = np.asarray(positions).tolist()
    if isinstance(positions, str | bytes) or not isinstance(positions, Iterable):
        raise InputError(f"give a list of positions, even for one, and not a {type(positions).__name__}")
    return list(positions)


def _players(rules: Rules, states: Sequence[State], player: int | None) -> list[int]:
    """Whose value is meant in each position. By default it is that of the seat before the current player's.

    With hidden cards a table values only the moves of the current player.
    """
    players = rules.facts.players
    if rules.has_views:
        if player is not None:
            raise InputError(f"in {rules.facts.name} cells and values are always the mover's: leave out `player`")
        return [rules.mover(state) for state in states]
    if player is None:
        return [(rules.mover(state) - 1) % players if rules.names_mover else 0 for state in states]
    if not rules.names_mover:
        raise InputError(f"in {rules.facts.name} a value is always that of the player who moved: leave out `player`")
    if not isinstance(player, int | np.integer) or not 0 <= player < players:
        raise InputError(f"`player` is a seat from 0 to {players - 1}, not {player!r}")
    return [int(player)] * len(states)


def _checked(rules: Rules, given: ArrayLike) -> np.ndarray:
    sizes, name = np.array(cell_sizes(rules)), rules.facts.name
    form = f"a position of {name} is a row of {len(sizes)} whole numbers, as `agent.cells` gives it"
    try:
        cells = np.asarray(given)
    except ValueError:
        raise InputError(f"{form}, but these rows differ in length") from None
    if cells.dtype.kind not in "iu" or cells.shape[1:] != sizes.shape:
        raise InputError(f"{form}, but this array has the shape {cells.shape} and the type {cells.dtype}")
    if (wrong := (cells < 0) | (cells >= sizes)).any():
        row, cell = divmod(int(wrong.argmax()), len(sizes))
        raise InputError(
            f"cell {cell} of position {row} is {cells[row, cell]}, but in {name} it goes from 0 to {sizes[cell] - 1}"
        )
    return cells


@kernel
def _fill(game: Game, state: State, row: np.ndarray) -> None:
    for number in range(len(row)):
        row[number] = game.cell(state, number)


@kernel
def _fill_view(game: Game, state: State, player: int, row: np.ndarray) -> None:
    for number in range(len(row)):
        row[number] = game.view_cell(state, player, number)
