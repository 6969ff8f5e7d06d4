"""Search on top of any table. It picks the kind of search that suits the game and the limits.

                                          To a depth        For a time
    Two opposed players without chance    `alpha_beta.py`   `deepening.py`, `selective.py`
    Every other game                      `expectimax.py`   the same, with unlikely outcomes cut short

Depth counts moves. The table values the position after the last one, so depth 1 is the table's own choice.
"""

from dataclasses import replace
from functools import cached_property, partial
from time import monotonic

from qarena.core.jit.decorators import kernel
from qarena.core.jit.intrinsics import borrowed
from qarena.core.watchdog import Watch
from qarena.games.contract import Game, State
from qarena.games.rules import Rules
from qarena.search.alpha_beta import AlphaBeta
from qarena.search.analysis import Analysis
from qarena.search.budget import SearchBudget
from qarena.search.deepening import SelectiveSearch
from qarena.search.duel import Duel
from qarena.search.expectimax import Expectimax
from qarena.search.interruption import run_interruptibly
from qarena.search.limits import Limits
from qarena.search.policy import TABLE, Policy, policy
from qarena.search.rollouts import Stakes, sample_stakes
from qarena.search.transpositions import slots_for
from qarena.tables.value_table import QFunction


class Searcher:
    """Values the moves of positions. It holds scratch space, so it is for one thread.

    Timed searches build on each other's work, so call `forget` when the values change.
    """

    def __init__(self, rules: Rules, discount: float = 1.0, cache_values: bool = False) -> None:
        self._rules, self._discount, self._cache_values = rules, float(discount), cache_values
        self._policy = policy(rules, TABLE)
        self._to_depth: AlphaBeta | Expectimax | None = None
        self._timed: SelectiveSearch | Expectimax | None = None

    def forget(self) -> None:
        if self._timed:
            self._timed.forget()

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
            self._rules.definition.require_look_ahead("search")
        if self._policy.values is not values:
            self._policy = self._policy._replace(values=values)
        with Watch(self._rules.facts.name):
            count = _rate(self._rules.game, self._policy, state)
        analysis = Analysis(self._policy.actions[:count].tolist(), self._policy.scores[:count].tolist())
        if not count or limits == (1, None):
            return analysis
        if limits.seconds is None:
            budget = self._search_to_depth(values, state, analysis, limits.depth or 1, only_best)
        elif limits.depth == 1 or (count == 1 and only_best):
            return replace(analysis, variation=[analysis.actions[analysis.best()]])
        else:
            budget = self._search_for_time(values, state, analysis, limits.depth, limits.seconds, only_best)
        if not budget.stakes_refuted():
            analysis.nodes = budget.nodes()
            return analysis
        # The game pays in a way that random play never showed. From now on, only what it declares is relied on.
        self._stakes, self._to_depth, self._timed = Stakes(opposed=self._rules.turns.zero_sum), None, None
        if limits.seconds:
            limits = limits._replace(seconds=limits.seconds * max(1 - budget.share_spent(), 0.01))
        return self.analyse(values, state, limits, only_best)

    @cached_property
    def _stakes(self) -> Stakes:
        stakes = sample_stakes(self._rules)
        # Discounting the sum that two players share makes both of them want an early end.
        return stakes._replace(opposed=False) if stakes.even and self._discount < 1 else stakes

    def _search_to_depth(
        self, values: QFunction, state: State, analysis: Analysis, depth: int, only_best: bool
    ) -> SearchBudget:
        engine = self._to_depth or self._new_depth_search()
        engine.forget()
        self._to_depth = None  # An interrupted search may use its scratch space for a moment longer.
        with self._watch(engine.budget):
            search = partial(engine.rate, values, state, analysis, depth, only_best)
            analysis.scores, analysis.depth = run_interruptibly(search, engine.budget, None), depth
        self._to_depth = engine
        return engine.budget

    def _search_for_time(
        self, values: QFunction, state: State, analysis: Analysis, depth: int | None, seconds: float, only_best: bool
    ) -> SearchBudget:
        engine, self._timed = self._timed, None
        if engine is None:
            engine = self._new_timed_search(seconds)
            engine.budget.start(nodes=0)
            engine.deepen(values, state, replace(analysis), 2, only_best)  # This compiles, before the clock starts.
        elif isinstance(engine, SelectiveSearch) and engine.slots < slots_for(seconds):
            began, engine = monotonic(), self._new_timed_search(seconds)
            seconds = max(seconds - (monotonic() - began), seconds / 2)
        with self._watch(engine.budget):
            run_interruptibly(partial(engine.deepen, values, state, analysis, depth, only_best), engine.budget, seconds)
        self._timed = engine
        return engine.budget

    def _new_depth_search(self) -> AlphaBeta | Expectimax:
        rules = self._rules
        stakes = self._stakes if not rules.turns.one_value else Stakes(opposed=rules.turns.zero_sum)
        if stakes.opposed and not rules.facts.chance:
            return AlphaBeta(rules, Duel(rules.turns, self._discount, stakes.even), self._cache_values)
        return Expectimax(rules, stakes, self._discount, timed=False)

    def _new_timed_search(self, seconds: float) -> SelectiveSearch | Expectimax:
        if self._stakes.opposed and not self._rules.facts.chance:
            return SelectiveSearch(self._rules, self._stakes, self._discount, self._cache_values, slots_for(seconds))
        return Expectimax(self._rules, self._stakes, self._discount, timed=True)

    def _watch(self, budget: SearchBudget) -> Watch:
        return Watch(self._rules.facts.name, budget.counters, interrupt=budget.cancel)


@kernel
def _rate(game: Game, player: Policy, state: State) -> int:
    return borrowed(player).rate(game, state)
