"""Planning between episodes, as in Dyna: depth-first passes over all positions, with an expected update of each move.

Episodes seldom reach unlikely positions, and with chance they carry a result back by only a move or two. A pass updates
a move after everything that it leads to, so one pass solves a game without cycles, and a few solve most others.
A pass that changes nothing and leaves nothing out is also the only proof that there is nothing left to learn.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from qarena.core.jit.decorators import inline, kernel
from qarena.core.random import Random, seeded
from qarena.core.watchdog import Watch
from qarena.games.contract import Game, State
from qarena.games.rules import Rules
from qarena.learning.exact.targets import TIE, Targets, outcome
from qarena.search.stakes import stakes_of
from qarena.tables.exact import EMPTY, ExactTable

_FULLEST = 0.75
"""A game that fills this share of the table's cap is too large to plan in, and the rest is left to episodes."""
_DEEPEST = 2000
_RANDOM_STARTS = 10_000
"""A game that starts at random counts as solved once the passes from this many starts have changed nothing."""
_BOLD_GROWTH, _BOLD_ROWS = 4, 100_000
"""Following every gamble may grow the table by this factor, and by these rows more."""
_FRAME = np.dtype([("move", "i8"), ("outcomes_tried", "i8")])
_PASS = np.dtype(
    [
        ("depth", "i8"),
        ("number", "i8"),
        ("sweep", "i8"),  # Passes share a sweep while no value changes, and a sweep follows each move once.
        ("quiet", "i8"),  # The passes of this sweep that have ended.
        ("changed", "?"),  # Whether a value has changed during this pass.
        ("gaps", "?"),  # Whether this sweep has left out a move that could matter.
        ("frames", _FRAME, (_DEEPEST,)),
    ]
)


class Reach(NamedTuple):
    """How far a sweep goes."""

    starts: int
    most_outcomes: int
    unbeatable: float
    """No gamble is worth trying in place of a move that ends the game with this value."""
    bold: bool = False
    """Whether a new gamble is tried in place of any other move that ends the game. One could often gamble on for ever,
    so this waits until all else is solved."""


class Planner:
    """A pass may take many calls. It is kept as a path of moves and outcomes, and replayed when it goes on."""

    def __init__(self, rules: Rules, table: ExactTable, max_rows: int, most_outcomes: int, seed: int) -> None:
        self._rules, self._table, self._max_rows, self._fullest = rules, table, max_rows, _FULLEST * max_rows
        self._pass = np.zeros(1, _PASS)
        self._marks = np.zeros(0, np.uint8)
        self._seed, self._starts = seed, seeded(seed)
        stakes = stakes_of(rules) if rules.facts.chance and rules.facts.players > 1 else None
        unbeatable = stakes.high if stakes and stakes.at_end else np.inf
        self._reach = Reach(_RANDOM_STARTS if rules.draws_its_start() else 1, most_outcomes, unbeatable)

    @property
    def solved(self) -> bool:
        """Whether every move that can be reached has the value that its outcomes give it."""
        return self._resting() and not self._pass["gaps"].item()

    def wake(self) -> None:
        """Calls for a new sweep, since values may have changed."""
        self._pass["changed"], self._pass["quiet"] = True, 0

    def plan(self, targets: Callable[[], Targets], steps: int) -> int:
        """Updates up to that many moves, and returns how many values changed. `targets` views the table as it is."""
        table, players = self._table, self._rules.facts.players
        steps = min(steps, (self._max_rows - len(table)) // players - _DEEPEST)
        if self._resting() and not (self.solved or self._reach.bold):
            self._reach = self._reach._replace(bold=True)
            self._fullest = min(self._fullest, _BOLD_GROWTH * len(table) + _BOLD_ROWS)
            self.wake()
        if self._resting() or len(table) >= self._fullest or steps < 0:
            return 0
        table.make_room((steps + _DEEPEST) * players, (steps + _DEEPEST) * players)
        if len(self._marks) != len(table.slots.records):  # The table has grown, so its rows have moved.
            self._marks = np.zeros(len(table.slots.records), np.uint8)
        game, reach = self._rules.game, self._reach
        with Watch(self._rules.facts.name, self._pass):
            return _plan(game, targets(), self._pass, self._marks, reach, steps, self._seed, self._starts)

    def _resting(self) -> bool:
        return self._pass["quiet"].item() >= self._reach.starts


@kernel
def _plan(
    game: Game,
    targets: Targets,
    passes: np.ndarray,
    marks: np.ndarray,
    reach: Reach,
    steps: int,
    seed: int,
    starts: Random,
) -> int:
    """`marks` holds, for each slot of the table, the last sweep that came to its row."""
    this, frames, changed = passes[0], passes[0]["frames"], 0
    states, depth = [_start(game, starts, seed, this["number"])], 1
    while steps > 0 and this["quiet"] < reach.starts:
        if this["depth"] == 0:
            this["number"], this["depth"], depth = this["number"] + 1, 1, 1
            states[0], steps = _start(game, starts, seed, this["number"]), steps - 1
            frames[0]["move"] = frames[0]["outcomes_tried"] = 0
        state, frame = states[depth - 1], frames[depth - 1]
        if depth == len(states):
            states.append(state)
        if frame["move"] == game.legal(state, targets.actions):
            this["depth"] = depth = depth - 1
            if depth == 0:
                _end_pass(this)
            continue
        action = targets.actions[frame["move"]]
        after = game.play(state, action)[0]
        key, outcomes = targets.table.key(game, state, action, after), 1 if game.over(after) else game.outcomes(after)
        if depth < this["depth"]:  # This replays the path on which the last call stopped.
            states[depth], depth = outcome(game, after, frame["outcomes_tried"] - 1)[0], depth + 1
        elif frame["outcomes_tried"] == outcomes:
            moved = _update(game, targets, state, action, key, outcomes)
            changed, this["changed"] = changed + moved, this["changed"] or moved > 0
            frame["move"], frame["outcomes_tried"], steps = frame["move"] + 1, 0, steps - 1
        elif frame["outcomes_tried"] or _enter(game, targets, marks, this, reach, state, key, outcomes):
            following = outcome(game, after, frame["outcomes_tried"])[0]
            frame["outcomes_tried"] += 1
            if game.over(following):
                continue
            if depth == _DEEPEST:
                this["gaps"] = True
            else:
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
def _end_pass(this: Any) -> None:
    if this["changed"]:
        this["sweep"], this["quiet"], this["changed"], this["gaps"] = this["sweep"] + 1, 0, False, False
    else:
        this["quiet"] += 1


@inline
def _enter(
    game: Game, targets: Targets, marks: np.ndarray, this: Any, reach: Reach, state: State, key: int, outcomes: int
) -> bool:
    """Whether this pass should follow a move."""
    slots, mark = targets.table.slots, 1 + this["sweep"] % 255
    slot = slots.find(key)
    if outcomes > reach.most_outcomes:
        this["gaps"] = True
        return False
    if slots.records[slot]["mark"] == EMPTY:
        if outcomes > 1 and _declines_gamble(game, targets, this, reach, state):
            return False
        slots.open(slot, key)  # The row is stored even if it keeps its initial value, which shows that it is known.
    elif marks[slot] == mark:
        return False
    marks[slot] = mark
    return True


@inline
def _declines_gamble(game: Game, targets: Targets, this: Any, reach: Reach, state: State) -> bool:
    after, reward = game.play(state, targets.greedy(game, state))
    if not game.over(after):
        return False
    turns = targets.table.turns
    if reward + turns.payoff(game, after, turns.mover(game, state, 0)) >= reach.unbeatable:
        return True
    this["gaps"] = this["gaps"] or not reach.bold
    return not reach.bold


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
