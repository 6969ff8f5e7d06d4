"""A Gymnasium observation as cells, with one for each number. Stored tables rest on them, so they can never change."""

from bisect import bisect
from collections.abc import Iterator
from typing import Any

import numpy as np

from qarena.games.libraries.gym_spaces import Span, Values, leaves_of

_BINS, _MOST_EXACT = 128, 1024
_WIDEST_EVEN, _FINEST, _REACH = 1e4, 0.1, 1e4
"""In a range wider than the first, bins widen with a number's size beyond the second, up to the third times that."""


class GymCells:
    """A number with few values is a cell as it is. Any other falls into one of 128 bins."""

    def __init__(self, values: Values) -> None:
        self.edges = [_edges(leaf) for leaf in leaves_of(values)]
        self.sizes = tuple(len(edges) + 1 for edges in self.edges)

    def read(self, observation: Any) -> np.ndarray:
        return np.fromiter(map(bisect, self.edges, _numbers(observation)), np.int64)


def _edges(leaf: range | Span) -> list[float]:
    low, high = (leaf.low, leaf.high) if isinstance(leaf, Span) else (leaf.start, leaf.stop - 1)
    if isinstance(leaf, range) and high - low < _MOST_EXACT:
        return list(leaf[1:])
    if isinstance(leaf, Span) and high - low <= _WIDEST_EVEN:
        return np.linspace(low, high, _BINS + 1)[1:-1].tolist()
    finest = _FINEST if isinstance(leaf, Span) else 8
    first, last = np.arcsinh(np.clip([low / finest, high / finest], -_REACH, _REACH))
    return (finest * np.sinh(np.linspace(first, last, _BINS + 1)[1:-1])).tolist()


def _numbers(observation: Any) -> Iterator[float]:
    if isinstance(observation, tuple):
        for part in observation:
            yield from _numbers(part)
    else:
        yield observation
