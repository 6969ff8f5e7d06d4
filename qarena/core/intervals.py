"""Estimates with their 95% confidence intervals."""

import math
from collections.abc import Sequence
from statistics import fmean
from typing import Self

import numpy as np
from pydantic import BaseModel

_Z95 = 1.96


class Interval(BaseModel):
    """An estimate and its 95% interval."""

    value: float
    low: float
    high: float

    @classmethod
    def around(cls, value: float, margin: float) -> Self:
        return cls(value=value, low=value - margin, high=value + margin)

    @property
    def margin(self) -> float:
        return (self.high - self.low) / 2

    @property
    def bounds(self) -> list[float]:
        return [self.low, self.high]

    def __format__(self, form: str) -> str:
        return f"{self.value:{form}} ({self.low:{form}} to {self.high:{form}})"


def mean_interval(values: Sequence[float]) -> Interval | None:
    """The mean of independent values, by Student's t. It takes two or more."""
    from scipy.special import stdtrit  # It takes a while to import, and a shipped bot never needs it.

    if (count := len(values)) < 2:
        return None
    mean, margin = fmean(values), stdtrit(count - 1, 0.975) * np.std(values, ddof=1) / math.sqrt(count)
    return Interval.around(mean, margin)


def share_interval(successes: float, trials: float) -> Interval:
    """The Wilson score interval, which keeps its width at 0% and 100%."""
    centre, total = successes + _Z95**2 / 2, trials + _Z95**2
    margin = _Z95 * math.sqrt(successes * max(trials - successes, 0) / trials + _Z95**2 / 4)
    low, high = max(0.0, (centre - margin) / total), min(1.0, (centre + margin) / total)
    return Interval(value=successes / trials, low=low, high=high)
