"""The replay buffer: the latest positions of one thread, with what each turned out to be worth.

The positions of one game are much alike, so learning from them in order would mostly learn that game's luck.
"""

from typing import NamedTuple

import numpy as np

from qarena.core.memory import reserve
from qarena.games.contract import MAX_PLAYERS

SAMPLE = np.dtype(
    [(name, "i4") for name in ("count", "head", "action_row", "first_player")] + [("targets", "f4", (MAX_PLAYERS,))]
)
"""`count` is the number of its filled cells. The head of the player `first_player` is `head`, and the next players'
follow. `action_row` is 0 for an afterstate."""


class Replay(NamedTuple):
    samples: np.ndarray
    rows: np.ndarray
    added: np.ndarray
    """Its first item counts the samples so far. The buffer is a ring, and its size is a power of two."""
    window: int
    """Only so many of the latest samples are learned from."""


def new_replay(size: int, cells: int) -> Replay:
    size = 1 << (size - 1).bit_length()
    rows = reserve(size * cells, np.uint16).reshape(size, cells)
    return Replay(reserve(size, SAMPLE), rows, np.zeros(16, np.int64), size)
