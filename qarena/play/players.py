"""The players: baselines, search without a table, perfect play, tables, and a user's function."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from operator import itemgetter
from typing import NamedTuple, Self

import numpy as np

from qarena.core.errors import InputError
from qarena.core.random import Random, seeded
from qarena.core.watchdog import Watch
from qarena.games.contract import State
from qarena.games.rules import Rules
from qarena.play.agent import Agent
from qarena.play.function_players import FunctionChooser, PlayerSource
from qarena.play.levels import level_name, temperature_of
from qarena.play.playouts import Chooser
from qarena.play.supervision import supervised
from qarena.search.analysis import Analysis
from qarena.search.limits import Limits
from qarena.search.mcts import Mcts
from qarena.search.policy import BARE, HEURISTIC, LEVEL, RANDOM, SOONER, TABLE, heuristic_q, policy, softmax_draw
from qarena.search.searcher import Searcher
from qarena.tables.value_table import QFunction

BASELINES = {"random": RANDOM, "heuristic": HEURISTIC}
MOST_SOLVED_POSITIONS = 100_000
_LONGEST_SOLVED_GAME = 300

Rated = tuple[list[int], list[float]]
"""The legal actions of a position, and what each is worth."""


@dataclass(frozen=True)
class Player:
    """It holds scratch space, so it is for one thread."""

    name: str
    chooser: Chooser | None
    """None for a person."""
    rate: Callable[[State], Rated] | None = None
    agent: Agent | None = None


class PlayOptions(NamedTuple):
    """How a table plays. With nothing set, it plays its highest value."""

    depth: int | None = None
    time: str | float | None = None
    temperature: float | None = None
    level: str | None = None
    bare: bool = False

    @property
    def searches(self) -> bool:
        return self.time is not None or (self.depth or 1) > 1

    def checked(self) -> Self:
        Limits.of(self.depth, self.time)
        if self.level is not None and level_name(self.level) and (self.searches or self.temperature or self.bare):
            raise InputError("a level sets how its table plays: give it without a depth, time, temperature or :bare")
        if self.bare and self.searches:
            raise InputError(":bare plays by the table alone: give it without a depth or time")
        return self

    def describe(self) -> str:
        given = [f"{key} {value}" for key, value in self._asdict().items() if value and key != "bare"]
        return ", ".join(given + ["bare"] * self.bare) or "depth 1"


GREEDY = PlayOptions()


def baseline(rules: Rules, name: str, beside: Agent | None = None) -> Player:
    """`beside` changes nothing in its play, but lets it use the kernels that are compiled for that agent."""
    values: QFunction | None = beside.value_table.q_function() if beside else None
    return Player(name, policy(rules, BASELINES[name], values))


def by_table(name: str, agent: Agent, options: PlayOptions = GREEDY) -> Player:
    searching = _by_analysis(name, agent.fork().analyse, options)
    if options.searches:
        return replace(searching, agent=agent)
    temperature, kind = options.temperature or 0.0, BARE if options.bare else TABLE
    if options.level is not None:
        temperature, kind = temperature_of(agent.calibration, options.level), LEVEL
    return Player(name, policy(agent.rules, kind, agent.value_table.q_function(), temperature), searching.rate, agent)


def by_search(name: str, rules: Rules, options: PlayOptions) -> Player:
    return _by_analysis(name, partial(Searcher(rules).analyse, heuristic_q(rules)), options)


def by_mcts(name: str, rules: Rules, playouts: int) -> Player:
    mcts = Mcts(rules, playouts)
    return Player(name, mcts.choose, mcts.rate)


def by_function(name: str, rules: Rules, source: PlayerSource) -> Player:
    return Player(name, FunctionChooser(name, rules, source))


def perfect(name: str, rules: Rules) -> Player:
    """Solves the whole game first. It wins as soon and loses as late as it can, and draws by any move that will."""
    solver = _MaxN(rules)
    if rules.facts.players == 1 or rules.facts.chance or not supervised(rules, solver.solves, rules.start(seeded(0))):
        raise InputError(
            f"{rules.facts.name} has no perfect player, which takes a game for two or more, without chance or "
            f"repetition, and of at most {MOST_SOLVED_POSITIONS:,} positions: try search:4 or mcts:1000"
        )
    return Player(name, lambda state, ties: _any_best(*solver.rate(state), ties), solver.rate)


def _by_analysis(name: str, analyse: Callable[[State, Limits, bool], Analysis], options: PlayOptions) -> Player:
    limits = Limits.of(options.depth, options.time)

    def choose(state: State, random: Random) -> int:
        found = analyse(state, limits, not options.temperature)
        if options.temperature:
            return found.actions[softmax_draw(np.array(found.scores), len(found.scores), options.temperature, random)]
        # A timed search may leave other moves with bounds that equal the best value, so it has no ties to break.
        return found.variation[0] if found.variation else _any_best(found.actions, found.scores, random)

    def rate(state: State) -> Rated:
        found = analyse(state, limits, False)
        return found.actions, found.scores

    return Player(name, choose, rate)


def _any_best(actions: list[int], scores: list[float], ties: Random) -> int:
    top = max(scores)
    best = [action for action, score in zip(actions, scores, strict=True) if score == top]
    return best[ties.below(len(best))]


class _MaxN:
    """Max^n with a memo of every position's values. With two players in a zero-sum game, that is minimax."""

    def __init__(self, rules: Rules) -> None:
        self._rules = rules
        self._values: dict[int, list[float]] = {}
        """Each seat's value. Where players alternate, seat 0 is whoever moves in that position."""

    def solves(self, state: State) -> bool:
        try:
            self.rate(state)
        except InputError:
            return False
        return True

    def rate(self, state: State) -> Rated:
        mover, moves = self._moves(state, 0)
        return list(moves), [values[mover] for values in moves.values()]

    def _moves(self, state: State, depth: int) -> tuple[int, dict[int, list[float]]]:
        """The mover, and what each of its actions is worth to each seat."""
        if len(self._values) > MOST_SOLVED_POSITIONS or depth > _LONGEST_SOLVED_GAME:
            raise InputError("this position is too large for the perfect player to solve")
        rules, moves = self._rules, {}
        actions = rules.legal(state)
        mover = rules.mover(state) if actions else 0
        for action in actions:
            with Watch(rules.facts.name):
                after, reward = rules.play(state, action)
            later = self._value(after, depth + 1)[:: 1 if rules.any_order else -1]
            moves[action] = [
                now + (1 - SOONER) * then for now, then in zip(rules.rewards(mover, reward), later, strict=True)
            ]
        return mover, moves

    def _value(self, state: State, depth: int) -> list[float]:
        if (key := self._rules.key(state)) not in self._values:
            mover, moves = self._moves(state, depth)
            self._values[key] = max(moves.values(), key=itemgetter(mover)) if moves else self._rules.payoffs(state)
        return self._values[key]
