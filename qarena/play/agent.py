"""An agent answers questions about positions, and plays, by a table."""

import math
import random
import threading
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from numbers import Integral, Real
from typing import Any

import numpy as np

from qarena.core.errors import InputError
from qarena.core.random import Random, seeded
from qarena.games.contract import State
from qarena.games.notation import quoted
from qarena.games.rules import Rules
from qarena.learning.task import Task, TaskSpec
from qarena.play.levels import Calibration, level_move, temperature_of
from qarena.render.answers import AnswerView, MoveView, answer_html
from qarena.render.boards import standalone
from qarena.search.analysis import Analysis, Basis
from qarena.search.limits import Limits
from qarena.search.policy import softmax_draw
from qarena.search.searcher import Searcher
from qarena.store.rows import Reader, Rows
from qarena.tables.position_arrays import Positions, cells_of, values_of


@dataclass(frozen=True)
class ActionValue:
    action: str
    q: float
    visits: int | None
    """How often training played into this row; None for an n-tuple table."""
    reward: float
    after: str
    """The position after the move, before chance."""


@dataclass(frozen=True)
class Answer:
    position: str
    terminal: bool
    grid: list[list[str]]
    actions: Sequence[ActionValue] = ()
    value: float | None = None
    best: str | None = None
    result: str | None = None
    _rules: Rules | None = field(default=None, repr=False, compare=False)
    depth: int | None = None
    """The depth that a timed search completed. It and the next three need a time, or a depth in a puzzle."""
    variation: Sequence[str] | None = None
    """The principal variation: the best move, and the play expected after it until chance chooses."""
    proved: bool | None = None
    """Whether `value` follows from the rules alone."""
    nodes: int | None = None
    basis: Basis | None = None
    """For a puzzle, at any depth: whether `value` is `proved`, is that of a known `solution`, or is an `estimate`."""
    dead: bool | None = None
    """For a puzzle, at any depth: whether it is proved that there is no solution."""

    def to_json(self) -> dict[str, Any]:
        verdict: dict[str, Any] = {"result": self.result} if self.terminal else {"value": self.value, "best": self.best}
        if self.basis is not None:
            verdict |= {"basis": self.basis, "dead": self.dead}
        if self.depth is not None:
            verdict |= {name: getattr(self, name) for name in ("depth", "variation", "proved", "nodes")}
        actions = [dict(vars(action)) for action in self.actions]
        return {"position": self.position, "terminal": self.terminal, **verdict, "actions": actions}

    def view(self, rules: Rules) -> AnswerView:
        """The plain data from which a page or a terminal draws this answer."""
        cells, dead_end = rules.move_cells(rules.parse(self.position)), rules.definition.dead_end_value
        moves = [
            MoveView(move.action, move.q, move.visits, move.reward, cells.get(move.action), move.q <= dead_end)
            for move in sorted(self.actions, key=lambda move: (move.action != self.best, -move.q))
        ]
        look = rules.definition.drawing.look(self.grid)
        return AnswerView(rules.facts.name, rules.facts.players == 1, self.grid, moves, self.result, look)

    def _repr_html_(self) -> str | None:
        return standalone(answer_html(self.view(self._rules))) if self._rules else None


class _CountedTable:
    """Stands for a table and counts its changes, so that a search knows when what it remembers is out of date."""

    def __init__(self, table: Reader) -> None:
        self._table: Any = table
        self.changes = 0

    def __getattr__(self, name: str) -> Any:
        return getattr(self._table, name)

    def __len__(self) -> int:
        return len(self._table)

    def clear(self) -> None:
        self.changes += 1
        self._table.clear()

    def load(self, rows: Rows) -> None:
        self.changes += 1
        self._table.load(rows)

    def apply(self, changes: Rows) -> None:
        self.changes += 1
        self._table.apply(changes)


class Agent:
    """Threads may share one, as long as nothing writes to its table meanwhile."""

    def __init__(self, task: Task) -> None:
        """Its table starts empty."""
        self.task, self.rules, self.value_table = task, task.rules, task.algorithm.value_table()
        self.table, self.columns = _CountedTable(self.value_table.table), self.value_table.columns
        self.calibration: Calibration | None = None
        """The levels, if `qarena calibrate` has found them."""
        self._local = threading.local()

    def __repr__(self) -> str:
        return f"<qarena.Agent for {self.task.name}>"

    def __getstate__(self) -> tuple[TaskSpec, str | None, Rows, Calibration | None]:
        """A copy is rebuilt from its task and rows, because compiled code and per-thread state cannot be pickled."""
        return self.task.spec, self.task.source, self.value_table.rows(), self.calibration

    def __setstate__(self, state: tuple[Any, ...]) -> None:
        spec, source, rows, *levels = state  # A copy that was pickled before levels existed has none.
        Agent.__init__(self, Task(spec, source))
        self.table.load(rows)
        self.calibration = levels[0] if levels else None

    def fork(self) -> "Agent":
        """An agent that plays by the same table, but whose timed searches share nothing with this one's."""
        twin = object.__new__(type(self))
        vars(twin).update(vars(self), _local=threading.local())
        return twin

    def act(
        self,
        position: str,
        depth: int | None = None,
        temperature: float = 0.0,
        time: str | float | None = None,
        level: str | None = None,
        seed: int | None = None,
    ) -> str:
        """The best move, by the table alone or by a search to a `depth`, for a `time`, or until either is reached.

        With a `temperature`, in units of value, a move is drawn in proportion to exp(q / it). A `level` is a calibrated
        temperature. With a `seed`, one position always gets the same draw.
        """
        limits = Limits.of(depth, time)
        if not (isinstance(temperature, Real) and 0 <= temperature < math.inf):
            raise InputError(f"the temperature must be a number, 0 or more, not {temperature!r}")
        if seed is not None and not (isinstance(seed, Integral) and 0 <= int(seed) < 2**63):
            raise InputError(f"the seed must be a whole number from 0 to 2**63 - 1, not {seed!r}")
        if level is not None and (temperature or limits != (1, None)):
            raise InputError("a level sets how the agent plays: give it without a depth, a time or a temperature")
        state = self.rules.parse(position)
        analysis = self.analyse(state, limits, only_best=not temperature)
        actions, scores = analysis.actions, analysis.scores
        if not actions:
            raise InputError(f"there is no move to make in {quoted(position)}: the game is over")
        if level is not None:
            values, temperature = self.value_table.q_function(), temperature_of(self.calibration, level)
            action = level_move(self.rules, values, temperature, state, self._random(state, seed))
        elif temperature:
            with np.errstate(over="ignore"):
                action = actions[softmax_draw(np.array(scores), len(scores), temperature, self._random(state, seed))]
        else:
            action = actions[analysis.best()]
        return self.rules.game.name_action(state, action)

    def query(self, position: str, depth: int | None = None, time: str | float | None = None) -> Answer:
        """The value of each move. With a `time`, the answer also says how far the search got and what it expects."""
        game, state = self.rules.game, self.rules.parse(position)
        analysis = self.analyse(state, Limits.of(depth, time))
        if not analysis.actions:
            return Answer(position, True, game.grid(state), result=game.result(state), _rules=self.rules)
        valued = [self._valued(position, state, *move) for move in zip(analysis.actions, analysis.scores, strict=True)]
        best = valued[analysis.best()]
        answer = Answer(position, False, game.grid(state), valued, best.q, best.action, _rules=self.rules)
        if basis := self._basis(state, analysis):
            dead = best.q <= self.rules.definition.dead_end_value
            answer, analysis.proved = replace(answer, basis=basis, dead=dead), basis == "proved"
        if time is None and analysis.basis is None:
            return answer
        variation = self._move_names(state, analysis.variation)
        return replace(answer, depth=analysis.depth, variation=variation, proved=analysis.proved, nodes=analysis.nodes)

    def cells(self, positions: Iterable[str], player: int | None = None) -> np.ndarray:
        """What an n-tuple table sees of each position: a row of integers, which `values` and an ONNX export take."""
        return cells_of(self.rules, positions, player)

    def values(self, positions: Positions, player: int | None = None) -> np.ndarray:
        """The table's own value of each position for the player who moved into it, with no look-ahead.

        `positions` are texts, or an array from `cells`. In a game with its own turn order, `player` says whose value is
        meant; by default it is that of the seat before the current player's.
        """
        return values_of(self.rules, self.value_table, positions, player)

    def rate(
        self, state: State, depth: int | None = None, only_best: bool = False, time: str | float | None = None
    ) -> tuple[list[int], list[float]]:
        """The legal actions of a state, and their values in the game's own rewards."""
        analysis = self.analyse(state, Limits.of(depth, time), only_best)
        return analysis.actions, analysis.scores

    def analyse(self, state: State, limits: Limits, only_best: bool = False) -> Analysis:
        table, local = self.value_table, self._local
        if not hasattr(local, "searcher"):
            local.searcher = Searcher(self.rules, self.task.algorithm.discount, table.cache_in_search)
        elif local.changes != self.table.changes:
            local.searcher.forget()
        local.changes = self.table.changes
        if limits.depth != 1 and not hasattr(local, "puzzle_search"):
            local.puzzle_search = table.puzzle_search()
        if limits.depth == 1 or local.puzzle_search is None:
            return local.searcher.analyse(table.q_function(), state, limits, only_best)
        analysis = local.searcher.analyse(table.q_function(), state, Limits(1, None))
        if analysis.actions:
            local.puzzle_search.improve(state, analysis, limits)
        return analysis

    def keys_for(self, positions: Sequence[str]) -> np.ndarray:
        """The rows that queries of `positions` read at depth 1, in order."""
        keys: set[int] = set()
        for state in map(self.rules.parse, positions):
            keys.update(self.value_table.position_keys(state))
            for action in self.rules.legal(state):
                keys.update(self.value_table.keys((state, action, self.rules.play(state, action)[0])))
        return np.array(sorted(keys), np.uint64)

    def _basis(self, state: State, analysis: Analysis) -> Basis | None:
        if (basis := analysis.basis or self.value_table.basis(state)) is None:
            return None
        best = analysis.best()
        after = self.rules.play(state, analysis.actions[best])[0]
        wins = not self.rules.legal(after) and self.rules.game.result(after) == "solved"
        return "proved" if wins or analysis.scores[best] <= self.rules.definition.dead_end_value else basis

    def _valued(self, position: str, state: State, action: int, score: float) -> ActionValue:
        after, reward = self.rules.play(state, action)
        return ActionValue(
            self.rules.game.name_action(state, action),
            round(self.value_table.shown(score), 6) + 0.0,  # Adding zero turns -0.0 into 0.0.
            self.value_table.visits((state, action, after)),
            int(reward) if reward.is_integer() else reward,
            self.rules.append_move(position, state, action),
        )

    def _move_names(self, state: State, actions: Sequence[int]) -> list[str]:
        """Chance has no choice between these moves."""
        names, unused = [], seeded(0)
        for action in actions:
            names.append(self.rules.game.name_action(state, action))
            state = self.rules.sample_outcome(self.rules.play(state, action)[0], unused)
        return names

    def _random(self, state: State, seed: int | None) -> Random:
        """The position goes into the stream, so that one seed for a whole game does not correlate its moves."""
        return seeded(random.getrandbits(63)) if seed is None else seeded(int(seed), self.rules.key(state))
