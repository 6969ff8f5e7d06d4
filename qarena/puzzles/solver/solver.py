"""Begins the attempts of one thread, with the preparations that their effort allows."""

from collections.abc import Sequence

from qarena.core.random import seeded
from qarena.games.contract import State
from qarena.puzzles.contract import Puzzle, PuzzleGame
from qarena.puzzles.solver.attempt import Attempt, SharedTable
from qarena.puzzles.solver.best_first import SearchConfig
from qarena.puzzles.solver.planned import PlannedAttempt
from qarena.puzzles.solver.strategies import SOLVING, Strategy

_TABLES_SHARE, _LEAST_EFFORT_FOR_TABLES = 0.3, 100_000
"""The effort for deadlock tables. An easy level is solved sooner without them."""


class Solver:
    """It keeps the latest deadlock tables, for further attempts from the same start."""

    def __init__(self, game: PuzzleGame, table: SharedTable, most_bytes: int) -> None:
        self._game, self._table, self._most_bytes = game, table, most_bytes
        self._latest: Puzzle | None = None

    def begin(self, line: Sequence[State], strategy: Strategy, effort: int) -> Attempt | PlannedAttempt | None:
        """None if there is evidently no solution. It goes without preparations that would outlast the search."""

        def attempt(prepared: Puzzle, config: SearchConfig, share: float) -> Attempt:
            return Attempt(prepared, self._table, line, config, int(effort * share), self._most_bytes)

        if (puzzle := self._game.puzzle(line[0], strategy.variant)) is None:
            return None
        if effort >= _LEAST_EFFORT_FOR_TABLES:
            puzzle = self._latest = puzzle.with_deadlock_tables(int(effort * _TABLES_SHARE), self._latest)
        if strategy.config.checks and puzzle.planning_cost() <= effort:
            return PlannedAttempt(puzzle, attempt, strategy)
        return attempt(puzzle, strategy.config, 1)

    def warm_up(self) -> tuple[State, dict[int, int]]:
        """Compiles every kernel on a tiny level, and returns its start and its solution."""
        start, variant = self._game.parse(self._game.tiny_level()), max(strategy.variant for strategy in SOLVING)
        planned = next(strategy for strategy in SOLVING if strategy.planned)
        attempt = self.begin([start], planned._replace(variant=variant), _LEAST_EFFORT_FOR_TABLES)
        assert attempt
        while not attempt.over:
            attempt.advance(_LEAST_EFFORT_FOR_TABLES, seeded(0))
        return start, attempt.solutions()
