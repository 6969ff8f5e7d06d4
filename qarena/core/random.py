"""The one hash behind keys, and the random numbers that kernels pass to games."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from qarena.core.jit.decorators import compiled, compiled_version

_MASK = 2**64 - 1
_GOLDEN = 0x9E3779B97F4A7C15
_FIRST, _SECOND = 0xBF58476D1CE4E5B9, 0x94D049BB133111EB


def mix(number: int) -> int:
    """SplitMix64's output function: a one-to-one scramble of a signed 64-bit integer.

    Stored keys are made with it, so it can never change. To hash several numbers, chain it: `mix(mix(a) ^ b)`.
    """
    x = (int(number) + _GOLDEN) & _MASK
    x = (x ^ x >> 30) * _FIRST & _MASK
    x = (x ^ x >> 27) * _SECOND & _MASK
    x ^= x >> 31
    return x - (x >> 63 << 64)


@compiled_version(mix)
def _compiled_mix(kind: Any) -> Callable[[Any], Any]:
    def wrapping(number: Any) -> Any:
        x = np.uint64(number) + np.uint64(_GOLDEN)
        x = (x ^ x >> np.uint64(30)) * np.uint64(_FIRST)
        x = (x ^ x >> np.uint64(27)) * np.uint64(_SECOND)
        return np.int64(x ^ x >> np.uint64(31))

    return wrapping


@compiled
class Random(NamedTuple):
    """A seeded stream of random numbers, the same in compiled code and in Python. Make one with `seeded`."""

    counter: np.ndarray

    def bits(self) -> int:
        """32 random bits."""
        self.counter[0] += 1
        return mix(self.counter[0]) >> 16 & 0xFFFFFFFF

    def below(self, limit: int) -> int:
        """An integer from 0 to `limit` - 1."""
        return self.bits() * limit >> 32

    def uniform(self) -> float:
        """A number from 0 up to, but not including, 1."""
        return self.bits() / 2.0**32


def seeded(*seeds: int) -> Random:
    """A stream that depends on all of `seeds`, such as a run's seed and a worker's number."""
    start = 0
    for seed in seeds:
        start = mix(start ^ seed)
    counter = np.zeros(16, np.int64)  # It fills a cache line, which prevents false sharing between threads.
    counter[0] = start >> 2
    return Random(counter)
