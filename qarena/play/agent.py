"""An agent answers questions about positions, and plays, by a table."""

import math
import random
import threading
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import cached_property
from numbers import Integral
from typing import Any, ClassVar, Self

import numpy as np

from qarena.core.errors import InputError
from qarena.core.random import seeded
from qarena.core.watchdog import Watch
from qarena.games.contract import State
from qarena.games.notation import quoted
from qarena.games.stepping import lacks_its_mask
from qarena.learning.task import Task, TaskSpec
from qarena.play.answers import ActionValue, Answer
from qarena.play.choice import MoveChooser, PlayOptions
from qarena.play.levels import Calibration
from qarena.play.unknown_positions import FallbackSearch, has_learned, without_guesses
from qarena.play.value_units import Unit, unit_of
from qarena.search.analysis import Analysis
from qarena.search.limits import Limits
from qarena.search.searcher import Searcher
from qarena.store.errors import Damaged
from qarena.store.rows import Reader, Rows
from qarena.tables.position_arrays import Positions, cells_of, values_of
from qarena.tables.strategy_table import StrategyTable


def finite(rows: Rows) -> Rows:
    """Returns the rows, unless they are from a table that has diverged."""
    if not all(np.isfinite(column).all() for column in rows.columns.values()):
        raise Damaged(
            "this table has diverged, and some of its values are not numbers: "
            "use an earlier checkpoint, as in RUN@2, or train again with a lower learning_rate"
        )
    return rows


class _CountedTable:
    """Stands for a table and counts its changes, so that a search knows when what it remembers is out of date.

    It lets in no row that has diverged.
    """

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
        self._table.load(finite(rows))

    def apply(self, changes: Rows) -> None:
        self.changes += 1
        self._table.apply(finite(changes))


class Agent:
    """Threads may share one, as long as nothing writes to its table meanwhile."""

    answer_type: ClassVar[type[Answer]] = Answer

    def __new__(cls, task: Task) -> Self:
        return super().__new__(task.rules.definition.agent_type or cls)

    def __init__(self, task: Task) -> None:
        """Its table starts empty."""
        self.task, self.rules, self.value_table = task, task.rules, task.algorithm.value_table()
        self.table, self.columns = _CountedTable(self.value_table.table), self.value_table.columns
        self.calibration: Calibration | None = None
        """The levels, if `qarena calibrate` has found them."""
        self._local = threading.local()

    def __repr__(self) -> str:
        return f"<qarena.Agent for {self.task.name}>"

    def __reduce__(self) -> tuple[Any, ...]:
        """A copy is rebuilt from its task and rows, because compiled code and per-thread state cannot be pickled."""
        return _rebuilt, (self.task.spec, self.task.source, self.value_table.rows(), self.calibration)

    @property
    def mixes(self) -> bool:
        """Whether it draws its moves by probabilities that it has learned, and does not just play its best value."""
        return isinstance(self.value_table, StrategyTable)

    @cached_property
    def unit(self) -> Unit:
        if self.mixes:
            return Unit("expected return of the whole game, given the mover's view")
        return unit_of(self.rules, self.task.spec.recipe.model_dump())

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
        temperature. With a `seed`, one position always gets the same draw. A mixed strategy always draws its move,
        and its temperature is the odds of a random one.
        """
        options = PlayOptions(depth, time, temperature, level).checked()
        if seed is not None and not (isinstance(seed, Integral) and 0 <= int(seed) < 2**63):
            raise InputError(f"the seed must be a whole number from 0 to 2**63 - 1, not {seed!r}")
        state, chooser = self._open_state(position), self._chooser(options)
        # The position goes into the stream, so that one seed for a whole game does not correlate its moves.
        seeds = (
            (random.getrandbits(63) if temperature or level or self.mixes else 0,)
            if seed is None
            else (int(seed), self.rules.known_key(state))
        )
        return self.rules.game.name_action(state, chooser(state, seeded(*seeds)))

    def policy(
        self,
        position: str,
        depth: int | None = None,
        temperature: float = 0.0,
        time: str | float | None = None,
        level: str | None = None,
    ) -> dict[str, float]:
        """The probability with which `act` plays each legal move, given the same options."""
        chooser = self._chooser(PlayOptions(depth, time, temperature, level).checked())
        state = self._open_state(position)
        return {self.rules.game.name_action(state, action): p for action, p in chooser.probabilities(state).items()}

    def query(self, position: str, depth: int | None = None, time: str | float | None = None) -> Answer:
        """The value of each move. With a `time`, the answer also says how far the search got and what it expects."""
        with Watch(self.task.name):
            state = self.rules.parse(position)
            return self._answer(position, state, self.analyse(state, Limits.of(depth, time)), time is not None)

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
        """The legal actions of a state, and the table's values of them in the game's own rewards, learned or not."""
        analysis = self.consult(state, Limits.of(depth, time), only_best)
        return analysis.actions, analysis.scores

    def analyse(self, state: State, limits: Limits, only_best: bool = False) -> Analysis:
        """As `consult`, but a short search stands in where nothing is learned and no search was asked for."""
        analysis = self.consult(state, limits, only_best)
        if lacks_its_mask(state):
            analysis = without_guesses(self.rules, self.value_table, state, analysis)
        if limits.depth != 1 or self.rules.has_views or self._has_learned(state, analysis):
            return analysis
        if not hasattr(self._local, "fallback"):
            self._local.fallback = FallbackSearch(self.rules, self.value_table)
        return self._local.fallback.analyse(state, analysis)

    def consult(self, state: State, limits: Limits, only_best: bool = False) -> Analysis:
        """Values the moves by the table, at the end of a search within the `limits`."""
        table, local = self.value_table, self._local
        if isinstance(table, StrategyTable):
            if limits != (1, None):
                self.rules.require_search("search")
            mixed = table.mixed_move(state)
            return Analysis(mixed.actions, mixed.values, learned=mixed.known, probabilities=mixed.probabilities)
        if not hasattr(local, "searcher"):
            local.searcher = Searcher(self.rules, self.task.algorithm.discount, table.cache_in_search)
        elif local.changes != self.table.changes:
            local.searcher.forget()
        local.changes = self.table.changes
        return local.searcher.analyse(table.q_function(), state, limits, only_best)

    def keys_for(self, positions: Sequence[str]) -> np.ndarray:
        """The rows that queries of `positions` read at depth 1, in order."""
        keys: set[int] = set()
        for state in map(self.rules.parse, positions):
            for action in self.rules.legal(state):
                keys.update(self.value_table.keys((state, action, self.rules.play(state, action)[0])))
        return np.array(sorted(keys), np.uint64)

    def _has_learned(self, state: State, own: Analysis) -> bool:
        """Only a table with a row for each position can tell."""
        can_tell = self.task.algorithm.row_per_position and own.actions
        return not can_tell or has_learned(self.rules, self.value_table, state, own)

    def _open_state(self, position: str) -> State:
        if not self.rules.legal(state := self.rules.parse(position)):
            raise InputError(f"there is no move to make in {quoted(position)}: the game is over")
        return state

    def _chooser(self, options: PlayOptions) -> MoveChooser:
        return MoveChooser(self.rules, self.analyse, options, self.calibration, shares_ties=options.level is not None)

    def _answer(self, position: str, state: State, analysis: Analysis, with_line: bool) -> Answer:
        game, unit = self.rules.game, self.unit if analysis.learned or self.mixes else unit_of(self.rules, {})
        answer = self.answer_type(
            position,
            not analysis.actions,
            self.rules.grid(state),
            _rules=self.rules,
            unit=unit.name,
            is_score=unit.is_score,
        )
        if answer.terminal:
            return replace(answer, result=game.result(state))
        values = [self._shown(score, analysis.learned) for score in analysis.scores]
        best = analysis.best()
        shares = analysis.probabilities or [float(at == best) for at in range(len(values))]
        top = value = values[best]
        if analysis.probabilities and value is not None:
            top, value = (
                self._shown(max(analysis.scores), True),
                self._shown(np.dot(shares, analysis.scores).item(), True),
            )
        valued = [
            self._valued(position, state, action, values[at], top, shares[at])
            for at, action in enumerate(analysis.actions)
        ]
        known = analysis.learned and (
            not self.task.algorithm.row_per_position or self._has_learned(state, self.consult(state, Limits(1, None)))
        )
        answer = replace(answer, actions=valued, value=value, best=valued[best].action, known=known)
        if self.rules.has_views:
            answer = replace(answer, seen=game.show_view(state, self.rules.mover(state)))
        if not with_line:
            return answer
        variation = self._move_names(state, analysis.variation)
        return replace(answer, depth=analysis.depth, variation=variation, proved=analysis.proved, nodes=analysis.nodes)

    def _shown(self, score: float, learned: bool) -> float | None:
        if score == -math.inf:
            return None
        return round(self.value_table.shown(score) if learned else score, 6) + 0.0  # Adding zero turns -0.0 into 0.0.

    def _valued(
        self, position: str, state: State, action: int, q: float | None, top: float | None, probability: float
    ) -> ActionValue:
        (after, reward), hidden = self.rules.play(state, action), self.rules.has_views
        return ActionValue(
            self.rules.game.name_action(state, action),
            q,
            self.value_table.visits((state, action, after)),
            None if hidden else int(reward) if reward.is_integer() else reward,
            None if hidden else self.rules.append_move(position, state, action),
            behind=None if q is None or top is None else max(round(top - q, 6), 0.0),
            probability=probability,
        )

    def _move_names(self, state: State, actions: Sequence[int]) -> list[str]:
        """Chance has no choice between these moves."""
        names, unused = [], seeded(0)
        for action in actions:
            names.append(self.rules.game.name_action(state, action))
            state = self.rules.sample_outcome(self.rules.play(state, action)[0], unused)
        return names


def _rebuilt(spec: TaskSpec, source: str | None, rows: Rows, calibration: Calibration | None) -> Agent:
    agent = Agent(Task(spec, source))
    agent.table.load(rows)
    agent.calibration = calibration
    return agent
