"""Whether a library's game is too large for a table with a row for each position."""

from collections import Counter
from collections.abc import Hashable, Sequence

LISTED_GAMES = 10**9
"""A game that can be played in fewer ways than this, by Knuth's estimate from random games, is small."""


def seldom_repeats(positions: Sequence[Hashable]) -> bool:
    """Whether the next position of random play is likelier new than not, by the estimate of Good and Turing."""
    return 2 * list(Counter(positions).values()).count(1) > len(positions)
