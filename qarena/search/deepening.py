"""Runs alpha-beta: once to a depth, or ever deeper for a time, keeping what each depth has shown."""

import math
from typing import Any

import numpy as np

from qarena.core.random import mix
from qarena.games.contract import State
from qarena.games.rules import Rules
from qarena.search.alpha_beta import KILLER_SLOTS, MAX_PLY, MOVE, TIE, AlphaBetaContext, search
from qarena.search.analysis import Analysis
from qarena.search.budget import new_budget
from qarena.search.stakes import PROOF_MARGIN, Stakes
from qarena.search.transpositions import NO_MOVE, new_transpositions, slots_for
from qarena.tables.value_table import QFunction

_MOST_ITERATIONS = 1000
"""Reductions make a proof take several iterations for each of its moves."""
_SHARE_FOR_EVERY_MOVE = 0.15
"""A query values every move for this share of its time, and then looks only for the best until that is proved."""
_SLOTS_TO_A_DEPTH = 2**16


class AlphaBeta:
    """It holds scratch space, so it is for one thread."""

    def __init__(self, rules: Rules, stakes: Stakes, discount: float, cache_values: bool, seconds: float | None):
        self._rules, self.budget = rules, new_budget()
        self.slots = slots_for(seconds) if seconds else _SLOTS_TO_A_DEPTH
        by_ply, decisive = (MAX_PLY, rules.facts.actions + 1), bool(seconds) and stakes.win_or_lose
        self._context = AlphaBetaContext(
            rules.turns,
            # A proved win must beat any estimate however far off it is, so it is not discounted.
            (1.0 if decisive else discount) * (1 - stakes.haste()),
            stakes.even,
            bool(seconds),
            self.budget,
            np.zeros((2, KILLER_SLOTS + 1), np.int64),
            new_transpositions(self.slots),
            np.zeros(by_ply, np.int64),
            np.zeros(by_ply, MOVE),
            1 - stakes.even if decisive else math.inf,
            cache_values,
        )

    def forget(self) -> None:
        self._change_table(salt=mix(self._context.transpositions.salt), age=self._context.transpositions.age + 1)

    def rate(self, values: QFunction, state: State, analysis: Analysis, depth: int, only_best: bool) -> None:
        """With `only_best`, a move that is worse than the best gets just an upper bound."""
        self._search(values, state, depth, 10 * TIE if only_best else math.inf)
        analysis.scores = (self._context.moves[0, : len(analysis.actions)]["value"] + self._context.even).tolist()

    def deepen(self, values: QFunction, state: State, analysis: Analysis, limit: int | None, only_best: bool) -> None:
        self._change_table(age=self._context.transpositions.age + 1)
        context, root = self._context, _Root(analysis, self._context.even, self._context.win)
        moves = context.moves[0, : len(analysis.actions)]
        for depth in range(2, (limit or _MOST_ITERATIONS) + 1):
            every_move = not only_best and (root.proved() or self.budget.share_spent() < _SHARE_FOR_EVERY_MOVE)
            moves["finished"] = False
            self._search(values, state, depth, math.inf if every_move else 0.0)
            root.update(moves.tolist(), every_move)
            if self.budget.stopped():
                break
            analysis.depth = depth
            if root.settled(only_best):
                break
        analysis.scores, analysis.proved = root.scores(), root.proved()
        longest = MAX_PLY if analysis.proved else analysis.depth
        analysis.variation = self._variation(state, analysis.actions[root.best], longest)
        if analysis.proved:
            analysis.depth = len(analysis.variation)

    def _search(self, values: QFunction, state: State, depth: int, slack: float) -> None:
        search(self._rules.game, values, self._context, state, 0, float(depth), -math.inf, math.inf, slack)

    def _change_table(self, **fields: Any) -> None:
        self._context = self._context._replace(transpositions=self._context.transpositions._replace(**fields))

    def _variation(self, state: State, action: int, longest: int) -> list[int]:
        """Follows the best moves in the transposition table, until one is missing or a position recurs."""
        rules, table, line, seen = self._rules, self._context.transpositions, [action], {self._rules.key(state)}
        while len(line) < longest:
            state = rules.play(state, line[-1])[0]
            slot, found = table.find(key := rules.key(state))
            if not found or key in seen or table.entries[slot]["move"] == NO_MOVE:
                break
            seen.add(key)
            line.append(rules.legal(state)[table.entries[slot]["move"]])
        return line


class _Root:
    """What all depths so far have shown about each move, and which is the best."""

    def __init__(self, analysis: Analysis, even: float, win: float) -> None:
        self.best, self._even, self._won = analysis.best(), even, win - PROOF_MARGIN / 2
        self._values = [score - even for score in analysis.scores]
        self._lows, self._highs = [-math.inf] * len(self._values), [math.inf] * len(self._values)

    def update(self, moves: list[tuple[float, float, float, float, int, bool, bool]], every_move: bool) -> None:
        """Takes in a depth, which need not have finished. Its leader counts once the best so far has been searched."""
        if not moves[self.best][-1]:
            return
        lead = 0
        for i, (value, low, high, _, took_lead, _, finished) in enumerate(moves):
            if finished:
                self._lows[i], self._highs[i] = max(self._lows[i], low), min(self._highs[i], high)
                value = value if every_move or took_lead else min(value, self._values[i])  # It may be an upper bound.
                self._values[i] = min(max(value, self._lows[i]), self._highs[i])
                if took_lead > lead:
                    self.best, lead = i, took_lead
        places = range(len(moves))
        if self._highs[self.best] < -self._won:  # Any move that may hold out is better than a proved loss.
            self.best = max(places, key=lambda i: (self._highs[i], self._values[i], i == self.best))
        if self._values[self.best] < max(self._lows):
            self.best = max(places, key=self._lows.__getitem__)

    def proved(self) -> bool:
        return self._decided(self._lows[self.best], max(self._highs))

    def settled(self, only_best: bool) -> bool:
        """Whether more search cannot change the answer, down to how soon a win or a loss comes."""
        rivals = max((high for i, high in enumerate(self._highs) if i != self.best), default=-math.inf)
        if only_best:
            return self._reaches(self._lows[self.best], rivals)
        exact = self._reaches(self._lows[self.best], max(self._highs))
        return exact and all(map(self._decided, self._lows, self._highs))

    def scores(self) -> list[float]:
        """A move's value may be from a lesser depth than the best move's. It only ties with that if it is proved to."""
        top = self._values[self.best]
        below = top - TIE * (1 + abs(top))
        tied = [i == self.best or low >= top for i, low in enumerate(self._lows)]
        return [self._even + (top if tie else min(value, below)) for tie, value in zip(tied, self._values, strict=True)]

    def _decided(self, low: float, high: float) -> bool:
        return low > self._won or high < -self._won or self._reaches(low, high)

    @staticmethod
    def _reaches(low: float, high: float) -> bool:
        return low >= high or high - low <= 4 * TIE * (1 + abs(low)) < math.inf
