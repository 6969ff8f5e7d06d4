"""What the forms of the network share. Each rates the options of a position, and is a `QFunction`."""

from typing import Any, NamedTuple

import numpy as np

from qarena.games.contract import Game, State
from qarena.games.turns import Turns
from qarena.learning.network.inputs import Inputs
from qarena.learning.network.layer import HiddenLayer

OPTION = np.dtype(
    [("action", "i8"), ("reward", "f8"), ("from", "i4"), ("moves", "i4"), ("turn", "i4"), ("solved", "?")], align=True
)
"""`turn` is the player who moves next. `from` and `moves` serve a turn of several moves."""


class Form(NamedTuple):
    """Each player to move has heads of their own, one for each seat counted from that player."""

    layer: HiddenLayer
    inputs: Inputs
    turns: Turns
    first_head: int
    first_action: int
    action_rows: int
    """How many rows each mover has for actions."""
    discount: float
    actions: np.ndarray
    options: np.ndarray
    scores: np.ndarray
    """What each option is worth to the mover."""
    option_rows: np.ndarray
    rows: np.ndarray
    removed: np.ndarray
    added: np.ndarray
    """With `removed`, a list for each option: the rows in which it differs from the position in `rows`."""
    heads: np.ndarray
    outputs: np.ndarray
    returns: np.ndarray
    steps: np.ndarray
    seen: np.ndarray

    def q(self, game: Game, state: State, action: int, after: State, reward: float) -> float:
        return self.q_for(game, state, action, after, reward, self.turns.mover(game, state, 0))  # type: ignore[attr-defined]

    def knows_for(self, player: int, mover: int) -> bool:
        """Whether its values at the turn of `mover` rest on all that `player` knows."""
        return True

    def accumulate(self, turn: int) -> tuple[int, int]:
        """Sums up the position in `rows`. Returns the head of the player `turn`, and how many cells are filled."""
        filled = self.inputs.list_filled(self.rows, self.added)
        self.inputs.add_tuples(self.added, filled)
        self.layer.accumulate(self.added)
        return self.head(turn, self.rows, filled), filled

    def value_changes(self, count: int) -> None:
        """Puts the values of the first `count` lists into `outputs`."""
        self.layer.outputs_after(self.removed, self.added, self.heads, self.outputs[:count])
        for i in range(count):
            self.outputs[i] = self.layer.link.value(self.outputs[i])

    def head(self, turn: int, rows: np.ndarray, filled: int) -> int:
        return self.first_head + self.shown_turn(turn, rows, filled) * self.turns.players

    def shown_turn(self, turn: int, rows: np.ndarray, filled: int) -> int:
        """Where a game names no mover, `turn` is only counted from some position, so the cells have to say."""
        return turn if self.turns.names_mover else self.inputs.turn(rows, filled)

    def seat(self, player: int, first: int) -> int:
        return player - first + (self.turns.players if player < first else 0)

    def fill_sample(self, sample: Any, filled: np.ndarray, rows: np.ndarray, turn: int, action_row: int) -> None:
        sample["count"] = count = self.inputs.list_filled(rows, filled)
        sample["head"], sample["first_player"], sample["action_row"] = self.head(turn, rows, count), turn, action_row
