"""How any table is read and played by, whichever algorithm filled it."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Protocol

import numpy as np

from qarena.games.contract import Game, State
from qarena.store.rows import Reader, Rows
from qarena.tables.plain_layer import PlainLayer
from qarena.tables.plain_network import PlainNetwork

Move = tuple[State, int, State]
"""A position, an action, and the afterstate."""


class QFunction(Protocol):
    """A `@compiled` view of a table. It may hold scratch space, so each thread needs its own.

    Unless one value speaks for all players (`Turns.one_value`), it also has `q_for(game, state, action, after, reward,
    player)`: what the move is worth to that player.
    """

    def q(self, game: Game, state: State, action: int, after: State, reward: float) -> float:
        """What a move is worth to the mover, in the game's own rewards."""


class ValueTable(ABC):
    """A table to read and play by."""

    table: Reader
    columns: tuple[str, ...]
    """The columns that playing needs."""
    read_whole: bool = False
    """Whether every value rests on most of the rows, so that a query had better load them all."""
    cache_in_search: bool = False
    """Whether values depend on the afterstate alone, and take longer to compute than to find in a cache."""

    @abstractmethod
    def q_function(self) -> QFunction:
        """A view for this thread, which is valid until the table next changes."""

    @abstractmethod
    def keys(self, move: Move) -> Sequence[int]:
        """The rows that valuing a move reads, as unsigned integers."""

    @abstractmethod
    def rows(self) -> Rows:
        """The rows from which `table.load` makes a table that plays alike."""

    def visits(self, move: Move) -> int | None:
        return None

    def knows(self, move: Move) -> bool:
        """Whether a move's value has been learned, and is not just the initial one."""
        return self.visits(move) != 0

    def shown(self, q: float) -> float:
        """Converts `q` to the scale that the table learned it on."""
        return q

    def readable(self, rows: Rows) -> Rows:
        """Converts stored rows to the columns that a person would want listed."""
        return rows

    def afterstate_values(self, afterstates: Sequence[State], players: Sequence[int]) -> np.ndarray | None:
        """What the table has learned for each, with no look-ahead. None if its rows are for moves and not positions.

        In a game with its own turn order, `players` says whose value is meant.
        """
        return None

    def plain_network(self) -> PlainNetwork | PlainLayer | None:
        """The table as arrays, if it is a network."""
        return None
