"""The ways of searching that take turns on a level. Each solves levels on which the others are lost."""

from typing import NamedTuple

from qarena.learning.paths_search import BACKWARD, BOTH, BY_FEATURES, BY_ROOT, FORWARD, ONE_QUEUE, Style


class Approach(NamedTuple):
    style: Style
    variant: int = 0
    """For `PuzzleGame.puzzle`."""


_SHORTEST = Approach(Style(FORWARD, ONE_QUEUE, per_cost=1, per_bound=1))
_ADVISED = Style(BOTH, BY_FEATURES, per_detour=1, leaps=8)
_GREEDY = Style(BOTH, BY_FEATURES, per_bound=1)

SOLVING = (
    _SHORTEST,
    Approach(_ADVISED, 1),
    Approach(_GREEDY, 0),
    Approach(_ADVISED, 2),
    Approach(_GREEDY, 1),
    Approach(_ADVISED, 0),
)
SHORT_CUTS = (
    Approach(Style(BOTH, BY_ROOT, per_cost=1, per_bound=1)),
    Approach(Style(BOTH, BY_ROOT, per_cost=1, per_detour=20, leaps=8)),
)
"""They start from every position of a known solution at once."""
REWORKING = (
    _SHORTEST,
    *SHORT_CUTS,
    Approach(Style(BOTH, BY_FEATURES, per_cost=1, per_bound=1), 1),
    Approach(Style(BACKWARD, ONE_QUEUE, per_cost=1, per_bound=1)),
    Approach(Style(BOTH, ONE_QUEUE, per_cost=2, per_bound=3)),
)
