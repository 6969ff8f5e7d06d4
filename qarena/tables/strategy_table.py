"""A table that gives each move a probability. It has a row for each view and action, and reads nothing else."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple, NoReturn, TypeVar

import numpy as np

from qarena.games.contract import State
from qarena.games.rules import Rules
from qarena.store.rows import Rows
from qarena.tables.exact import ExactTable
from qarena.tables.value_table import Move, ValueTable

P = TypeVar("P", float, np.ndarray)


def at_temperature(probability: P, at_random: P, temperature: float) -> P:
    """For a mixed strategy, a temperature is the odds of making a random move in place of the strategy's."""
    return (probability + temperature * at_random) / (1 + temperature)


def move_keys(view_key: int, actions: Iterable[int]) -> list[int]:
    """A view's rows are adjacent, so that they share cache lines."""
    return [(view_key + action) % 2**64 for action in actions]


class MixedMove(NamedTuple):
    actions: list[int]
    probabilities: list[float]
    values: list[float]
    """The return that the mover can expect of the whole game, or minus infinity where nothing has been learned."""
    known: bool
    """If training has not met the view, all moves are equally likely."""


class StrategyTable(ValueTable):
    """A view's moves are played in proportion to their `weight`. A move is worth its `value` over its `reach`."""

    table: ExactTable

    def __init__(self, rules: Rules, table: ExactTable) -> None:
        self._rules, self.table = rules, table
        self.columns = tuple(column.name for column in table.schema)

    def mixed_move(self, state: State) -> MixedMove:
        actions = self._rules.legal(state)
        if not actions:
            return MixedMove([], [], [], True)
        records = self.table.lookup(np.array(self._keys(state, actions), np.uint64)).columns
        weights, values, reaches = (records[name].tolist() for name in ("weight", "value", "reach"))
        total = sum(weights)
        probabilities = [weight / total if total > 0 else 1 / len(actions) for weight in weights]
        values = [value / reach if reach > 0 else -np.inf for value, reach in zip(values, reaches, strict=True)]
        return MixedMove(actions, probabilities, values, total > 0)

    def weights(self, keys: np.ndarray) -> np.ndarray:
        return self.table.lookup(keys).columns["weight"]

    def q_function(self) -> NoReturn:
        raise TypeError("playing a mixed strategy's best value would give its cards away: draw from `mixed_move`")

    def keys(self, move: Move) -> Sequence[int]:
        return self._keys(move[0], [move[1]])

    def rows(self) -> Rows:
        return self.table.rows()

    def visits(self, move: Move) -> int:
        return int(self.table.lookup(np.array(self.keys(move), np.uint64)).columns["visits"][0])

    def readable(self, rows: Rows) -> Rows:
        value, reach = rows.columns["value"], rows.columns["reach"]
        values = np.divide(value, reach, out=np.full(len(rows), np.nan), where=reach > 0)
        others = {name: column for name, column in rows.columns.items() if name not in ("value", "reach")}
        return Rows(rows.keys, {"value": values, **others})

    def _keys(self, state: State, actions: Sequence[int]) -> list[int]:
        return move_keys(self._rules.view_key(state, self._rules.mover(state)), actions)
