"""An agent answers questions about positions, and plays, by a table."""

import math
import random
import threading
from collections.abc import Sequence
from dataclasses import dataclass, field
from numbers import Real
from typing import Any

import numpy as np

from qarena.core.errors import InputError
from qarena.games.contract import State
from qarena.games.notation import quoted
from qarena.games.rules import Rules
from qarena.learning.search.searcher import Searcher, check_depth
from qarena.learning.task import Task, TaskSpec
from qarena.render.answers import AnswerView, MoveView, answer_html
from qarena.render.boards import standalone
from qarena.store.rows import Rows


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

    def to_json(self) -> dict[str, Any]:
        verdict = {"result": self.result} if self.terminal else {"value": self.value, "best": self.best}
        actions = [dict(vars(action)) for action in self.actions]
        return {"position": self.position, "terminal": self.terminal, **verdict, "actions": actions}

    def view(self, rules: Rules) -> AnswerView:
        """The plain data from which a page or a terminal draws this answer."""
        cells, dead_end = rules.move_cells(rules.parse(self.position)), rules.definition.dead_end_value
        moves = [
            MoveView(move.action, move.q, move.visits, move.reward, cells.get(move.action), move.q <= dead_end)
            for move in sorted(self.actions, key=lambda move: (move.action != self.best, -move.q))
        ]
        return AnswerView(rules.facts.name, rules.facts.players == 1, self.grid, moves, self.result)

    def _repr_html_(self) -> str | None:
        return standalone(answer_html(self.view(self._rules))) if self._rules else None


class Agent:
    """Threads may share one, as long as nothing writes to its table meanwhile."""

    def __init__(self, task: Task) -> None:
        """Its table starts empty."""
        self.task, self.rules, self.value_table = task, task.rules, task.algorithm.value_table()
        self.table, self.columns = self.value_table.table, self.value_table.columns
        self._local = threading.local()

    def __repr__(self) -> str:
        return f"<qarena.Agent for {self.task.name}>"

    def __getstate__(self) -> tuple[TaskSpec, str | None, Rows]:
        """A copy is rebuilt from its task and rows, because compiled code and per-thread state cannot be pickled."""
        return self.task.spec, self.task.source, self.value_table.rows()

    def __setstate__(self, state: tuple[TaskSpec, str | None, Rows]) -> None:
        spec, source, rows = state
        Agent.__init__(self, Task(spec, source))
        self.table.load(rows)

    def act(self, position: str, depth: int = 1, temperature: float = 0.0) -> str:
        """The best move. With a `temperature`, in units of value, a move is drawn in proportion to exp(q / it)."""
        if not (isinstance(temperature, Real) and 0 <= temperature < math.inf):
            raise InputError(f"the temperature must be a number, 0 or more, not {temperature!r}")
        state = self.rules.parse(position)
        actions, scores = self.rate(state, depth, only_best=not temperature)
        if not actions:
            raise InputError(f"there is no move to make in {quoted(position)}: the game is over")
        top = max(scores)
        if temperature:
            action = random.choices(actions, [math.exp((score - top) / temperature) for score in scores])[0]
        else:
            action = actions[scores.index(top)]
        return self.rules.game.name_action(state, action)

    def query(self, position: str, depth: int = 1) -> Answer:
        game, state = self.rules.game, self.rules.parse(position)
        actions, scores = self.rate(state, depth)
        if not actions:
            return Answer(position, True, game.grid(state), result=game.result(state), _rules=self.rules)
        valued = [self._valued(position, state, *move) for move in zip(actions, scores, strict=True)]
        best = valued[scores.index(max(scores))]
        return Answer(position, False, game.grid(state), valued, best.q, best.action, _rules=self.rules)

    def rate(self, state: State, depth: int = 1, only_best: bool = False) -> tuple[list[int], list[float]]:
        """The legal actions of a state, and their values in the game's own rewards."""
        check_depth(depth)
        table, searcher = self.value_table, getattr(self._local, "searcher", None)
        if searcher is None:
            searcher = self._local.searcher = Searcher(self.rules, self.task.algorithm.discount, table.cache_in_search)
        return searcher.rate(table.q_function(), state, table.search_depth(state, depth), only_best)

    def keys_for(self, positions: Sequence[str]) -> np.ndarray:
        """The rows that queries of `positions` read at depth 1, in order."""
        keys: set[int] = set()
        for state in map(self.rules.parse, positions):
            for action in self.rules.legal(state):
                keys.update(self.value_table.keys((state, action, self.rules.play(state, action)[0])))
        return np.array(sorted(keys), np.uint64)

    def _valued(self, position: str, state: State, action: int, score: float) -> ActionValue:
        after, reward = self.rules.play(state, action)
        return ActionValue(
            self.rules.game.name_action(state, action),
            round(self.value_table.shown(score), 6) + 0.0,  # Adding zero turns -0.0 into 0.0.
            self.value_table.visits((state, action, after)),
            int(reward) if reward.is_integer() else reward,
            self.rules.append_move(position, state, action),
        )
