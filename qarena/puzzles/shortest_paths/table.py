"""What is known of a puzzle's positions: a bound from below on the moves still needed, and a bound from above.

A solution is always written whole, so a position with `proven` n has a move to one with less. Following the least
therefore reaches the goal, however the solutions of many workers have crossed.
"""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

import numpy as np

from qarena.core.jit.decorators import compiled, kernel
from qarena.games.contract import Game, State
from qarena.games.rules import Rules
from qarena.puzzles.contract import UNREACHABLE
from qarena.puzzles.values import Basis, Proof
from qarena.store.rows import Column, initial_rows
from qarena.tables.exact import ExactTable, Slots

SCHEMA = (
    Column("estimate", "<i4", "max"),
    Column("proven", "<i4", "min", UNREACHABLE),
    Column("visits", "<i8", "add"),
    # The rest is kept for the start of each level, so that a resumed run goes on where it was.
    Column("attempts", "<i4", "max"),
    Column("reworks", "<i4", "max"),
    Column("counted", "<i4", "max"),
)


@compiled
class PathsQ(NamedTuple):
    slots: Slots
    actions: np.ndarray
    last: np.ndarray
    """The key of the position last asked about, and the least `proven` among its moves; -1 before the first."""

    def q(self, game: Game, state: State, action: int, after: State, reward: float) -> float:
        """A move that is not proven is valued by its estimate, but always below the best one that is."""
        solved, value = game.known_value(after)
        if solved:
            return reward + value
        row = self.slots.records[self.slots.find(game.key(after))]
        if row["proven"] != UNREACHABLE:
            return reward - row["proven"]
        key = game.key(state)
        if self.slots.records[self.slots.find(key)]["estimate"] == UNREACHABLE:
            return reward - UNREACHABLE
        if self.last[1] < 0 or self.last[0] != key:
            self.last[0], self.last[1] = key, _proven_move(game, self.slots, state, self.actions)[1]
        below_proven = self.last[1] + 1 if self.last[1] != UNREACHABLE else 0
        return reward + min(game.heuristic_value(after), -max(row["estimate"], below_proven))


@compiled
class PathsVisits(NamedTuple):
    slots: Slots

    def visits(self, key: int) -> int:
        return self.slots.records[self.slots.find(key)]["visits"]


class PathsTable(ExactTable):
    def __init__(self, rules: Rules) -> None:
        super().__init__(SCHEMA)
        self.rules = rules

    def q_function(self) -> PathsQ:
        return PathsQ(self.slots, self.rules.action_buffer(), np.array([0, -1]))

    def visits(self) -> PathsVisits:
        return PathsVisits(self.slots)

    def key(self, state: State) -> int:
        return self.rules.key(state)

    def row(self, key: int) -> np.void:
        return self.slots.records[_find(self.slots, key)].copy()

    def merge_column(self, column: str, values: Mapping[int, int]) -> None:
        """Merges values by key into one column, by its rule."""
        changes = initial_rows(SCHEMA, np.array(list(values), np.int64).view(np.uint64))
        changes.columns[column][:] = list(values.values())
        self.learn(changes)

    def proven_move(self, state: State) -> int | None:
        """The first move of the shortest solution known."""
        action, proven = _proven_move(self.rules.game, self.slots, state, self.rules.action_buffer())
        return None if proven == UNREACHABLE else action

    def solution(self, state: State) -> Iterator[tuple[int, State]]:
        """Each move of that solution, with the position after it."""
        for _ in range(self.row(self.key(state))["proven"]):
            if (action := self.proven_move(state)) is None:
                return
            state = self.rules.play(state, action)[0]
            yield action, state

    def proof(self, state: State) -> Proof:
        row, actions = self.row(self.key(state)), [action for action, _ in self.solution(state)]
        if row["proven"] == UNREACHABLE and not actions:
            return Proof(None, final=bool(row["estimate"] == UNREACHABLE))
        return Proof(actions, final=len(actions) <= int(row["estimate"]))

    def basis(self, state: State) -> Basis:
        """It reads only the rows of the position and of its moves."""
        proven = _proven_move(self.rules.game, self.slots, state, self.rules.action_buffer())[1]
        if proven == UNREACHABLE:
            return "estimate"
        return "proved" if proven < self.row(self.key(state))["estimate"] else "solution"


@kernel
def _find(slots: Slots, key: int) -> int:
    return slots.find(key)


@kernel
def _proven_move(game: Game, slots: Slots, state: State, actions: np.ndarray) -> tuple[int, int]:
    best, least = 0, UNREACHABLE
    for index in range(game.legal(state, actions)):
        proven = slots.records[_find(slots, game.key(game.play(state, actions[index])[0]))]["proven"]
        if proven < least:
            best, least = actions[index], proven
    return best, least
