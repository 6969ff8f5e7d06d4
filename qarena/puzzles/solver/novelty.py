"""Count-based novelty of moves.

Most moves of a position were open in the positions before it too, and trying each of them everywhere is what makes a
plateau so wide. A move that a queue has seldom been offered was made possible only just now, so it is tried sooner.
"""

import numpy as np

from qarena.core.jit.decorators import helper
from qarena.core.random import mix

_MOST_COUNTERS, _MOST_COUNT = 1 << 20, (1 << 16) - 1


def make_counts(most_bytes: int) -> np.ndarray:
    """Moves are hashed into the counters. A collision only changes the order of the search."""
    return np.zeros(min(1 << (most_bytes // 4).bit_length(), _MOST_COUNTERS), np.uint16)


@helper
def count_offer(counts: np.ndarray, way: int, queue: int, move: int) -> int:
    """Counts a move for a queue, and returns its staleness: how many bits the count had before, so 0 if it is new."""
    at, bits = mix(2 * queue + way << 32 | move) & len(counts) - 1, 0
    while counts[at] >> bits:
        bits += 1
    counts[at] = min(counts[at] + 1, _MOST_COUNT)
    return bits
