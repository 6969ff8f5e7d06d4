"""The ways of searching that take turns on a level. Each solves levels on which the others are lost."""

from typing import NamedTuple

from qarena.learning.paths_search import BY_FEATURES, BY_ROOT, ONE_QUEUE, Style


class Approach(NamedTuple):
    style: Style
    variant: int = 0
    """For `PuzzleGame.puzzle`."""


_SHORTEST = Approach(Style(1, 0, False, ONE_QUEUE, 0, 1, 1, 0))
_SHORTEST_BACKWARD = Approach(Style(0, 1, False, ONE_QUEUE, 0, 1, 1, 0))
SHORT_CUTS = Approach(Style(1, 1, False, BY_ROOT, 0, 1, 0, 0))

SOLVING = (
    _SHORTEST,
    Approach(Style(1, 1, True, BY_FEATURES, 1, 0, 0, 8), 1),
    Approach(Style(1, 1, False, BY_FEATURES, 0, 0, 1, 0), 1),
    Approach(Style(1, 1, True, BY_FEATURES, 1, 0, 0, 8), 2),
)
REWORKING = (_SHORTEST, SHORT_CUTS, _SHORTEST_BACKWARD)
