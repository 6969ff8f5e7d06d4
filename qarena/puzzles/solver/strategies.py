"""The portfolio of search strategies that take turns on a level. Each solves levels that the others cannot."""

from typing import NamedTuple

from qarena.puzzles.solver.best_first import BY_FEATURES, BY_ROOT, ONE_QUEUE, SearchConfig
from qarena.puzzles.solver.tree import BACKWARD, BOTH, FORWARD


class Strategy(NamedTuple):
    config: SearchConfig
    variant: int = 0
    """The argument of `PuzzleGame.puzzle`."""
    guided: bool = False
    """Whether a learned policy leads the search, in place of `config`."""
    planned: bool = False
    """Whether progress follows plans with parking. A strategy with `config.checks` surveys the puzzle either way."""


_SHORTEST = Strategy(SearchConfig(FORWARD, ONE_QUEUE, per_cost=1, per_bound=1))
_ADVISED = SearchConfig(BOTH, BY_FEATURES, per_detour=1, macros=8)
_CHECKED = _ADVISED._replace(checks=4, focus=40, leads=8, staleness=3)
_DIRECTED = _CHECKED._replace(per_bound=1, per_detour=30)
_GREEDY = SearchConfig(BOTH, BY_FEATURES, per_bound=1)

SOLVING = (
    _SHORTEST,
    Strategy(_ADVISED, 1),
    Strategy(_GREEDY, 0),
    Strategy(_DIRECTED, planned=True),
    Strategy(_CHECKED, 2),
    Strategy(_GREEDY, 1),
    Strategy(_DIRECTED._replace(macros=3), planned=True),
    Strategy(_CHECKED, 0),
)
GUIDED = _SHORTEST._replace(guided=True)
SHORT_CUTS = (
    Strategy(SearchConfig(BOTH, BY_ROOT, per_cost=1, per_bound=1)),
    Strategy(SearchConfig(BOTH, BY_ROOT, per_cost=1, per_detour=20, macros=8)),
)
"""They start from every position of a known solution at once."""
_WEIGHTED = Strategy(SearchConfig(BOTH, ONE_QUEUE, per_cost=2, per_bound=3))
SHORTENING = (*SHORT_CUTS, _WEIGHTED)
"""These follow each new solution."""
REWORKING = (
    _SHORTEST,
    *SHORT_CUTS,
    Strategy(SearchConfig(BOTH, BY_FEATURES, per_cost=1, per_bound=1), 1),
    Strategy(SearchConfig(BACKWARD, ONE_QUEUE, per_cost=1, per_bound=1)),
    _WEIGHTED,
)
