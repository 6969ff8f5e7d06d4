"""A search that first makes its plans, by solving the puzzle's relaxation from each end."""

from collections.abc import Callable, Iterator

from qarena.core.random import Random
from qarena.puzzles.contract import Puzzle
from qarena.puzzles.solver.attempt import Attempt
from qarena.puzzles.solver.best_first import BY_FEATURES, SearchConfig
from qarena.puzzles.solver.strategies import Strategy
from qarena.puzzles.solver.tree import BACKWARD, FORWARD

_PLANNING_SHARE, _PLANNED_SHARE = 0.4, 2.0
"""The effort for each of the two plans and for the search that follows them, which solves the most large levels."""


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

    def new_leads(self) -> list[int]:
        return self._main.new_leads() if self._main else []

    def _in_order(
        self, puzzle: Puzzle, attempt: Callable[[Puzzle, SearchConfig, float], Attempt], strategy: Strategy
    ) -> Iterator[Attempt]:
        for way in (BACKWARD, FORWARD) if strategy.planned else ():
            config = SearchConfig(way, BY_FEATURES, per_detour=1, macros=8, focus=25, staleness=3)
            planning = attempt(puzzle.relaxed(way == BACKWARD), config, _PLANNING_SHARE)
            yield planning
            puzzle = puzzle.following(planning.best_line(), way == BACKWARD)
            del planning
        self._main = attempt(puzzle.surveyed(), strategy.config, _PLANNED_SHARE if strategy.planned else 1)
        yield self._main
