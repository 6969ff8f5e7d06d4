"""A search that first makes its plans, by solving the puzzle's relaxation from each end."""

from collections.abc import Callable, Iterator, Sequence

from qarena.core.random import Random
from qarena.games.contract import State
from qarena.games.puzzle import Puzzle
from qarena.solver.attempt import Attempt
from qarena.solver.best_first import BACKWARD, BY_FEATURES, FORWARD, SearchConfig
from qarena.solver.strategies import Strategy

_PLANNING_SHARE, _PLANNED_SHARE = 0.4, 2.0
"""The effort for each of the two plans and for the search that follows them, which solves the most large levels."""
_TABLES_SHARE, LEAST_EFFORT_FOR_TABLES = 0.3, 100_000
"""The effort for deadlock tables. An easy level is solved sooner without them."""


class PlannedAttempt:
    """It is used as an `Attempt` is. Plans only steer the search, so what it proves does not rest on them."""

    def __init__(
        self, puzzle: Puzzle, attempt: Callable[[Puzzle, SearchConfig, float], Attempt], strategy: Strategy
    ) -> None:
        """`attempt` begins a search of a puzzle with a share of the effort."""
        self._main: Attempt | None = None
        self._attempts = self._in_order(puzzle, attempt, strategy)
        self._current = next(self._attempts)

    @property
    def over(self) -> bool:
        return self._main is not None and self._main.over

    def advance(self, effort: int, random: Random) -> int:
        if self._current.over:
            del self._current  # Two trees at once would pass the limit on memory.
            self._current = next(self._attempts)
        return self._current.advance(effort, random)

    def solutions(self) -> dict[int, int]:
        return self._main.solutions() if self._main else {}

    def estimates(self) -> dict[int, int]:
        return self._main.estimates() if self._main else {}

    def _in_order(
        self, puzzle: Puzzle, attempt: Callable[[Puzzle, SearchConfig, float], Attempt], strategy: Strategy
    ) -> Iterator[Attempt]:
        for way in (BACKWARD, FORWARD) if strategy.planned else ():
            config = SearchConfig(way, BY_FEATURES, per_detour=1, macros=8, focus=25)
            planning = attempt(puzzle.relaxed(way == BACKWARD), config, _PLANNING_SHARE)
            yield planning
            puzzle = puzzle.following(planning.best_line(), way == BACKWARD)
            del planning
        self._main = attempt(puzzle.surveyed(), strategy.config, _PLANNED_SHARE if strategy.planned else 1)
        yield self._main


def begin(
    puzzle: Puzzle, key: Callable[[State], int], line: Sequence[State], strategy: Strategy, effort: int, most_bytes: int
) -> Attempt | PlannedAttempt:
    """An attempt with `strategy`. It goes without preparations that would take longer than the search itself."""

    def attempt(prepared: Puzzle, config: SearchConfig, share: float) -> Attempt:
        return Attempt(prepared, key, line, config, int(effort * share), most_bytes)

    if effort >= LEAST_EFFORT_FOR_TABLES:
        puzzle = puzzle.with_deadlock_tables(int(effort * _TABLES_SHARE))
    if strategy.config.checks and puzzle.planning_cost() <= effort:
        return PlannedAttempt(puzzle, attempt, strategy)
    return attempt(puzzle, strategy.config, 1)
