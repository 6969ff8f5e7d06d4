"""A kit algorithm's table: how its columns are stored, and how players and people read them."""

from collections.abc import Sequence

import numpy as np

from qarena.games.rules import Rules
from qarena.learning.kit.columns import KINDS, WRITES, KitColumn, Storage, Visits
from qarena.learning.kit.q_function import KitQ, row_origin
from qarena.learning.kit.recipe import DeclaredColumn, KitRecipe
from qarena.store.rows import Column, Rows, Schema
from qarena.tables.exact import ExactTable, keep_fields
from qarena.tables.value_table import Move, ValueTable

_LISTED_BESIDE = ("value", "position", "action", "player", "after", "reward", "lookahead_q", "q")
"""A listing of the table has columns of these names already."""


def schema_of(columns: Sequence[DeclaredColumn]) -> Schema:
    stored: list[Column] = []
    for name, kind, initial in columns:
        if kind == "mean":
            stored += [Column(name, "<f8", "add"), Column(_count_of(name), "<f8", "add")]
        else:
            stored.append(Column(name, "<f8", "add" if kind == "sum" else kind, initial))
    return (*stored, Column("visits", "<i8", "add"))


def _count_of(name: str) -> str:
    return f"{name}.count"


class KitValues(ValueTable):
    table: ExactTable

    def __init__(self, rules: Rules, recipe: KitRecipe, table: ExactTable) -> None:
        self.rules, self.recipe, self.table = rules, recipe, table
        self.columns = tuple(column.name for column in table.schema)
        self._storage: Storage | None = None
        offsets = {name: field[1] for name, field in (table.slots.records.dtype.fields or {}).items()}
        keeps = {name: offsets[field] // 4 for name, field in keep_fields(table.schema).items()}
        self._unbound = {
            name: KINDS[kind](initial, None, offsets[name] // 8, keeps.get(name, offsets.get(_count_of(name), 0) // 8))
            for name, kind, initial in recipe.columns
        }
        played = ((self._unbound[name], name not in keeps) for name in recipe.plays_by)
        self._played = tuple((one.place, one.second_place * counted, one.initial) for one, counted in played)

    def rows(self) -> Rows:
        return self.table.rows()

    def storage(self) -> Storage:
        """It is valid until the table next grows."""
        storage, slots = self._storage, self.table.slots
        if storage is None or storage.slots is not slots:
            numbers, keeps = (slots.records.view(kind).reshape(len(slots.records), -1) for kind in ("f8", "f4"))
            max_rows = min(self.recipe.max_rows, 7 * len(slots.records) // 8)  # Probing needs some empty slots.
            storage = self._storage = Storage(slots, numbers, keeps, max_rows, np.zeros(1, WRITES))
        return storage

    def bound_columns(self, storage: Storage) -> dict[str, KitColumn]:
        columns = {"visits": Visits(0.0), **self._unbound}
        return {name: column._replace(storage=storage) for name, column in columns.items()}

    def q_function(self) -> KitQ:
        return KitQ(self.storage(), self.rules.turns, self._played)

    def keys(self, move: Move) -> Sequence[int]:
        """Unless one value speaks for all players, there is one for each seat, in the order of the seats."""
        players = 1 if self.rules.turns.one_value else self.rules.facts.players
        mover = self.rules.mover(move[0])
        return [self._key(move, (player - mover) % players) for player in range(players)]

    def visits(self, move: Move) -> int:
        return int(self.table.lookup(np.array([self._key(move, 0)], np.uint64)).columns["visits"][0])

    def readable(self, rows: Rows) -> Rows:
        """Lists what players go by as `value`, and then each other column."""
        columns = {name: _read(rows, name, kind, initial) for name, kind, initial in self.recipe.columns}
        value = np.mean([columns[name] for name in self.recipe.plays_by], axis=0)
        others = {
            f"{name}_column" if name in _LISTED_BESIDE else name: column
            for name, column in columns.items()
            if (name,) != self.recipe.plays_by
        }
        return Rows(rows.keys, {"value": value, **others, "visits": rows.columns["visits"]})

    def _key(self, move: Move, seats_on: int) -> int:
        return (row_origin(self.rules.key(move[0]), seats_on) + move[1]) % 2**64


def _read(rows: Rows, name: str, kind: str, initial: float) -> np.ndarray:
    if kind != "mean":
        return rows.columns[name]
    counts = rows.columns[_count_of(name)]
    return np.divide(rows.columns[name], counts, out=np.full(len(rows), initial), where=counts > 0)
