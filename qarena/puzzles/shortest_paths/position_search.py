"""Searches from one position of a puzzle, for a query or a player that was given a depth or a time."""

import math
from collections.abc import Callable
from itertools import count
from time import monotonic
from typing import cast

from qarena.core.random import Random, seeded
from qarena.games.contract import State
from qarena.games.rules import Rules
from qarena.puzzles.contract import UNREACHABLE, PuzzleGame
from qarena.puzzles.shortest_paths.table import PathsTable
from qarena.puzzles.solver.solver import Solver
from qarena.puzzles.solver.strategies import REWORKING, SOLVING, Strategy
from qarena.puzzles.values import Basis, Proof, PuzzleAnalysis
from qarena.search.analysis import Analysis
from qarena.search.limits import Limits

_EFFORT_PER_DEPTH = 250_000
_FIRST_EFFORT, _GROWTH, _SLICE = 20_000, 3, 2000
_SEARCH_BYTES = 128 << 20
_MOST_ROWS = 200_000


class PositionSearch:
    """A `PuzzleSearch`. It remembers the solutions that it finds, so that its moves keep to one and come to an end."""

    def __init__(self, rules: Rules, stored: Callable[[State], Proof]) -> None:
        self._stored, self._found, self._tries = stored, PathsTable(rules), 0
        self._solver = Solver(cast(PuzzleGame, rules.game), self._found, _SEARCH_BYTES)
        tiny, _ = self._solver.warm_up()
        self._search(tiny, _FIRST_EFFORT, math.inf)  # This compiles the table's kernels.

    def improve(self, state: State, analysis: Analysis, limits: Limits) -> PuzzleAnalysis:
        proof, self._tries = self._stored(state), 0
        if proof.actions is None and not proof.final:
            effort = _EFFORT_PER_DEPTH * limits.depth if limits.depth else math.inf
            self._search(state, effort, monotonic() + (limits.seconds or math.inf))
            proof = self._found.proof(state)
        analysis.proved, analysis.nodes = proof.final, self._tries
        if proof.actions:
            value, first = -float(len(proof.actions)), proof.actions[0]
            moves = zip(analysis.actions, analysis.scores, strict=True)
            analysis.scores = [value if action == first else min(score, value - 1) for action, score in moves]
            analysis.variation, analysis.depth = proof.actions, len(proof.actions)
        elif proof.final:
            analysis.scores = [-1.0 - UNREACHABLE] * len(analysis.actions)
        else:
            analysis.variation = [analysis.actions[analysis.best()]]
        basis: Basis = "proved" if proof.final else "solution" if proof.actions else "estimate"
        return PuzzleAnalysis(**vars(analysis), basis=basis)

    def _search(self, state: State, effort: float, deadline: float) -> None:
        """Gives each strategy a turn with growing effort, until the position is decided or the budget is spent.

        A position on the way of an earlier solution is searched only if it is asked about twice.
        """
        found, key = self._found, self._found.key(state)
        if len(found) > _MOST_ROWS:
            found.clear()
        found.merge_column("visits", {key: 1})
        if found.row(key)["visits"] == 1 and found.row(key)["proven"] != UNREACHABLE:
            return
        random = seeded(key)
        for number in count():
            row = found.row(key)
            if row["estimate"] >= row["proven"] or effort <= 0 or (number and monotonic() >= deadline):
                break
            strategies = SOLVING if row["proven"] == UNREACHABLE else REWORKING
            rounds, turn = divmod(number, len(strategies))
            time_left = max(_FIRST_EFFORT, 1e6 * (deadline - monotonic()))  # Preparations cannot be cut short.
            share = int(min(_FIRST_EFFORT * _GROWTH**rounds, effort, time_left, 1 << 40))
            self._attempt(state, strategies[turn], share, deadline, random)
            effort -= share
        if row["estimate"] == row["proven"] != UNREACHABLE:  # Every part of a shortest solution is a shortest one.
            line = [found.key(after) for _, after in found.solution(state)]
            found.merge_column("estimate", {after: moves for moves, after in enumerate(reversed(line))})
        found.cut()  # This empties the undo log, which nobody reads.

    def _attempt(self, state: State, strategy: Strategy, effort: int, deadline: float, random: Random) -> None:
        found = self._found
        attempt = self._solver.begin([state, *(after for _, after in found.solution(state))], strategy, effort)
        if attempt is None:
            found.merge_column("estimate", {found.key(state): UNREACHABLE})
            return
        while True:
            self._tries += attempt.advance(_SLICE, random)
            if attempt.over or monotonic() >= deadline:
                break
        found.merge_column("proven", attempt.solutions())
        found.merge_column("estimate", attempt.estimates())
