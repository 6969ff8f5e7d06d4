"""Search on top of any table.

Two opposed players without chance get alpha-beta, and every other game expectimax. To a depth, either looks equally
far down every line. For a time, alpha-beta reduces unpromising moves, and expectimax cuts unlikely outcomes short.

Depth counts moves. The table values the position after the last one, so depth 1 is the table's own choice.
"""

from dataclasses import replace
from functools import partial
from time import monotonic

from qarena.core.jit.decorators import kernel
from qarena.core.watchdog import Watch
from qarena.games.contract import Game, State
from qarena.games.rules import Rules
from qarena.search.analysis import Analysis
from qarena.search.deepening import AlphaBeta
from qarena.search.expectimax import Expectimax
from qarena.search.interruption import run_interruptibly
from qarena.search.limits import Limits
from qarena.search.policy import TABLE, Policy, policy
from qarena.search.stakes import Stakes, WrongStakes, stakes_of
from qarena.search.transpositions import slots_for
from qarena.tables.value_table import QFunction


class Searcher:
    """Values the moves of positions. It holds scratch space, so it is for one thread.

    Timed searches build on each other's work, so call `forget` when the values change.
    """

    def __init__(self, rules: Rules, discount: float = 1.0, cache_values: bool = False) -> None:
        self._rules, self._discount, self._cache_values = rules, float(discount), cache_values
        self._policy = policy(rules, TABLE)
        self._engines: dict[bool, AlphaBeta | Expectimax] = {}
        """By whether they are timed."""
        self._trusts_stakes = True

    def forget(self) -> None:
        for engine in self._engines.values():
            engine.forget()

    def rate(
        self,
        values: QFunction,
        state: State,
        depth: int | None = None,
        only_best: bool = False,
        time: str | float | None = None,
    ) -> tuple[list[int], list[float]]:
        """The legal actions and what each is worth. With `only_best`, only the best one's value can be relied on."""
        analysis = self.analyse(values, state, Limits.of(depth, time), only_best)
        return analysis.actions, analysis.scores

    def analyse(self, values: QFunction, state: State, limits: Limits, only_best: bool = False) -> Analysis:
        if limits != (1, None):
            self._rules.require_search("search")
        if self._policy.values is not values:
            self._policy = self._policy._replace(values=values)
        with Watch(self._rules.facts.name):
            count = _rate(self._rules.game, self._policy, state)
        analysis = Analysis(self._policy.actions[:count].tolist(), self._policy.scores[:count].tolist())
        if not count or limits == (1, None):
            return analysis
        if limits.seconds and (limits.depth == 1 or (count == 1 and only_best)):
            return replace(analysis, variation=[analysis.actions[analysis.best()]])
        began = monotonic()
        try:
            self._search(values, state, analysis, limits, only_best)
        except WrongStakes:
            self._trusts_stakes, self._engines = False, {}
            seconds = limits.seconds and max(limits.seconds - (monotonic() - began), limits.seconds / 10)
            return self.analyse(values, state, Limits(limits.depth, seconds), only_best)
        return analysis

    def _search(self, values: QFunction, state: State, found: Analysis, limits: Limits, only_best: bool) -> None:
        depth, seconds = limits
        # An engine is kept only if it finishes, since an interrupted one may use its scratch space a moment longer.
        engine = self._engines.pop(bool(seconds), None)
        if seconds is None:
            engine, found.depth = engine or self._new_engine(None), depth or 1
            engine.forget()
            search = partial(engine.rate, values, state, found, found.depth, only_best)
        else:
            if engine is None:
                engine = self._new_engine(seconds)
                engine.budget.start(nodes=0)
                engine.deepen(values, state, replace(found), 2, only_best)  # This compiles, before the clock starts.
            elif isinstance(engine, AlphaBeta) and engine.slots < slots_for(seconds):
                began, engine = monotonic(), self._new_engine(seconds)
                seconds = max(seconds - (monotonic() - began), seconds / 2)
            search = partial(engine.deepen, values, state, found, depth, only_best)
        with Watch(self._rules.facts.name, engine.budget.counters):
            run_interruptibly(search, engine.budget, seconds)
        self._engines[bool(seconds)], found.nodes = engine, engine.budget.nodes()

    def _new_engine(self, seconds: float | None) -> AlphaBeta | Expectimax:
        """Once the game has paid in a way that its stakes rule out, only what follows from its methods is relied on."""
        rules, stakes = self._rules, Stakes(opposed=self._rules.turns.zero_sum)
        if self._trusts_stakes and rules.facts.players > 1 and (seconds or not rules.turns.zero_sum):
            stakes = stakes_of(rules)
        # Discounting the sum that two players share makes both of them want an early end.
        if stakes.opposed and not rules.facts.chance and not (stakes.even and self._discount < 1):
            return AlphaBeta(rules, stakes, self._discount, self._cache_values, seconds)
        return Expectimax(rules, stakes, self._discount, timed=bool(seconds))


@kernel
def _rate(game: Game, player: Policy, state: State) -> int:
    return player.rate(game, state)
