"""Search on top of any table: alpha-beta for two players without chance, expectimax for every other game.

Depth counts moves. The table values the position after the last one, so depth 1 is the table's own choice.
"""

from functools import partial

import numpy as np

from qarena.core.errors import InputError
from qarena.core.jit.decorators import kernel
from qarena.core.jit.intrinsics import borrowed
from qarena.core.watchdog import Watch
from qarena.games.contract import Game, State
from qarena.games.rules import Rules
from qarena.learning.algorithm import QFunction
from qarena.learning.policy import SOONER, TABLE, Policy, policy
from qarena.learning.search.alpha_beta import root_move
from qarena.learning.search.context import MAX_DEPTH, SearchContext, make_context
from qarena.learning.search.expectimax import expectimax
from qarena.learning.search.interruption import run_interruptibly, stop


class Searcher:
    """Values the moves of positions. It holds scratch space, so it is for one thread."""

    def __init__(self, rules: Rules, discount: float = 1.0, cache_values: bool = False) -> None:
        self._cache_values = cache_values
        self._rules, self._signed_discount = rules, discount * rules.sign
        self._policy = policy(rules, TABLE)
        self._context: SearchContext | None = None

    def rate(
        self, values: QFunction, state: State, depth: int, only_best: bool = False
    ) -> tuple[list[int], list[float]]:
        """The legal actions and what each is worth. With `only_best`, a worse one gets just an upper bound."""
        check_depth(depth)
        if self._policy.values is not values:
            self._policy = self._policy._replace(values=values)
        with Watch(self._rules.facts.name):
            count = _rate(self._rules.game, self._policy, state)
        actions, scores = self._policy.actions[:count].tolist(), self._policy.scores[:count].tolist()
        if depth == 1:
            return actions, scores
        context = self._fresh_context(values)
        order = sorted(range(count), key=scores.__getitem__, reverse=True)

        def search() -> None:
            floor = -np.inf
            for i in order:
                scores[i] = self._search_move(values, context, state, actions[i], depth, floor)
                if only_best:
                    floor = max(floor, scores[i] - SOONER / 2)

        self._context = None  # An interrupted search may use its context for a moment longer.
        with Watch(self._rules.facts.name, context.nodes, interrupt=partial(stop, context)):
            run_interruptibly(search, context)
        self._context = context
        return actions, scores

    def _search_move(
        self, values: QFunction, context: SearchContext, state: State, action: int, depth: int, floor: float
    ) -> float:
        game, facts = self._rules.game, self._rules.facts
        after, reward = self._rules.play(state, action)
        if facts.players == 2 and not facts.chance:
            return root_move(game, values, context, after, reward, depth, floor)
        return reward + expectimax(game, values, context, after, depth - 1)

    def _fresh_context(self, values: QFunction) -> SearchContext:
        if self._context is None or self._context.search == 2**31 - 1:
            self._context = make_context(self._rules.facts.actions, self._signed_discount, self._cache_values)
        self._context = self._context._replace(search=self._context.search + 1)
        return self._context


def check_depth(depth: int) -> None:
    if type(depth) is not int or not 1 <= depth <= MAX_DEPTH:
        raise InputError(f"the depth must be a whole number from 1 to {MAX_DEPTH}, not {depth!r}")


@kernel
def _rate(game: Game, player: Policy, state: State) -> int:
    return borrowed(player).rate(game, state)
