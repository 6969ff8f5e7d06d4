"""The sequential test by which a challenger replaces the champion: it plays only until the evidence is in.

After N trials of mean m and variance v, the log-likelihood ratio of a better player to an equal one is about

    N (BETTER - EQUAL) (2 m - EQUAL - BETTER) / 2 v

and a challenger fails when that falls to -2.94. As a test for passing, the approximation lets an equal player with
lopsided results through 8% of the time. So passing takes an e-value, which bets the fraction (BETTER - EQUAL) / v on
each trial. By Ville's inequality, an equal player's e-value reaches 20 with probability at most 5%.
"""

import math
from collections.abc import Iterable
from itertools import islice
from typing import Literal, NamedTuple

EQUAL, BETTER = 0.5, 0.55
"""The two hypotheses, as the challenger's expected score. The second is 35 Elo."""
MOST_TRIALS = 600

_ERROR = 0.05
_FAILING_RATIO = math.log(_ERROR / (1 - _ERROR))
_HIGHEST_BET_FRACTION = 1.5
"""At 2, one lost trial would bring the e-value to 0."""


class Decision(NamedTuple):
    verdict: Literal["passed", "failed", "inconclusive"]
    trials: int
    score: float

    @property
    def wins(self) -> bool:
        """A lead that is too small to prove still counts, since more training seldom makes a table worse."""
        return self.verdict == "passed" or self.score > EQUAL


def decide(scores: Iterable[float]) -> Decision:
    """`scores` are the challenger's in independent trials, from 0 to 1. No more are drawn than it takes."""
    trials, mean, e_value = 0, EQUAL, 1.0
    variance = 0.25  # It starts as if one trial had been won and one lost, which keeps it above zero.
    for trials, score in enumerate(islice(scores, MOST_TRIALS), 1):
        e_value *= 1 + min((BETTER - EQUAL) / variance, _HIGHEST_BET_FRACTION) * (score - EQUAL)
        mean += (score - mean) / trials
        variance += ((score - EQUAL) ** 2 - variance) / (trials + 2)
        if e_value >= 1 / _ERROR:
            return Decision("passed", trials, mean)
        if trials * (BETTER - EQUAL) * (2 * mean - EQUAL - BETTER) / (2 * variance) <= _FAILING_RATIO:
            return Decision("failed", trials, mean)
    return Decision("inconclusive", trials, mean)
