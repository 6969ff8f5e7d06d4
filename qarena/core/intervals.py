"""The mean of a few independent results, such as one for each seed, with its 95% confidence interval."""

import math
from collections.abc import Sequence
from functools import cache
from statistics import fmean, stdev
from typing import NamedTuple

import numpy as np


class MeanEstimate(NamedTuple):
    mean: float | None
    low: float | None
    high: float | None


def student_interval(values: Sequence[float]) -> MeanEstimate:
    """A mean needs one value, and an interval two."""
    if len(values) < 2:
        return MeanEstimate(values[0] if values else None, None, None)
    mean, margin = fmean(values), _critical_t(len(values) - 1) * stdev(values) / math.sqrt(len(values))
    return MeanEstimate(mean, mean - margin, mean + margin)


@cache
def _critical_t(degrees: int) -> float:
    """The 97.5% quantile of Student's t. With t = sqrt(degrees) tan(a), the density of a is cos(a)^(degrees - 1)."""
    edges = np.linspace(0, np.pi / 2, 50_001)
    mass = np.cumsum(np.cos((edges[:-1] + edges[1:]) / 2) ** (degrees - 1))
    return math.sqrt(degrees) * math.tan(np.interp(0.95 * mass[-1], mass, edges[1:]))
