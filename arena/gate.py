"""The sequential test by which a challenger replaces the champion: it plays only until the evidence is in."""

import math
from collections.abc import Iterable
from itertools import islice
from typing import Literal, NamedTuple

EQUAL, BETTER = 0.5, 0.55
"""The two hypotheses, as the challenger's expected score. The second is 35 Elo."""
MOST_TRIALS = 600

_ERROR = 0.05
_BOUND = math.log((1 - _ERROR) / _ERROR)
_IMAGINED_SQUARES = 0.5
"""The variance is taken as if one more trial had been won and one lost, so that a short streak decides nothing."""


class Decision(NamedTuple):
    verdict: Literal["passed", "failed", "inconclusive"]
    trials: int
    score: float


def decide(scores: Iterable[float]) -> Decision:
    """`scores` are the challenger's in independent trials, from 0 to 1. No more are drawn than it takes."""
    trials, total, squares, mean = 0, 0.0, 0.0, EQUAL
    for trials, score in enumerate(islice(scores, MOST_TRIALS), 1):
        total, squares = total + score, squares + score * score
        mean = total / trials
        variance = (squares - total * mean + _IMAGINED_SQUARES) / trials
        log_likelihood_ratio = trials * (BETTER - EQUAL) * (2 * mean - EQUAL - BETTER) / (2 * variance)
        if abs(log_likelihood_ratio) >= _BOUND:
            return Decision("passed" if log_likelihood_ratio > 0 else "failed", trials, mean)
    return Decision("inconclusive", trials, mean)
