"""Planning between episodes, as in Dyna: depth-first passes over all positions, with an expected update of each move.

Episodes seldom reach unlikely positions, and with chance they carry a result back by only a move or two. A pass updates
a move after everything that it leads to, so one pass solves a game without cycles, and a few solve most others.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from qarena.core.jit.decorators import inline, kernel
from qarena.core.jit.intrinsics import borrowed
from qarena.core.random import Random, seeded
from qarena.core.watchdog import Watch
from qarena.games.contract import Game, State
from qarena.games.rules import Rules
from qarena.learning.exact.targets import TIE, Targets, outcome
from qarena.tables.exact import EMPTY, ExactTable

_FULLEST = 0.75
"""A game that fills this share of the table's cap is too large to plan in, and the rest is left to episodes."""
_DEEPEST = 2000
_FRAME = np.dtype([("move", "i8"), ("outcomes_tried", "i8")])
_PASS = np.dtype([("depth", "i8"), ("number", "i8"), ("frames", _FRAME, (_DEEPEST,))])


class Planner:
    """A pass may take many calls. It is kept as a path of moves and outcomes, and replayed when it goes on."""

    def __init__(self, rules: Rules, table: ExactTable, max_rows: int, most_outcomes: int, seed: int) -> None:
        self._rules, self._table, self._max_rows, self._most_outcomes = rules, table, max_rows, most_outcomes
        self._pass = np.zeros(1, _PASS)
        self._marks = np.zeros(0, np.uint8)
        self._seed, self._starts = seed, seeded(seed)

    def plan(self, targets: Callable[[], Targets], steps: int) -> int:
        """Updates that many moves, and returns how many values changed. `targets` views the table as it then is."""
        rows = (steps + _DEEPEST) * self._rules.facts.players
        if len(self._table) >= _FULLEST * self._max_rows or len(self._table) + rows > self._max_rows:
            return 0
        self._table.make_room(rows, rows)
        if len(self._marks) != len(self._table.slots.records):  # The table has grown, so its rows have moved.
            self._marks = np.zeros(len(self._table.slots.records), np.uint8)
        game, most = self._rules.game, self._most_outcomes
        with Watch(self._rules.facts.name, self._pass):
            return _plan(game, targets(), self._pass, self._marks, most, steps, self._seed, self._starts)


@kernel
def _plan(
    game: Game,
    targets: Targets,
    passes: np.ndarray,
    marks: np.ndarray,
    most_outcomes: int,
    steps: int,
    seed: int,
    starts: Random,
) -> int:
    """`marks` holds, for each slot of the table, the last pass that came to its row."""
    targets, passes, marks, starts = borrowed((targets, passes, marks, starts))
    this, frames, changed = passes[0], passes[0]["frames"], 0
    states, depth = [_start(game, starts, seed, this["number"])], 1
    while steps > 0:
        if this["depth"] == 0:
            this["number"], this["depth"], depth = this["number"] + 1, 1, 1
            states[0], steps = _start(game, starts, seed, this["number"]), steps - 1
            frames[0]["move"] = frames[0]["outcomes_tried"] = 0
        state, frame = states[depth - 1], frames[depth - 1]
        if depth == len(states):
            states.append(state)
        if frame["move"] == game.legal(state, targets.actions):
            this["depth"] = depth = depth - 1
            continue
        action = targets.actions[frame["move"]]
        after = game.play(state, action)[0]
        key, outcomes = targets.table.key(game, state, action, after), 1 if game.over(after) else game.outcomes(after)
        if depth < this["depth"]:  # This replays the path on which the last call stopped.
            states[depth], depth = outcome(game, after, frame["outcomes_tried"] - 1)[0], depth + 1
        elif frame["outcomes_tried"] == outcomes:
            changed += _update(game, targets, state, action, key, outcomes)
            frame["move"], frame["outcomes_tried"], steps = frame["move"] + 1, 0, steps - 1
        elif frame["outcomes_tried"] or (
            outcomes <= most_outcomes and _enter(game, targets, marks, this, state, key, outcomes)
        ):
            following = outcome(game, after, frame["outcomes_tried"])[0]
            frame["outcomes_tried"] += 1
            if depth < _DEEPEST and not game.over(following):
                states[depth], frames[depth]["move"], frames[depth]["outcomes_tried"] = following, 0, 0
                this["depth"] = depth = depth + 1
        else:
            frame["move"] += 1
    return changed


@inline
def _start(game: Game, starts: Random, seed: int, number: int) -> State:
    """The same pass always gets the same start."""
    starts.counter[0] = seed + (number << 20)
    return game.start(starts)


@inline
def _enter(game: Game, targets: Targets, marks: np.ndarray, this: Any, state: State, key: int, outcomes: int) -> bool:
    """Whether this pass should follow a move. It follows each once.

    A new gamble is left to the episodes if the best move ends the game, since one could often gamble on for ever.
    """
    slots, mark = targets.table.slots, 1 + this["number"] % 255
    slot = slots.find(key)
    if slots.records[slot]["mark"] != EMPTY:
        if marks[slot] == mark:
            return False
    elif outcomes > 1 and game.over(game.play(state, targets.greedy(game, state))[0]):
        return False
    slots.claim(slot, key)
    marks[slot] = mark
    return True


@inline
def _update(game: Game, targets: Targets, state: State, action: int, key: int, outcomes: int) -> int:
    """An expected update at a learning rate of 1, which is no visit. Returns how many values changed."""
    slots, changed = targets.table.slots, 0
    targets.fill(game, state, action, outcomes, state, False, 0)
    for seat in range(targets.table.seats()):
        slot = slots.find(key + seat)
        if abs(targets.by_seat[seat] - slots.records[slot]["value"]) > TIE:
            slots.open(slot, key + seat)
            slots.records[slot]["value"], slots.records[slot]["keep"] = targets.by_seat[seat], 0
            changed += 1
    return changed
